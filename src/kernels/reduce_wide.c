/* The folds of the 64-bit compute types, as plain loops. */
#include "kernels/reduce.h"

#include <float.h>
#include <math.h>

/* Defines a fold from an expression for the next `total`. It sees `x`, its `position` and its `guide`. */
#define FOLD(name, type, identity, expression)                                                        \
    ALWAYS_INLINE type name##_next(type total, type x, type position, const type *guide) {            \
        (void)position, (void)guide;                                                                  \
        return expression;                                                                            \
    }                                                                                                 \
    static void name(void *results, const void *input, const void *guides, const struct slab *s) {    \
        const struct slab slab = *s;                                                                  \
        for (int64_t item = 0; item < slab.items; item++) {                                           \
            type *restrict totals = results; /* NOLINT(bugprone-macro-parentheses) */                 \
            const type *x = (const type *)input + item * slab.item_stride;                            \
            const type *guide = (const type *)guides + item * slab.width;                             \
            totals += item * slab.width;                                                              \
            if (slab.width == 1) {                                                                    \
                type total = identity;                                                                \
                for (int64_t at = 0; at < slab.length; at++)                                          \
                    total = name##_next(total, x[at * slab.stride], (type)at, guide);                 \
                *totals = total;                                                                      \
                continue;                                                                             \
            }                                                                                         \
            for (int64_t i = 0; i < slab.width; i++)                                                  \
                totals[i] = identity;                                                                 \
            for (int64_t at = 0; at < slab.length; at++)                                              \
                for (int64_t i = 0; i < slab.width; i++)                                              \
                    totals[i] = name##_next(totals[i], x[at * slab.stride + i], (type)at, guide + i); \
        }                                                                                             \
    }

FOLD(real_sum, double, 0, total + x)
FOLD(real_sum_abs, double, 0, total + fabs(x))
FOLD(real_sum_square, double, 0, total + (x * x))
FOLD(real_product, double, 1, (total * x))
FOLD(real_max, double, -INFINITY, x > total || isnan(x) ? x : total)
FOLD(real_min, double, INFINITY, x < total || isnan(x) ? x : total)
FOLD(real_sum_exp, double, 0, total + exp(x - (isinf(*guide) ? copysign(DBL_MAX, *guide) : *guide)))
FOLD(real_first, double, -1, total < 0 && (x == *guide || isnan(x)) ? position : total)
FOLD(real_last, double, -1, x == *guide || isnan(x) ? position : total)

/* Unsigned arithmetic wraps, and serves both signs. */
FOLD(integer_sum, uint64_t, 0, total + x)
FOLD(integer_sum_square, uint64_t, 0, total + (x * x))
FOLD(integer_product, uint64_t, 1, (total * x))
FOLD(integer_first, int64_t, -1, total < 0 && x == *guide ? position : total)
FOLD(integer_last, int64_t, -1, x == *guide ? position : total)
FOLD(signed_sum_abs, uint64_t, 0, total + (x >> 63 ? -x : x))
FOLD(signed_max, int64_t, INT64_MIN, x > total ? x : total)
FOLD(signed_min, int64_t, INT64_MAX, x < total ? x : total)
FOLD(unsigned_max, uint64_t, 0, x > total ? x : total)
FOLD(unsigned_min, uint64_t, UINT64_MAX, x < total ? x : total)

static void real_finish(enum finish finish, void *results, int64_t count, int64_t divisor) {
    for (double *x = results, *end = x + count; x < end; x++)
        *x = finish == FINISH_DIVIDE ? *x / (double)divisor : finish == FINISH_ROOT ? sqrt(*x) : log(*x);
}

static bool real_undo_exp(void *sums, const void *guides, int64_t count) {
    double *x = sums;
    bool safe = true;
    for (int64_t i = 0; i < count; i++) {
        safe &= x[i] > 0x1p-512 && x[i] < INFINITY;
        x[i] = log(x[i]) + ((const double *)guides)[i];
    }
    return safe;
}

static void signed_divide(enum finish finish, void *results, int64_t count, int64_t divisor) {
    (void)finish;
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)results)[i] /= divisor;
}

static void unsigned_divide(enum finish finish, void *results, int64_t count, int64_t divisor) {
    (void)finish;
    for (int64_t i = 0; i < count; i++)
        ((uint64_t *)results)[i] /= (uint64_t)divisor;
}

const struct reduce_functions reduce_float64 = {
    .folds = {real_sum, real_sum_abs, real_sum_square, real_product, real_max, real_min, real_sum_exp,
              real_first, real_last},
    .finish = real_finish,
    .undo_exp = real_undo_exp,
};

const struct reduce_functions reduce_int64 = {
    .folds = {integer_sum, signed_sum_abs, integer_sum_square, integer_product, signed_max, signed_min, NULL,
              integer_first, integer_last},
    .finish = signed_divide,
};

const struct reduce_functions reduce_uint64 = {
    .folds = {integer_sum, integer_sum, integer_sum_square, integer_product, unsigned_max, unsigned_min, NULL,
              integer_first, integer_last},
    .finish = unsigned_divide,
};
