// TBB twins of the loops in twins.c: `twins-tbb CASE [sleep]`, on THREADS threads.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "costs.h"

int main(int argc, char **argv)
{
    const std::string name = argv[1];
    const int threads = std::atoi(std::getenv("THREADS"));
    sleeps = argc > 2;
    const auto start = std::chrono::steady_clock::now();
    tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    tbb::task_arena(threads).execute([&] {
        const auto cost = name == "ramp" ? ramp : one_huge;
        tbb::parallel_for(0L, 300L, [=](long i) { work(cost(i)); });
    });
    std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
