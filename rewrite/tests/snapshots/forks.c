#include <stdio.h>

long ways(int n) {
    if (n < 2) return 1;
    return ways(n - 1) + ways(n - 2); // fork
}

static long calls;

long counts_its_calls(int n) {
    calls++;
    if (n < 2) return 1;
    return counts_its_calls(n - 1) + counts_its_calls(n - 2); // fork
}

void prints(int n) {
    if (n == 0) return;
    printf("%d\n", n);
    prints(n - 1); // fork
    prints(n - 1);
}

void halves(int *a, int low, int high) {
    int middle = (low + high) / 2;
    if (high - low < 2) return;
    halves(a, low, middle); // fork
    halves(a, middle, high);
    a[low] += a[middle];
}

void trusted_halves(int *a, int low, int high) {
    int middle = (low + high) / 2;
    if (high - low < 2) return;
    trusted_halves(a, low, middle); // fork --trust
    trusted_halves(a, middle, high);
    a[low] += a[middle];
}
