/* What lets the compiler make vector code of the CPU methods' loops. */
#ifndef GN_CORE_VECTOR_H
#define GN_CORE_VECTOR_H

#include <math.h>
#include <stdint.h>

/* Before a function with such loops: on x86-64 it gets a second form for AVX2. Nothing contracts
 * to a multiply-add, so the two differ only where they call libm. What it calls must be GN_INLINE
 * to be in both. ThreadSanitizer crashes in the code that chooses a form. */
#if defined __x86_64__ && !__has_feature(thread_sanitizer)
#define GN_VECTORISED __attribute__((target_clones("default", "avx2")))
#else
#define GN_VECTORISED
#endif
#define GN_INLINE [[gnu::always_inline]] static inline

/* -O2 vectorises only loops of a known length, so this goes over whole groups of lanes: `i` may
 * pass `count`, up to gn_whole_lanes(count). `lane` is its place in the group. No lane may read
 * what another of its group writes. */
enum {
    GN_LANES = 16
};
#ifdef __clang__
#define GN_INDEPENDENT
#else
#define GN_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators
#define GN_EACH_LANE(i, lane, count)                                                               \
    for (int64_t i##_group = 0; i##_group < (int64_t)(count); i##_group += GN_LANES)               \
    GN_INDEPENDENT for (int64_t lane = 0, i = i##_group; lane < GN_LANES; lane++, i++)
// NOLINTEND(bugprone-macro-parentheses)

static inline int64_t gn_whole_lanes(int64_t count)
{
    return (count + GN_LANES - 1) & -GN_LANES;
}

/* glibc has vector forms of these, good to 4 units in the last place, but declares them only under
 * -ffast-math. */
#if defined HAVE_LIBMVEC && __has_attribute(simd)
// NOLINTBEGIN(readability-redundant-declaration)
[[gnu::simd("notinbranch")]] double exp(double), erfc(double), tanh(double), pow(double, double);
[[gnu::simd("notinbranch")]] float expf(float), erfcf(float), tanhf(float);
// NOLINTEND(readability-redundant-declaration)
#endif

#endif
