#include "support.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ORDINARY, LARGE, TIES, ZEROS, NEGATIVE, INFINITE, MINUS_INFINITE, NOT_NUMBERS };

static unsigned long digest;

static long value(long i, const struct input *in) {
    long v = (i * i * 37 + i * 611 + 140) % 997;
    switch (in->values) {
    case LARGE: return i % 5 >= 3 ? v + 1000 : v;
    case TIES: return v % 2 * 800;
    case ZEROS: return 0;
    case NEGATIVE: return v - 600;
    default: return v;
    }
}

void fill_values(long *a, long count, const struct input *in) {
    for (long i = 0; i < count; i++)
        a[i] = value(i, in);
}

void fill_reals(double *x, long count, const struct input *in) {
    for (long i = 0; i < count; i++)
        x[i] = in->values == INFINITE                    ? __builtin_inf()
               : in->values == MINUS_INFINITE            ? -__builtin_inf()
               : in->values == NOT_NUMBERS && i % 5 == 3 ? __builtin_nan("")
                                                         : value(i, in) / 4.0;
}

void fill_indices(long *at, long count, const struct input *in) {
    for (long i = 0; i < count; i++)
        at[i] = in->repeats ? i % 3 : (i * 101 + 5) % count;
}

void observe(long v) { digest = (digest ^ (unsigned long)v ^ digest >> 29) * 1099511628211u; }

void observe_real(double v) {
    long bits = 1;
    if (v == v)
        memcpy(&bits, &v, sizeof bits);
    observe(bits);
}

void observe_all(const long *all, long count) {
    for (long i = 0; i < count; i++)
        observe(all[i]);
}

void observe_reals(const double *all, long count) {
    for (long i = 0; i < count; i++)
        observe_real(all[i]);
}

/* Arguments: the seconds that a loop may take, the input's fields, and the loops to run. */
int main(int argc, char **argv) {
    if (argc < 11)
        return 2;
    struct input in = {atol(argv[2]), atol(argv[3]), atol(argv[4]), atol(argv[5]), atol(argv[6]),
                       atol(argv[7]), atol(argv[8]), atol(argv[9]), atol(argv[10])};
    setvbuf(stdout, 0, _IOLBF, 0);
    for (int word = 11; word < argc; word++) {
        alarm(atoi(argv[1]));
        digest = 1;
        tickets = 0;
        loops[atoi(argv[word])](&in);
        observe(tickets);
        printf("digest %lx\n", digest);
    }
    return 0;
}
