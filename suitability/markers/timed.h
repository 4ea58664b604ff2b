/* The prelude of a timed C or C++ build. Advisor defines the kinds of marker before it, and
 * __ADVISOR_TIMES_TASKS. No header may be included: the user's feature macros come later. */

typedef __SIZE_TYPE__ __advisor_size;
typedef __advisor_size (*__advisor_runtime_type)(__advisor_size, __advisor_size, __advisor_size,
                                                 __advisor_size);
extern void *__advisor_dlsym(void *, const char *) __asm__("dlsym") __attribute__((__weak__));

/* The iterations left before the clock is next read. A lambda could not see a local. */
__attribute__((__weak__, __visibility__("hidden"), __tls_model__("initial-exec")))
__thread __advisor_size __advisor_countdown;

static __advisor_runtime_type __advisor_runtime;

__attribute__((__constructor__(101))) static void __advisor_start(void)
{
    if (__advisor_dlsym) {
        __advisor_runtime = (__advisor_runtime_type)__advisor_dlsym(0, "advisor_mark_1");
    }
}

__attribute__((__noinline__, __nothrow__)) static __advisor_size
__advisor_mark(__advisor_size kind, __advisor_size a, __advisor_size b, __advisor_size c)
{
    return __advisor_runtime ? __advisor_runtime(kind, a, b, c) : 0;
}

__attribute__((__always_inline__)) static __inline__ void __advisor_end(__advisor_size *site)
{
    __advisor_mark(__ADVISOR_GUARD_END, *site, 0, 0);
}

#define __ADVISOR_SITE(name, file, line) \
    __advisor_size __advisor_site __attribute__((__cleanup__(__advisor_end))) = \
        __advisor_mark(__ADVISOR_SITE_BEGIN, (__advisor_size)name, (__advisor_size)file, line)

__attribute__((__noinline__, __nothrow__, __cold__)) static __advisor_size __advisor_next_stride(void)
{
    __advisor_mark(__ADVISOR_COUNTED_ITERATION, (__advisor_size)&__advisor_countdown, 0, 0);
    return __advisor_countdown;
}

/* With one store on both paths, the compiler carries the count in a register and never loads it. */
#define __ADVISOR_ITERATION() \
    (void)(__advisor_countdown = __builtin_expect(__advisor_countdown > 1, 1) \
                                     ? __advisor_countdown - 1 \
                                     : __advisor_next_stride())

/* Runs first in the marker function of advisor-annotate.h, whose kind is a constant. */
#if __ADVISOR_TIMES_TASKS
#define __ADVISOR_INTERCEPT(kind) \
    if (kind == __ADVISOR_ITERATION_TASK) { __ADVISOR_ITERATION(); return; }
#else
#define __ADVISOR_INTERCEPT(kind) \
    if (kind >= __ADVISOR_TASK_BEGIN && kind <= __ADVISOR_LOCK_RELEASE) return
#endif
