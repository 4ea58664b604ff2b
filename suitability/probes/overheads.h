/* Measures a runtime's overheads with two threads, and prints them in seconds in the order
 * start, region, chunk, fork, spawn. The file that includes this defines the four functions. */
#include <stdio.h>
#include <time.h>

static void run_pair(double each_s);
static void run_chunks(int count);
static void run_tree(int depth);
static void run_spawns(int count);

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void spin(double seconds)
{
    double end = now() + seconds;
    while (now() < end) {
    }
}

/* With no work at all, one thread would keep a shared counter in its own cache. */
static void trifle(void)
{
    for (volatile int step = 0; step < 4; step++) {
    }
}

int main(void)
{
    const double task_s = 20e-6;
    const int regions = 200, chunks = 100000, depth = 14, spawns = 20000;
    double marks[6];
    marks[0] = now();
    run_pair(task_s);
    marks[1] = now();
    /* The threads need a moment to settle on their cores. */
    run_pair(10e-3);
    double settled = now();
    for (int i = 0; i < regions; i++) {
        run_pair(task_s);
    }
    marks[2] = now();
    run_chunks(chunks);
    marks[3] = now();
    run_tree(depth);
    marks[4] = now();
    run_spawns(spawns);
    marks[5] = now();
    printf("%g %g %g %g %g\n", marks[1] - marks[0] - task_s, (marks[2] - settled) / regions - task_s,
           (marks[3] - marks[2]) / chunks, (marks[4] - marks[3]) / (1 << depth),
           (marks[5] - marks[4]) / spawns);
    return 0;
}
