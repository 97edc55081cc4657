/* Turns the sums of a layer into bytes. */
#ifndef KERNELS_VECTOR_REQUANTIZE_H
#define KERNELS_VECTOR_REQUANTIZE_H

#include "kernels/integer.h"
#include "kernels/simd/simd.h"

/* A row is `vectors` of the sums. As many rows as fit are narrowed together, and the first `rows` stored. */
ALWAYS_INLINE void requantize(const struct finishing *f, const struct layer_terms *terms, const ivec *sums,
                              uint8_t *y, int64_t rows, int vectors, int together) {
    vec real[BYTE_PANEL_VECTORS];
    UNROLLED_FOR (n, together * vectors)
        real[n] = vec_fma(ivec_to_float(sums[n]), vec_load(f->scale + n % vectors * LANES),
                          vec_load(f->bias + n % vectors * LANES));
    if (f->activation.op == VECTOR_LEAKY_RELU)
        UNROLLED_FOR (n, together * vectors)
            real[n] = vec_max(real[n], vec_multiply(real[n], vec_set(f->activation.alpha)));
    UNROLLED_FOR (n, BYTE_PANEL_VECTORS)
        real[n] = n < together * vectors ? vec_at_most(real[n], vec_set(terms->high)) : real[0];
    ivec bytes = bytes_round(real, terms->y_zero, terms->low);
    UNROLLED_FOR (i, together)
        if (i < rows)
            bytes_store_quarters(y + i * f->y_stride, bytes, i * vectors, vectors, f->columns);
}

#endif
