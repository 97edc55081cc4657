/* Vectors of 8-byte elements, which are float64 or, with `integers`, uint64. */
#ifndef KERNELS_VECTOR_WIDE_H
#define KERNELS_VECTOR_WIDE_H

#include "kernels/simd/simd.h"

#include <string.h>

enum { WIDE_LANES = LANES > 1 ? LANES / 2 : 1 };

typedef uint64_t wide __attribute__((vector_size(WIDE_LANES * sizeof(uint64_t))));
typedef double wide_reals __attribute__((vector_size(WIDE_LANES * sizeof(uint64_t))));

union wide_or_floats {
    wide elements;
    vec floats;
};

ALWAYS_INLINE wide wide_set(const uint64_t *from) {
    uint64_t element;
    memcpy(&element, from, sizeof element);
    return (wide){0} + element;
}

/* These two take the first `count` elements, which is at least one. The others are loaded as zeros. */
ALWAYS_INLINE wide wide_load(const uint64_t *from, int64_t count) {
    union wide_or_floats x = {0};
    if (WIDE_LANES == 1 || count >= WIDE_LANES)
        memcpy(&x.elements, from, sizeof x.elements);
    else
        x.floats = vec_load_part((const float *)from, vec_first(2 * count));
    return x.elements;
}

ALWAYS_INLINE void wide_store(uint64_t *to, wide x, int64_t count) {
    if (WIDE_LANES == 1 || count >= WIDE_LANES)
        memcpy(to, &x, sizeof x);
    else
        vec_store_part((float *)to, (union wide_or_floats){x}.floats, vec_first(2 * count));
}

ALWAYS_INLINE wide wide_add(wide a, wide b, bool integers) {
    return integers ? a + b : (wide)((wide_reals)a + (wide_reals)b);
}

/* It rounds once in a file that lets the compiler contract. */
ALWAYS_INLINE wide wide_fma(wide a, wide b, wide c, bool integers) {
    return integers ? a * b + c : (wide)((wide_reals)a * (wide_reals)b + (wide_reals)c);
}

/* In the first lane. */
ALWAYS_INLINE wide wide_sum(wide x, bool integers) {
    uint64_t whole = 0;
    double real = 0;
    UNROLLED_FOR (lane, WIDE_LANES) {
        whole += x[lane];
        real += ((wide_reals)x)[lane];
    }
    return integers ? (wide){whole} : (wide)(wide_reals){real};
}

#endif
