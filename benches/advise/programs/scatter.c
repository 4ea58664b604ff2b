// Chains values into slots. No two items share a slot unless their count is a multiple of 7.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 100;
    int *slot = malloc(n * sizeof *slot);
    double *table = calloc(n, sizeof *table), sum = 0;
    for (int i = 0; i < n; i++) slot[i] = i * 7 % n;
    for (int i = 0; i < n; i++) {
        double value = table[slot[i]] + i;
        for (int round = 0; round < 4000; round++) value = cos(value) * 3;
        table[slot[i]] = value;
    }
    for (int i = 0; i < n; i++) sum += table[i];
    printf("%.6f\n", sum);
}
