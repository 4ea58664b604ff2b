/* Describes to Advisor how serial C or C++ code would be made parallel.
 *
 *     ANNOTATE_SITE_BEGIN(rows);
 *     for (i = 0; i < n; i++) {
 *         ANNOTATE_ITERATION_TASK(row);
 *         shade(i);
 *     }
 *     ANNOTATE_SITE_END();
 *
 * The macros are source-compatible with those of Intel Advisor. A program needs no link flag, and
 * runs normally without Advisor. Define ANNOTATE_EXPAND_NULL to compile the annotations out.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ADVISOR_ANNOTATE_H
#define ADVISOR_ANNOTATE_H

/* As in Intel's header. Programs test for it, and CMake modules read this line. */
#define INTEL_ADVISOR_ANNOTATION_VERSION 1.0

/* Keeps variadic macros and casts quiet under any standard and warning level. */
#pragma GCC system_header

#include <stddef.h>

#ifdef ANNOTATE_EXPAND_NULL
#define ADVISOR_ANNOTATE(kind, a, b, c) {}
#else

#ifdef __cplusplus
extern "C" {
#endif

/* Weak, because before glibc 2.34 dlsym is in a library that the program may not link. */
extern void *advisor_annotate_dlsym(void *, const char *) __asm__("dlsym") __attribute__((__weak__));

typedef size_t (*advisor_annotate_runtime_type)(size_t, size_t, size_t, size_t);
static advisor_annotate_runtime_type advisor_annotate_runtime;

__attribute__((__constructor__(101))) static void advisor_annotate_start(void)
{
    if (advisor_annotate_dlsym) {
        advisor_annotate_runtime =
            (advisor_annotate_runtime_type)advisor_annotate_dlsym(0, "advisor_mark_1");
    }
}

static __inline__ __attribute__((__always_inline__, __unused__)) void
advisor_annotate_mark(size_t kind, size_t a, size_t b, size_t c)
{
#ifdef __ADVISOR_INTERCEPT
    /* A build that Advisor makes has faster ways to count. */
    __ADVISOR_INTERCEPT(kind);
#endif
    if (advisor_annotate_runtime) {
        advisor_annotate_runtime(kind, a, b, c);
    }
}

#ifdef __cplusplus
}
#endif

#define ADVISOR_ANNOTATE(kind, a, b, c) \
    { advisor_annotate_mark(kind, (size_t)(a), (size_t)(b), (size_t)(c)); }
#endif

/* A region whose tasks would run in parallel and be joined at its end. Sites may nest. */
#define ANNOTATE_SITE_BEGIN(...) ADVISOR_ANNOTATE(1, "" #__VA_ARGS__, __FILE__, __LINE__)
#define ANNOTATE_SITE_END(...) ADVISOR_ANNOTATE(2, 0, 0, 0)

/* Work that would run in parallel with the other tasks and with the rest of the site. */
#define ANNOTATE_TASK_BEGIN(...) ADVISOR_ANNOTATE(3, "" #__VA_ARGS__, __FILE__, __LINE__)
#define ANNOTATE_TASK_END(...) ADVISOR_ANNOTATE(4, 0, 0, 0)

/* Ends one task and starts the next: put it first in a loop's body. */
#define ANNOTATE_ITERATION_TASK(...) ADVISOR_ANNOTATE(5, "" #__VA_ARGS__, __FILE__, __LINE__)

/* A recursive lock that the parallel version would take. The address only names it; 0 will do. */
#define ANNOTATE_LOCK_ACQUIRE(address) ADVISOR_ANNOTATE(6, address, __FILE__, __LINE__)
#define ANNOTATE_LOCK_RELEASE(address) ADVISOR_ANNOTATE(7, address, 0, 0)

/* A custom allocator's block, whose reuse is no conflict. */
#define ANNOTATE_RECORD_ALLOCATION(address, size) ADVISOR_ANNOTATE(8, address, size, 0)
#define ANNOTATE_RECORD_DEALLOCATION(address) ADVISOR_ANNOTATE(9, address, 0, 0)

/* Until the site ends, this memory is an induction, a reduction, or has every access reported. */
#define ANNOTATE_INDUCTION_USES(address, size) ADVISOR_ANNOTATE(10, address, size, 0)
#define ANNOTATE_REDUCTION_USES(address, size) ADVISOR_ANNOTATE(11, address, size, 0)
#define ANNOTATE_OBSERVE_USES(address, size) ADVISOR_ANNOTATE(12, address, size, 0)
#define ANNOTATE_CLEAR_USES(address) ADVISOR_ANNOTATE(13, address, 0, 0)

/* Accesses and annotations in between are ignored. */
#define ANNOTATE_DISABLE_OBSERVATION_PUSH ADVISOR_ANNOTATE(14, 0, 0, 0)
#define ANNOTATE_DISABLE_OBSERVATION_POP ADVISOR_ANNOTATE(15, 0, 0, 0)

/* The same, and the time in between is not counted. */
#define ANNOTATE_DISABLE_COLLECTION_PUSH ADVISOR_ANNOTATE(14, 1, 0, 0)
#define ANNOTATE_DISABLE_COLLECTION_POP ADVISOR_ANNOTATE(15, 0, 0, 0)

/* Accepted, with no effect. */
#define ANNOTATE_AGGREGATE_TASK(count) { (void)sizeof(count); }

#ifdef __cplusplus
#define ADVISOR_ANNOTATE_METHOD static __inline__ __attribute__((__always_inline__)) void
#define ADVISOR_ANNOTATE_CALLER const char *file = __builtin_FILE(), int line = __builtin_LINE()

/* The same annotations as functions. */
class Annotate {
    enum Kind { site = 1, task = 3, iteration = 5 };

public:
    ADVISOR_ANNOTATE_METHOD SiteBegin(const char *name, ADVISOR_ANNOTATE_CALLER)
        ADVISOR_ANNOTATE(site, name, file, line)
    ADVISOR_ANNOTATE_METHOD SiteEnd() ANNOTATE_SITE_END()
    ADVISOR_ANNOTATE_METHOD TaskBegin(const char *name, ADVISOR_ANNOTATE_CALLER)
        ADVISOR_ANNOTATE(task, name, file, line)
    ADVISOR_ANNOTATE_METHOD TaskEnd() ANNOTATE_TASK_END()
    ADVISOR_ANNOTATE_METHOD IterationTask(const char *name, ADVISOR_ANNOTATE_CALLER)
        ADVISOR_ANNOTATE(iteration, name, file, line)
    ADVISOR_ANNOTATE_METHOD LockAcquire(const void *address, ADVISOR_ANNOTATE_CALLER)
        ADVISOR_ANNOTATE(6, address, file, line)
    ADVISOR_ANNOTATE_METHOD LockRelease(const void *address) ANNOTATE_LOCK_RELEASE(address)
    ADVISOR_ANNOTATE_METHOD RecordAllocation(const void *address, size_t size)
        ANNOTATE_RECORD_ALLOCATION(address, size)
    ADVISOR_ANNOTATE_METHOD RecordDeallocation(const void *address)
        ANNOTATE_RECORD_DEALLOCATION(address)
    ADVISOR_ANNOTATE_METHOD InductionUses(const void *address, size_t size)
        ANNOTATE_INDUCTION_USES(address, size)
    ADVISOR_ANNOTATE_METHOD ReductionUses(const void *address, size_t size)
        ANNOTATE_REDUCTION_USES(address, size)
    ADVISOR_ANNOTATE_METHOD ObserveUses(const void *address, size_t size)
        ANNOTATE_OBSERVE_USES(address, size)
    ADVISOR_ANNOTATE_METHOD ClearUses(const void *address) ANNOTATE_CLEAR_USES(address)
    ADVISOR_ANNOTATE_METHOD DisableObservationPush() ANNOTATE_DISABLE_OBSERVATION_PUSH
    ADVISOR_ANNOTATE_METHOD DisableObservationPop() ANNOTATE_DISABLE_OBSERVATION_POP
    ADVISOR_ANNOTATE_METHOD DisableCollectionPush() ANNOTATE_DISABLE_COLLECTION_PUSH
    ADVISOR_ANNOTATE_METHOD DisableCollectionPop() ANNOTATE_DISABLE_COLLECTION_POP
    ADVISOR_ANNOTATE_METHOD AggregateTask(size_t count) ANNOTATE_AGGREGATE_TASK(count)
};
#endif

#endif
