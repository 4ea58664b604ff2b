#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long heavy(long x) {
    for (int k = 0; k < 1000; k++) x = x * 31 % 1000003;
    return x;
}

static unsigned next_seed(unsigned *seed) { return *seed = *seed * 1103515245u + 12345u; }

int counting_while(long *out, int n) {
    int i = 0;
    while (i < n) { // loop
        out[i] = heavy(i);
        i += 2;
    }
    return i;
}

int first_match(int n) {
    int found = -1;
    long value = 0;
    for (int i = 0; i < n; i++) { // loop
        long v = heavy(i);
        if (v == 7) {
            found = i;
            value = v;
            break;
        }
    }
    return found + value;
}

int first_pair(int n) {
    int i;
    for (i = n - 1; i >= 0; i--) // loop
        for (int j = 0; j < n; j++)
            if (heavy(i) == j) return i * n + j;
    return -1;
}

long sum_or_error(const long *in, int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) { // loop
        long v = heavy(in[i]);
        if (v < 0)
            return -1; // never ran
        sum += v;
    }
    return sum;
}

int exit_beside_output(long *out, int n) {
    for (int i = 0; i < n; i++) { // loop
        out[i] = heavy(i);
        if (out[i] < 0)
            return -1; // never ran
    }
    return 0;
}

int exit_beside_trusted_output(long *out, int n) {
    for (int i = 0; i < n; i++) { // loop --trust
        out[i] = heavy(i);
        if (out[i] < 0)
            return -1; // never ran
    }
    return 0;
}

int exit_behind_flag(long *out, int n, int stop) {
    for (int i = 0; i < n; i++) { // loop
        if (stop)
            return -1; // never ran
        out[i] = heavy(i);
    }
    return 0;
}

int exit_at_sentinel(const long **in, int n) {
    for (int i = 0; i < n; i++) { // loop
        if (!in[i]) break;
        if (heavy(*in[i]) == 7) return i;
    }
    return -1;
}

long seed_feeds_work(int n) {
    unsigned seed = 1;
    long sum = 0;
    for (int i = 0; i < n; i++) { // loop
        seed = seed * 1103515245u + 12345u;
        sum += heavy(seed);
    }
    return sum;
}

void draw_feeds_work(long *out, int n) {
    unsigned seed = 1;
    for (int i = 0; i < n; i++) // loop
        out[i] = heavy(next_seed(&seed));
}

void running_offset(long *out, const int *lengths, int n) {
    int offset = 0;
    for (int i = 0; i < n; i++) { // loop
        out[i] = heavy(offset);
        offset += lengths[i];
    }
}

void read_compute_write(FILE *in) {
    char line[256];
    int number = 0;
    while (fgets(line, sizeof line, in)) { // loop
        number++;
        long result = heavy(atol(line));
        printf("%d %ld %s", number, result, line);
    }
}

void work_reads_fed_buffer(FILE *in, char *line) {
    while (fgets(line, 256, in)) { // loop
        long result = heavy(atol(line));
        printf("%ld\n", result);
    }
}

long feed_needs_result(int n) {
    long x = 1;
    for (int i = 0; i < n; i++) { // loop
        long y = heavy(x);
        x = y + i;
    }
    return x;
}

static long trial(unsigned *seed) {
    long steps = 0;
    while (next_seed(seed) % 100) steps++;
    return steps;
}

long one_generator(int n) {
    unsigned seed = 1;
    long steps = 0;
    for (int i = 0; i < n; i++) // loop
        steps += trial(&seed);
    return steps;
}

long stream_for_each_item(int n) {
    unsigned seed = 1;
    long steps = 0;
    for (int i = 0; i < n; i++) { // loop --split-generator
        steps += trial(&seed);
    }
    return steps;
}

static unsigned long long state = 88172645463325252ULL;

static double uniform(void) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (state >> 11) / 9007199254740992.0;
}

long generator_in_callee(int n) {
    long steps = 0;
    for (int i = 0; i < n; i++) { // loop --split-generator
        while (uniform() < 0.99) steps++;
    }
    return steps;
}

long generator_of_library(int n) {
    long steps = 0;
    for (int i = 0; i < n; i++) { // loop --split-generator
        while (rand() % 100) steps++;
    }
    return steps;
}

struct solver {
    int size;
    double *work;
};

static double solve(struct solver *s, int i) {
    double sum = 0;
    for (int k = 0; k < s->size; k++) s->work[k] = i * k;
    for (int k = 0; k < s->size; k++) sum += s->work[k];
    return sum;
}

void scratch_in_struct(struct solver *s, double *out, int n) {
    s->work = malloc(s->size * sizeof(double));
    for (int i = 0; i < n; i++) // loop
        out[i] = solve(s, i);
    free(s->work);
}

static double *table;

static double tabulate(int i, int size) {
    for (int k = 0; k < size; k++) table[k] = i * k;
    return table[i % size];
}

void scratch_in_global(double *out, int n, int size) {
    table = malloc(size * sizeof *table);
    for (int i = 0; i < n; i++) // loop
        out[i] = tabulate(i, size);
}

void trusted_subscript(long *out, const int *at, int n) {
    for (int i = 0; i < n; i++) // cut --trust
        out[at[i]] = heavy(i);
}

static long latest;

void accepted_variable(long *out, int n) {
    for (int i = 0; i < n; i++) { // loop --accept=latest
        latest = latest / 2 + i;
        out[i] = heavy(i);
    }
}

struct view {
    long *pair;
};

void scratch_with_another_name(struct view *v, long *out, int n) {
    for (int i = 0; i < n; i++) { // loop
        v->pair[0] = heavy(i);
        out[i] = v->pair[0];
    }
}

long reads_it_afterwards(long *out, int n) {
    long pair[2];
    struct view v = {pair};
    scratch_with_another_name(&v, out, n);
    return pair[0];
}

struct node { double x, force[3], heat; };
static void warm(struct node all[], int at, double by) { all[at].heat += by; }
double scattered_fields(const int *to, int edges, int count) {
    struct node *nodes = calloc(count, sizeof *nodes);
    for (int e = 0; e < edges; e++) { // loop
        for (int axis = 0; axis < 3; axis++)
            nodes[to[e]].force[axis] += nodes[e % count].x * axis;
        warm(nodes, to[e], e);
    }
    return nodes[0].heat;
}

struct atoms { double (*f)[3]; };
void make_atoms(struct atoms *atoms, int count) { atoms->f = calloc(count, sizeof *atoms->f); }
void scattered_rows(struct atoms *atoms, const int *to, int edges) {
    for (int e = 0; e < edges; e++) // loop
        for (int m = 0; m < 3; m++)
            atoms->f[to[e]][m] -= e * m;
}
