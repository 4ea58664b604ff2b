/* The tasks of the C and C++ twins. */
#include <time.h>

static int sleeps;

/* About `units` microseconds of arithmetic, or ten times as long asleep. */
static void work(long units)
{
    if (sleeps) {
        struct timespec time = {units / 100000, units % 100000 * 10000};
        nanosleep(&time, NULL);
        return;
    }
    double value = 1;
    for (long step = 0; step < units * 600; step++) {
        value = value * 0.999 + 1;
    }
    __asm__ volatile("" : : "g"(value));
}

static long even(long i) { return 600; }
static long ramp(long i) { return 200 + 4 * i; }
static long one_huge(long i) { return i == 100 ? 100000 : 400; }
static long large(long i) { return 50000; }
static long one_microsecond(long i) { return 1; }
static long ten_microseconds(long i) { return 10; }
