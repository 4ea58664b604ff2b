#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static double out[4096];
static long state;
static int verbose;

static double f(double x) { return x * x + 1; }
static long plain(long x) { return x; }
static long dither(long x) { return state = state * 31 + x; }

void function_pointer(int mode, int n) {
    long (*filter)(long) = mode ? dither : plain;
    for (int i = 0; i < n; i++) out[i] = filter(i); // loop
}

double infinity(int n) {
    double nearest = INFINITY;
    for (int i = 0; i < n; i++) { // loop
        double t = f(i);
        if (t < nearest) nearest = t;
    }
    return nearest;
}

long float_bound(double seconds) {
    long total = 0;
    for (int i = 0; i < seconds * 100; i++) { // loop
        total += i;
    }
    return total;
}

int counter_is_read(int n) {
    int i;
    for (i = 0; i < n; i++) out[i] = f(i); // loop
    return i;
}

static void note(int i) {
    if (!verbose) return;
    printf("%d\n", i); // never ran
}

void logging_is_off(int n) {
    for (int i = 0; i < n; i++) { // loop
        out[i] = f(i);
        note(i);
    }
}

void rare_output(int n) {
    for (int i = 0; i < n; i++) { // loop
        out[i] = f(i);
        if (out[i] < 0)
            printf("%d\n", i); // never ran
    }
}

void fatal_error(int n) {
    for (int i = 0; i < n; i++) { // loop
        if (out[i] < 0) {
            fprintf(stderr, "negative\n"); // never ran
            exit(1); // never ran
        }
        out[i] = f(i);
    }
}

void constant_condition(int n) {
    for (int i = 0; i < n; i++) { // loop
        if (sizeof(long) == 3) dither(i);
        out[i] = f(i);
    }
}

static long table[8];

static void fill(long k) {
    for (int j = 0; j < 8; j++) table[j] = k + j;
}

void scratch_in_callee(int n) {
    for (int i = 0; i < n; i++) { // loop
        fill(i);
        out[i] = table[3];
    }
}

void sometimes_filled(int n) {
    double kept[4] = {0};
    for (int i = 0; i < n; i++) { // loop
        if (out[i] >= 0) kept[i & 3] = i;
        out[i] = kept[0];
    }
}

void reset_at_end(int n) {
    double dot = 0;
    for (int i = 0; i < n; i++) { // loop
        for (int k = 0; k < i; k++) dot += f(k);
        out[i] = dot;
        dot = 0;
    }
}

struct atoms { double (*force)[3]; };
struct simulation { struct atoms *atoms; int count; };

void scattered_sum(struct simulation *s) {
    for (int i = 0; i < s->count; i++) // loop
        for (int j = 0; j < i; j++)
            s->atoms->force[j][0] -= f(i - j);
}

struct job { const double *from; double *to; };

static void run(const struct job *job, int i) { job->to[i] = f(job->from[i + 1]); }

void struct_of_pointers(int n) {
    static double in[4096];
    for (int i = 0; i < n; i++) { // loop
        struct job job = {in, out};
        run(&job, i);
    }
}

void guard_cannot_help_a_copy(int mode, int n) {
    int bins[8] = {0}, other[1] = {0}, *key = mode ? bins : other;
    for (int i = 0; i < n; i++) bins[(i + key[0]) & 7]++; // loop
}

void input_may_fail(char **lines, int n) {
    int value = 0;
    for (int i = 0; i < n; i++) { // loop
        sscanf(lines[i], "%d", &value);
        out[i] = value;
    }
}

struct link { struct link *before, *after; long uses; };

static void move_to_end(struct link *ring, struct link *link) {
    link->before->after = link->after;
    link->after->before = link->before;
    link->after = ring;
    link->before = ring->before;
    link->before->after = link;
    link->after->before = link;
}

void relinking_has_an_end(struct link *ring, struct link *links, int n) {
    for (int i = 0; i < n; i++) // loop
        for (int j = 0; j < i; j++) {
            move_to_end(ring, ring->after);
            move_to_end(ring, &links[j]);
        }
}

int errno_is_read(char **lines, int n) {
    errno = 0;
    for (int i = 0; i < n; i++) out[i] = strtol(lines[i], 0, 10); // loop
    return errno;
}

int mixed_signs(char **lines, int n) {
    int longest = 0;
    for (int i = 0; i < n; i++) { // loop
        size_t length = strlen(lines[i]);
        if (length > longest) longest = length;
    }
    return longest;
}

double starts_as_nan(int n) {
    double most = NAN;
    for (int i = 0; i < n; i++) most = fmax(most, out[i]); // loop
    return most;
}
