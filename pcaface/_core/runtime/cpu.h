/* What the kernels ask of the processor and the system, other than arithmetic. */
#ifndef PCAFACE_CPU_H
#define PCAFACE_CPU_H

#include <time.h>

#if defined(__x86_64__) && defined(__GNUC__)
#define has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define has_avx512()                                                              \
    (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&   \
     __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&  \
     __builtin_cpu_supports("avx512vnni"))
#else
#define has_avx2() 0
#define has_avx512() 0
#endif

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define has_neon_dot() ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
#else
#define has_neon_dot() 0
#endif

#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_core() SwitchToThread()
#else
#include <sched.h>
#define yield_core() sched_yield()
#endif

static inline double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

#endif
