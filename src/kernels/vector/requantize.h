/* Turns the sums of a layer into bytes. */
#ifndef KERNELS_VECTOR_REQUANTIZE_H
#define KERNELS_VECTOR_REQUANTIZE_H

#include "kernels/integer.h"
#include "kernels/simd/simd.h"

#include <math.h>

/* Each step takes all of `count` sums, in rows of `vectors`, so that its terms are loaded once. */
ALWAYS_INLINE void scale_sums(vec *real, const ivec *sums, const struct finishing *f, int count,
                              int vectors) {
    UNROLLED_FOR (v, vectors) {
        vec scale = vec_load(f->scale + v * LANES), bias = vec_load(f->bias + v * LANES);
        UNROLLED_FOR (row, count / vectors)
            real[row * vectors + v] = vec_fma(ivec_to_float(sums[row * vectors + v]), scale, bias);
    }
    if (f->activation.op == VECTOR_LEAKY_RELU)
        UNROLLED_FOR (n, count)
            real[n] = vec_max(real[n], vec_multiply(real[n], vec_set(f->activation.alpha)));
    if (f->terms->high < INFINITY)
        UNROLLED_FOR (n, count)
            real[n] = vec_at_most(real[n], vec_set(f->terms->high));
}

/* Requantizes `count` sums to the bytes from a row on. As many rows as fit are narrowed together, and the
 * first `rows` stored. */
ALWAYS_INLINE void requantize(const struct finishing *f, const ivec *sums, int64_t row, int64_t rows,
                              int count, int vectors) {
    const int together = BYTE_PANEL_VECTORS / vectors;
    const int32_t zero = f->terms->y_zero, low = f->terms->low;
    const int64_t stride = f->y_stride, columns = f->columns;
    uint8_t *y = (uint8_t *)f->y + row * stride;
    vec real[REGISTERS];
    scale_sums(real, sums, f, count, vectors);
    UNROLLED_FOR (store, count / (together * vectors)) {
        vec four[BYTE_PANEL_VECTORS];
        UNROLLED_FOR (n, BYTE_PANEL_VECTORS)
            four[n] = real[store * together * vectors + (n < together * vectors ? n : 0)];
        ivec bytes = bytes_round(four, zero, low);
        UNROLLED_FOR (i, together)
            if (store * together + i < rows)
                bytes_store_quarters(y + (store * together + i) * stride, bytes, i * vectors, vectors,
                                     columns);
    }
}

#endif
