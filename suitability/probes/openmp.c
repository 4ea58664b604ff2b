#include "overheads.h"

static void run_pair(double each_s)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++) {
        spin(each_s);
    }
}

static void run_chunks(int count)
{
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int i = 0; i < count; i++) {
        trifle();
    }
}

static void branch(int depth)
{
    for (int side = 0; side < 2 && depth > 0; side++) {
#pragma omp task
        branch(depth - 1);
    }
#pragma omp taskwait
}

static void run_tree(int depth)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    branch(depth);
}

static void run_spawns(int count)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < count; i++) {
#pragma omp task
        trifle();
    }
}
