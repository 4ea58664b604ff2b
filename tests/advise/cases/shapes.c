/* Loops that a trace calls serial or cannot judge. The first argument picks one. */
#include <stdio.h>
#include <stdlib.h>

static long heavy(long x) {
    for (int k = 0; k < 10000; k++) x = (x * 31 + k) % 1000003;
    return x;
}

static unsigned long long state = 88172645463325252ULL;

static double uniform(void) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (state >> 11) / 9007199254740992.0;
}

static long walk(void) {
    long steps = 0;
    for (double x = 0; x * x < 4000; steps++) x += uniform() - 0.5;
    return steps;
}

static long search(void) {
    for (int i = 0; i < 100000; i++) /* search */
        if (heavy(i) % 100 == 7 && i > 4000) return i;
    return -1;
}

static long pipeline(void) {
    char line[64];
    unsigned seed = 1;
    FILE *in = fopen("numbers.txt", "r");
    while (fgets(line, sizeof line, in)) { /* pipeline */
        seed = seed * 1103515245u + 12345u;
        long result = heavy(atol(line) + seed % 100);
        printf("%ld %s", result, line);
    }
    return seed;
}

static long walks(void) {
    long steps = 0;
    for (int i = 0; i < 1000; i++) /* walks */
        steps += walk();
    return steps;
}

volatile long last_seen;

static long noted(long i) {
    last_seen = last_seen / 2 + i;
    return heavy(i) + heavy(i + 1);
}

static long statistics(void) {
    long sum = 0;
    for (int i = 0; i < 2000; i++) /* statistics */
        sum += noted(i);
    return sum;
}

static long with_assembly(long i) {
    __asm__("add $1, %0" : "+r"(i));
    return heavy(i);
}

static long assembly(void) {
    long sum = 0;
    for (int i = 0; i < 4000; i++) /* assembly */
        sum += with_assembly(i);
    return sum;
}

static long leaves(int depth, long label) {
    if (depth == 0) return heavy(label);
    return leaves(depth - 1, 2 * label) ^ leaves(depth - 1, 2 * label + 1); /* recursion */
}

static long recursion(void) { return leaves(12, 1); }

static long lines(void) {
    char *line = NULL;
    size_t size = 0;
    FILE *in = fopen("numbers.txt", "r");
    while (getline(&line, &size, in) > 0) { /* lines */
        long result = heavy(atol(line));
        printf("%ld %s", result, line);
    }
    free(line);
    return 0;
}

int main(int argc, char **argv) {
    long (*cases[])(void) = {search, pipeline, walks, statistics, assembly, recursion, lines};
    printf("%ld\n", cases[atoi(argv[argc - 1])]());
}
