// Long Collatz chains are chained into a record, but the first input has none that long.
#include <stdio.h>
#include <stdlib.h>

static unsigned long record;

static int chain(unsigned long n) {
    int steps = 0;
    for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    if (steps > 560) record = record * 31 + steps;
    return steps;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? atol(argv[1]) : 100, total = 0;
    for (long n = 1; n < count; n++) total += chain(n);
    printf("%ld %lu\n", total, record);
}
