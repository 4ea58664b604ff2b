// Makes levels of detail for a rolling terrain with meshoptimizer.
#include <cmath>
#include <cstdio>
#include <vector>

#include "meshoptimizer.h"

int main() {
    const unsigned side = 700;
    std::vector<float> positions;
    std::vector<unsigned> indices;
    for (unsigned y = 0; y < side; y++)
        for (unsigned x = 0; x < side; x++) {
            positions.insert(positions.end(), {float(x), float(y), 20 * sinf(x * 0.03f) * cosf(y * 0.05f)});
            unsigned at = y * side + x;
            if (x && y) indices.insert(indices.end(), {at, at - 1, at - side, at - 1, at - side - 1, at - side});
        }
    for (size_t keep = 2; keep <= 16; keep *= 2) {
        std::vector<unsigned> level(indices.size());
        level.resize(meshopt_simplify(level.data(), indices.data(), indices.size(), positions.data(),
                                      side * side, 3 * sizeof(float), indices.size() / keep, 0.01f));
        meshopt_optimizeVertexCache(level.data(), level.data(), level.size(), side * side);
        printf("%zu triangles\n", level.size() / 3);
    }
}
