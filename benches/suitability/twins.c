/* Serial programs and their OpenMP twins: `twins CASE [sleep]`.
 *
 * With -fopenmp this is the twin, whose loops follow OMP_SCHEDULE. With `sleep`, tasks sleep instead
 * of computing, so that more threads than cores can overlap. It prints the seconds that CASE took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _OPENMP
#define ANNOTATE_EXPAND_NULL
#endif
#include "advisor-annotate.h"
#include "costs.h"

static void loop(long tasks, long (*cost)(long), long locked)
{
    ANNOTATE_SITE_BEGIN(loop);
#pragma omp parallel for schedule(runtime)
    for (long i = 0; i < tasks; i++) {
        ANNOTATE_ITERATION_TASK(task);
        work(cost(i));
        if (locked) {
            ANNOTATE_LOCK_ACQUIRE(0);
#pragma omp critical
            work(locked);
            ANNOTATE_LOCK_RELEASE(0);
        }
    }
    ANNOTATE_SITE_END();
}

static void divide(long size)
{
    if (size <= 4) {
        work(size * 200);
        return;
    }
    ANNOTATE_SITE_BEGIN(halves);
    work(size * 10 + 100);
    ANNOTATE_TASK_BEGIN(left);
#pragma omp task
    divide(size / 2);
    ANNOTATE_TASK_END();
    ANNOTATE_TASK_BEGIN(right);
#pragma omp task
    divide(size - size / 2);
    ANNOTATE_TASK_END();
#pragma omp taskwait
    ANNOTATE_SITE_END();
}

static void producer(void)
{
    ANNOTATE_SITE_BEGIN(producer);
    for (int i = 0; i < 100; i++) {
        work(400);
        ANNOTATE_TASK_BEGIN(item);
#pragma omp task
        work(2000);
        ANNOTATE_TASK_END();
    }
#pragma omp taskwait
    ANNOTATE_SITE_END();
}

static void tiny(long count)
{
    unsigned long sum = 0;
    ANNOTATE_SITE_BEGIN(tiny);
#pragma omp parallel for schedule(runtime) reduction(+ : sum)
    for (long i = 0; i < count; i++) {
        ANNOTATE_ITERATION_TASK(item);
        unsigned long mixed = i;
        for (int round = 0; round < 3; round++) {
            mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
        }
        sum += mixed % 1000003;
    }
    ANNOTATE_SITE_END();
    __asm__ volatile("" : : "g"(sum));
}

static void triad(double *restrict a, const double *b, const double *c, long length)
{
    ANNOTATE_SITE_BEGIN(triad);
#pragma omp parallel for schedule(runtime)
    for (long i = 0; i < length; i++) {
        ANNOTATE_ITERATION_TASK(element);
        a[i] = b[i] + 3 * c[i];
    }
    ANNOTATE_SITE_END();
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    const long length = 16 << 20;
    const char *name = argv[1];
    double *arrays = NULL;
    sleeps = argc > 2;
    if (!strcmp(name, "memory")) {
        arrays = memset(malloc(3 * length * sizeof *arrays), 1, 3 * length * sizeof *arrays);
    }
    double start = now();
    if (!strcmp(name, "even")) {
        loop(384, even, 0);
    } else if (!strcmp(name, "ramp")) {
        loop(300, ramp, 0);
    } else if (!strcmp(name, "huge")) {
        loop(300, one_huge, 0);
    } else if (!strcmp(name, "few")) {
        loop(3, large, 0);
    } else if (!strcmp(name, "lock")) {
        loop(200, even, sleeps ? 300 : 900);
    } else if (!strcmp(name, "1us")) {
        loop(200000, one_microsecond, 0);
    } else if (!strcmp(name, "10us")) {
        loop(20000, ten_microseconds, 0);
    } else if (!strcmp(name, "short")) {
        for (int repeat = 0; repeat < 20000; repeat++) {
            loop(8, one_microsecond, 0);
        }
    } else if (!strcmp(name, "tiny")) {
        tiny(100000000);
    } else if (!strcmp(name, "tinier")) {
        tiny(20000000);
    } else if (!strcmp(name, "billion")) {
        tiny(1000000000);
    } else if (!strcmp(name, "memory")) {
        for (int repeat = 0; repeat < 20; repeat++) {
            triad(arrays, arrays + length, arrays + 2 * length, length);
        }
    } else {
#pragma omp parallel
#pragma omp single
        strcmp(name, "divide") ? producer() : divide(768);
    }
    printf("%f\n", now() - start);
    return 0;
}
