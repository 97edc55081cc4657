/* An activation that a kernel applies to its results before they leave the cache. */
#ifndef KERNELS_ACTIVATION_H
#define KERNELS_ACTIVATION_H

#include "kernels/chain.h"
#include "kernels/isa.h"

/* Zeroed, it does nothing. */
struct activation {
    int32_t op; /* a unary enum vector_op */
    float alpha, beta;
};

static inline void activate_any_rows(const struct isa *isa, struct activation activation, float *data,
                                     int64_t rows, int64_t columns, int64_t stride) {
    if (activation.op == VECTOR_NONE)
        return;
    if (stride == columns) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        struct row_input input = {data + row * stride, 1};
        isa->chain->rows[activation.op](data + row * stride, input, input, columns, activation.alpha,
                                        activation.beta);
    }
}

/* Most kernels clamp in registers, and call this for the rest. */
static inline void activate_rows(const struct isa *isa, struct activation activation, float *data,
                                 int64_t rows, int64_t columns, int64_t stride) {
    if (activation.op != VECTOR_CLAMP)
        activate_any_rows(isa, activation, data, rows, columns, stride);
}

#endif
