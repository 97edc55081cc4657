/* The vector layer, for the files under vector/. CMake compiles those once per instruction set, naming its
 * header in ISA_HEADER. scalar.h documents the primitives that each such header provides. With
 * HAS_LANE_PRODUCTS it has vec_fma_lane too, and with HAS_LANE_DOTS ivec_dot_lane, which repeat one constant
 * lane of `a`. */
#ifndef KERNELS_SIMD_SIMD_H
#define KERNELS_SIMD_SIMD_H

#include "kernels/isa.h"

#include ISA_HEADER

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)

/* name_avx2, for example. */
#define FOR_ISA(name) JOIN(name, ISA)

/* A loop of a constant count that must be unrolled, so that arrays of vectors can live in registers. */
#ifdef __clang__
#define UNROLLED_FOR(index, count) _Pragma("unroll") for (int(index) = 0; (index) < (count); (index)++)
#else
#define UNROLLED_FOR(index, count) _Pragma("GCC unroll 32") for (int(index) = 0; (index) < (count); (index)++)
#endif

/* Stops the compiler from working out every multiple of a stride ahead of a loop, and then spilling them. */
#define KEEP_IN_REGISTER(variable) __asm__("" : "+r"(variable))

/* Stops the compiler from loading a vector again as an operand of each instruction that uses it. */
#ifdef __x86_64__
#define LOAD_ONCE(vector) __asm__("" : "+v"(vector))
#else
#define LOAD_ONCE(vector) (void)(vector)
#endif

/* Loads or stores a whole vector, or with `whole` false only a part. */
ALWAYS_INLINE vec vec_load_if(const float *from, bool whole, vec_part part) {
    return whole ? vec_load(from) : vec_load_part(from, part);
}

ALWAYS_INLINE void vec_store_if(float *to, vec x, bool whole, vec_part part) {
    if (whole)
        vec_store(to, x);
    else
        vec_store_part(to, x, part);
}

/* In these three a NaN in `x` stays, and a bound is not NaN. Some instruction sets have a shorter way. */
#ifndef HAS_BOUNDS
ALWAYS_INLINE vec vec_at_least(vec x, vec low) {
    return vec_max(low, x);
}
ALWAYS_INLINE vec vec_at_most(vec x, vec high) {
    return vec_min(high, x);
}
#endif

ALWAYS_INLINE vec vec_clamp(vec x, vec low, vec high) {
    return vec_at_most(vec_at_least(x, low), high);
}

/* Whether the compiler makes each lane a float of its own. Large tiles then cost code, and spill. */
#ifndef LANES_ARE_APART
#define LANES_ARE_APART false
#endif

#endif
