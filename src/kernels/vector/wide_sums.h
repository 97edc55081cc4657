/* Sums of products of 8-byte elements, which are float64 or, with `integers`, uint64. */
#ifndef KERNELS_VECTOR_WIDE_SUMS_H
#define KERNELS_VECTOR_WIDE_SUMS_H

#include "kernels/simd/wide.h"

typedef uvec wide;

ALWAYS_INLINE wide wide_set(const uint64_t *from) {
    uint64_t element;
    memcpy(&element, from, sizeof element);
    return (wide){0} + element;
}

/* These two take the first `count` elements, which is at least one. The others are loaded as zeros. */
ALWAYS_INLINE wide wide_load(const uint64_t *from, int64_t count) {
    return (wide)(count >= WIDE_LANES ? dvec_load((const void *)from)
                                      : dvec_load_first((const void *)from, count));
}

ALWAYS_INLINE void wide_store(uint64_t *to, wide x, int64_t count) {
    if (count >= WIDE_LANES)
        dvec_store((void *)to, (dvec)x);
    else
        dvec_store_first((void *)to, (dvec)x, count);
}

ALWAYS_INLINE wide wide_add(wide a, wide b, bool integers) {
    return integers ? a + b : (wide)((dvec)a + (dvec)b);
}

/* It rounds once in a file that lets the compiler contract. */
ALWAYS_INLINE wide wide_fma(wide a, wide b, wide c, bool integers) {
    return integers ? a * b + c : (wide)((dvec)a * (dvec)b + (dvec)c);
}

/* In the first lane. */
ALWAYS_INLINE wide wide_sum(wide x, bool integers) {
    uint64_t whole = 0;
    double real = 0;
    UNROLLED_FOR (lane, WIDE_LANES) {
        whole += x[lane];
        real += ((dvec)x)[lane];
    }
    return integers ? (wide){whole} : (wide)(dvec){real};
}

#endif
