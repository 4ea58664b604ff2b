/* C = alpha A B + beta C, with every variable declared at the top. */
#include <stdio.h>
#include <stdlib.h>

static void gemm(int n, double alpha, double beta, double *a, double *b, double *c)
{
    int i, j, k;
    double sum;

    //+ #pragma omp parallel for private(j, k, sum)
    for (i = 0; i < n; i++) {
        for (j = 0; j < n; j++) {
            sum = 0.0;
            for (k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = alpha * sum + beta * c[i * n + j];
        }
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 100, i;
    double *a = malloc(sizeof *a * n * n), *b = malloc(sizeof *b * n * n);
    double *c = malloc(sizeof *c * n * n), total = 0;

    for (i = 0; i < n * n; i++) {
        a[i] = i % 7 / 7.0;
        b[i] = i % 13 / 13.0;
        c[i] = i % 3;
    }
    gemm(n, 1.5, 1.2, a, b, c);
    for (i = 0; i < n * n; i++)
        total += c[i] * (i % 5);
    printf("%.6f\n", total);
    return 0;
}
