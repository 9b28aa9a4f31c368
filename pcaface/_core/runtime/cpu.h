/* What the kernels ask of the processor and the system, other than arithmetic. */
#ifndef PCAFACE_CPU_H
#define PCAFACE_CPU_H

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#define HAS_ALL(bits, wanted) (((bits) & (wanted)) == (wanted))
enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };

/* CPUID tells what the processor has, and XGETBV which registers the system saves for a thread.
 * __builtin_cpu_supports would need a runtime library that a cross-compiler may lack. */
static inline int has_features(unsigned state, unsigned in_ebx, unsigned in_ecx) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !HAS_ALL(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return HAS_ALL(a, state) && __get_cpuid_count(7, 0, &a, &b, &c, &d) && HAS_ALL(b, in_ebx) &&
           HAS_ALL(c, in_ecx);
}
#define has_avx2() has_features(YMM_STATE, bit_AVX2, 0)
#define has_avx512() \
    has_features(ZMM_STATE, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL, bit_AVX512VNNI)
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

/* Linux counts a thread for a moment after its last instruction. Signal 0 only asks after it. */
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#define thread_id() syscall(SYS_gettid)
#define is_thread_counted(id) (syscall(SYS_tgkill, (long)getpid(), (long)(id), 0L) == 0)
#else
#define thread_id() 0
#define is_thread_counted(id) 0
#endif

/* C11's timespec_get would serve for both clocks, but MinGW and macOS before 10.15 lack it. */
#ifdef _WIN32
/* Declared here because windows.h makes macros of common words, such as `near` and `far`. */
union _LARGE_INTEGER;
__declspec(dllimport) int __stdcall QueryPerformanceCounter(union _LARGE_INTEGER *);
__declspec(dllimport) int __stdcall QueryPerformanceFrequency(union _LARGE_INTEGER *);
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_core() SwitchToThread()

static inline double seconds_now(void) {
    long long ticks, ticks_per_second;
    QueryPerformanceCounter((union _LARGE_INTEGER *)&ticks);
    QueryPerformanceFrequency((union _LARGE_INTEGER *)&ticks_per_second);
    return (double)ticks / (double)ticks_per_second;
}
#else
#include <sched.h>
#include <sys/time.h>
#define yield_core() sched_yield()

static inline double seconds_now(void) {
    struct timeval now;
    gettimeofday(&now, 0);
    return now.tv_sec + 1e-6 * now.tv_usec;
}
#endif

#endif
