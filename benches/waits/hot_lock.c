/* Two threads, each of which takes a lock every 2 µs, and a second lock now and then.
 *
 *     hot_lock MODE ROUNDS STEPS_INSIDE STEPS_OUTSIDE
 *
 * In mode `apart` each has a lock of its own, in `shared` they share one, and in `timed` they also
 * time their waits for it. Prints that time, or else the elapsed time.
 */
#include "timed.h"

static struct { _Alignas(128) pthread_mutex_t lock; } own[2];
static _Alignas(128) pthread_mutex_t hot, rare;
static _Alignas(128) long rounds, inside, outside;
static int is_apart, is_timed;
static _Alignas(128) long at_hot;

static void compute(long steps)
{
    for (unsigned long step = 0, state = 1; step < steps; step++) {
        state = (state ^ step) * 0x9e3779b97f4a7c15;
        __asm__ volatile("" : "+r"(state) :: "memory");
    }
}

static void *body(void *id)
{
    pthread_mutex_t *lock = is_apart ? &own[(long)id].lock : &hot;
    long waited = 0, reading = 1000;
    /* Each timing includes one reading of the clock. */
    for (int i = 0; i < 1000; i++) {
        long start = nanoseconds(CLOCK_MONOTONIC), took = nanoseconds(CLOCK_MONOTONIC) - start;
        if (took < reading) reading = took;
    }
    for (long round = 0; round < rounds; round++) {
        if (!is_timed) {
            pthread_mutex_lock(lock);
        } else if (pthread_mutex_trylock(lock)) {
            long start = nanoseconds(CLOCK_MONOTONIC);
            pthread_mutex_lock(lock);
            waited += nanoseconds(CLOCK_MONOTONIC) - start - reading;
        }
        compute(inside);
        pthread_mutex_unlock(lock);
        compute(outside);
        if (round % 100 == 0) {
            pthread_mutex_lock(&rare);
            compute(inside);
            pthread_mutex_unlock(&rare);
        }
    }
    __atomic_fetch_add(&at_hot, waited, __ATOMIC_RELAXED);
    return 0;
}

int main(int argc, char **argv)
{
    is_apart = !strcmp(argv[1], "apart"), is_timed = !strcmp(argv[1], "timed");
    rounds = atol(argv[2]), inside = atol(argv[3]), outside = atol(argv[4]);
    long elapsed = 0;
    TIMED(elapsed, run_threads(2, body));
    if (is_timed) PRINT("hot", at_hot);
    else PRINT("elapsed", elapsed);
}
