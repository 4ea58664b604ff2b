/* Multiplies a batch of matrices, and prints how long that took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 4 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **words)
{
    int n = atoi(words[count - 1]), size = n * n;
    double *a = malloc(3 * BATCH * size * sizeof *a), *b = a + BATCH * size, *c = b + BATCH * size;
    for (int i = 0; i < 3 * BATCH * size; i++)
        a[i] = i % 7;
    double start = now();
    for (int m = 0; m < BATCH; m++) /* level 1 */
        for (int i = 0; i < n; i++) /* level 2 */
            for (int j = 0; j < n; j++) { /* level 3 */
                double sum = 0;
                for (int k = 0; k < n; k++) /* level 4 */
                    sum += a[m * size + i * n + k] * b[m * size + k * n + j];
                c[m * size + i * n + j] = sum;
            }
    printf("%f %f\n", now() - start, c[size]);
}
