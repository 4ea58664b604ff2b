// Gauss-Seidel sweeps in place. They converge, so a racy version would print the same.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 100;
    double(*grid)[n] = calloc(n, sizeof *grid);
    for (int sweep = 0; sweep < 300; sweep++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                grid[i][j] = 1 + 0.2 * (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]);
    printf("%.4f\n", grid[n / 2][n / 2]);
}
