// Laplace's equation by Jacobi sweeps, which swap two grids.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 100;
  double *grid = calloc(n * n, sizeof(double));
  double *next = calloc(n * n, sizeof(double));
  for (int j = 0; j < n; j++) grid[j] = next[j] = 100;

  double error = 1;
  int sweep = 0;
  while (error > 1e-6 && sweep < 1500) {
    error = 0;
    //+ #pragma omp parallel for reduction(max : error)
    for (int i = 1; i < n - 1; i++) {
      for (int j = 1; j < n - 1; j++) {
        next[i * n + j] = 0.25 * (grid[(i - 1) * n + j] + grid[(i + 1) * n + j] +
                                  grid[i * n + j - 1] + grid[i * n + j + 1]);
        error = fmax(error, fabs(next[i * n + j] - grid[i * n + j]));
      }
    }
    double *swap = grid;
    grid = next;
    next = swap;
    sweep++;
  }
  printf("%d sweeps, error %g, near the edge %.9f\n", sweep, error, grid[5 * n + n / 2]);
}
