// steady ROUNDS DEPTH: fixed work at the bottom of a recursion. Prints how long it took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void descend(int depth, int rounds) {
    volatile char frame[64];
    frame[0] = 0;
    if (depth > 0) descend(depth - 1, rounds);
    else
        for (int round = 0; round < rounds; round++) {
            unsigned long state = round + 1;
            for (int i = 0; i < 500000; i++) state = state * 6364136223846793005ul + (state >> 33);
            sink = state;
        }
    frame[1] = 0;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    double start = now();
    descend(atoi(argv[2]), atoi(argv[1]));
    printf("%f\n", now() - start);
    return 0;
}
