// Runs loops of every kind in turn, and prints each one's line and its share of the CPU time.
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { N = 4096, PAGES = 600, LAST_LINE = 200 };
static double spent[LAST_LINE], lap_start;
static float x[N], y[N];
static char block[1 << 18];
volatile double sink;

static double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

// Charges the time since the last lap to the loop that starts `lines` above.
#define LAP(lines) lap(__LINE__ - (lines))
static void lap(int line) {
    double now = cpu_time();
    spent[line] += now - lap_start;
    lap_start = now;
}

static inline unsigned collatz(unsigned long n) {
    unsigned steps = 0;
    for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(int argc, char **argv) {
    double seconds = argc > 1 ? atof(argv[1]) : 6, sum = 0;
    int zero = open("/dev/zero", O_RDONLY), keys[500];
    lap_start = cpu_time();
    while (lap_start < seconds) {
        for (int pass = 0; pass < 1500; pass++)
            for (int i = 0; i < N; i++) y[i] += 0.5f * x[i];
        LAP(2);
        for (int i = 1; i < 8000; i++) sum += collatz(i);
        LAP(1);
        for (int i = 0; i < 60000; i++) sum += sin(i + y[0]);
        LAP(1);
        for (int pass = 0; pass < 30; pass++) {
            for (int i = 0; i < 500; i++) keys[i] = rand();
            qsort(keys, 500, sizeof *keys, by_value);
        }
        LAP(4);
        volatile char *fresh = mmap(0, PAGES * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        lap(0);
        for (int page = 0; page < PAGES; page++) fresh[page * 4096] = 1;
        LAP(1);
        munmap((void *)fresh, PAGES * 4096);
        lap(0);
        for (int i = 0; i < 8000; i++) sum += getppid();
        LAP(1);
        for (int i = 0; i < 200; i++)
            if (read(zero, block, sizeof block) != sizeof block) abort();
        LAP(2);
    }
    sink = sum + y[1];
    for (int line = 1; line < LAST_LINE; line++)
        if (spent[line] > 0) printf("%d %.2f\n", line, 100 * spent[line] / lap_start);
}
