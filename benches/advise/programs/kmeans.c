// Lloyd's algorithm, which assigns points and sums the clusters in one loop.
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { K = 32, DIMS = 16 };

static double distance(const double *a, const double *b) {
    double sum = 0;
    for (int d = 0; d < DIMS; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 1000;
    double *points = malloc(sizeof(double) * n * DIMS), centres[K][DIMS];
    int *labels = calloc(n, sizeof(int));
    for (int i = 0; i < n * DIMS; i++) points[i] = rand() % 1000;
    memcpy(centres, points, sizeof centres);

    for (int round = 0; round < 30; round++) {
        double sums[K][DIMS] = {{0}};
        int counts[K] = {0}, moved = 0;
        //+ #pragma omp parallel for reduction(+ : sums, counts, moved)
        for (int i = 0; i < n; i++) {
            int best = 0;
            double least = DBL_MAX;
            for (int k = 0; k < K; k++) {
                double d = distance(&points[i * DIMS], centres[k]);
                if (d < least) {
                    least = d;
                    best = k;
                }
            }
            if (labels[i] != best) moved++;
            labels[i] = best;
            counts[best]++;
            for (int d = 0; d < DIMS; d++) sums[best][d] += points[i * DIMS + d];
        }
        for (int k = 0; k < K; k++)
            for (int d = 0; d < DIMS; d++)
                if (counts[k] > 0) centres[k][d] = sums[k][d] / counts[k];
        printf("round %d moved %d\n", round, moved);
    }
}
