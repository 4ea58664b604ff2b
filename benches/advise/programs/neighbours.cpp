// The point that is farthest from its tenth nearest neighbour.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char **argv) {
    std::size_t n = argc > 1 ? std::atoi(argv[1]) : 100;
    std::vector<float> xs(n), ys(n), distances(n);
    for (std::size_t i = 0; i < n; i++) xs[i] = drand48(), ys[i] = drand48();

    float widest = 0;
    std::size_t loneliest = 0;
    //+ #pragma omp parallel for firstprivate(distances)
    for (std::size_t i = 0; i < n; i++) {
        for (std::size_t j = 0; j < n; j++) distances[j] = std::hypot(xs[i] - xs[j], ys[i] - ys[j]);
        std::nth_element(distances.begin(), distances.begin() + 10, distances.end());
        float reach = distances[10];
        //+ #pragma omp critical
        if (reach > widest) {
            widest = reach;
            loneliest = i;
        }
    }
    std::printf("point %zu at %f\n", loneliest, widest);
}
