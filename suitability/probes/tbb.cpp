#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_group.h>

#include "overheads.h"

static tbb::global_control two_threads(tbb::global_control::max_allowed_parallelism, 2);

static void run_pair(double each_s)
{
    tbb::parallel_for(0, 2, [=](int) { spin(each_s); });
}

static void run_chunks(int count)
{
    tbb::parallel_for(0, count, [](int) { trifle(); }, tbb::simple_partitioner());
}

static void run_tree(int depth)
{
    if (depth > 0) {
        auto branch = [=] { run_tree(depth - 1); };
        tbb::parallel_invoke(branch, branch);
    }
}

static void run_spawns(int count)
{
    tbb::task_group group;
    for (int i = 0; i < count; i++) {
        group.run(trifle);
    }
    group.wait();
}
