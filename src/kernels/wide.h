/* Functions of float64 in vectors. They are within 3 ULP, and special values are as in
 * libm. */
#ifndef KERNELS_WIDE_H
#define KERNELS_WIDE_H

#include "kernels/isa.h"

enum wide_op {
    WIDE_EXP,
    WIDE_LOG,
    WIDE_SIN,
    WIDE_COS,
    WIDE_TANH,
    WIDE_NARROW_POWER, /* pow(a, b), for inputs and a result that float32 holds */
    WIDE_OP_COUNT
};

struct wide_functions {
    /* For a unary operation, pass `a` twice. `out` must not be an input. */
    void (*apply)(enum wide_op op, double *out, const double *a, const double *b, int64_t count);

    /* Adds x to the totals, and rounds those into y. */
    void (*accumulate)(float *y, const float *x, double *totals, int64_t count);
};

/* Calls that `apply`. A header that did would keep the group in every build with ORUN_OPERATORS. */
void apply_wide(const struct isa *isa, enum wide_op op, double *out, const double *a, const double *b,
                int64_t count);

/* Defines a kernel of the map driver. */
#define WIDE_KERNEL(name, op, inputs)                                                         \
    static enum fault name##_row(void *const *rows, int64_t count, const struct task *task) { \
        apply_wide(task->isa, op, rows[0], rows[1], rows[inputs], count);                     \
        return FAULT_NONE;                                                                    \
    }                                                                                         \
    KERNEL(name) {                                                                            \
        return map_run(task, name##_row);                                                     \
    }

/* Returns the largest of x, passing over NaN, and sets y to exp(x - that). Both have elements `stride` apart.
 */
double exp_below_peak(const struct isa *isa, double *y, const double *x, int64_t count, int64_t stride);

#endif
