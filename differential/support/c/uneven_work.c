#include <stdint.h>
#include <time.h>

static __thread uint64_t state;

/* Lets other threads run in the middle of some iterations. */
static void pause_sometimes(void) {
    state = state * 6364136223846793005u + ((uintptr_t)&state | 1);
    struct timespec shortest = {0, 1};
    if (state >> 61 == 0)
        nanosleep(&shortest, 0);
}

long work(long v) {
    pause_sometimes();
    return v;
}

double work_real(double v) {
    pause_sometimes();
    return v;
}
