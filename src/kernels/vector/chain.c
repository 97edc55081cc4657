/* The rows of the vector operations. Each is an expression on `a`, `b`, `alpha` and `beta`. */
#include "kernels/chain.h"

#include "kernels/simd/seldom.h"

enum { ABREAST = 4 };

/* In a build with ORUN_OPERATORS, the rows that no chosen operator names are left out. Those that an
 * attribute can name keep their portable form. */
#ifndef IS_EXPECTED
#define IS_EXPECTED(op) true
#endif
extern const struct chain_functions chain_scalar;

typedef vec operation(vec a, vec b, vec alpha, vec beta);

ALWAYS_INLINE bool is_seldom(enum vector_op op) {
    return op > VECTOR_MISH;
}

/* As the activation of a fused layer. */
ALWAYS_INLINE bool can_be_named(enum vector_op op) {
    return op == VECTOR_CLAMP || op == VECTOR_TANH ||
           (op >= VECTOR_SIGMOID && op <= VECTOR_MISH && op != VECTOR_SELU);
}

ALWAYS_INLINE void apply(enum vector_op op, operation *operate, float *out, struct row_input a,
                         struct row_input b, int64_t count, vec alpha, vec beta) {
    float repeated[LANES];
    if (!vector_op_is_binary(op)) {
        a.step = b.step = 1;
    } else if (!a.step || !b.step) {
        struct row_input *single = a.step ? &b : &a;
        vec_store(repeated, vec_set(*single->data));
        single->data = repeated;
    }
    /* The steps of one long function wait on one another, so several go side by side. */
    for (; LANES > 1 && !LANES_ARE_APART && !is_seldom(op) && count >= ABREAST * LANES;
         count -= ABREAST * LANES, out += ABREAST * LANES) {
        vec results[ABREAST];
        UNROLLED_FOR (i, ABREAST) {
            results[i] = operate(vec_load(a.data), vec_load(b.data), alpha, beta);
            a.data += a.step * LANES;
            b.data += b.step * LANES;
        }
        UNROLLED_FOR (i, ABREAST)
            vec_store(out + i * LANES, results[i]);
    }
    for (; count > 0; count -= LANES, out += LANES, a.data += a.step * LANES, b.data += b.step * LANES) {
        bool whole = !PARTS_ARE_FREE && count >= LANES;
        vec_part part = vec_first(min_i64(count, LANES));
        vec_store_if(out,
                     operate(vec_load_if(a.data, whole, part), vec_load_if(b.data, whole, part), alpha, beta),
                     whole, part);
    }
}

ALWAYS_INLINE vec pass_nan(vec a, vec b, vec otherwise) {
    return vec_select(vec_either_nan(a, b), vec_add(a, b), otherwise);
}

ALWAYS_INLINE vec if_negative(vec x, vec replacement) {
    return vec_select(vec_less(x, vec_set(0)), replacement, x);
}

ALWAYS_INLINE vec shrink(vec x, vec limit, vec bias) {
    return vec_select(vec_less(x, vec_negate(limit)), vec_add(x, bias),
                      vec_select(vec_less(limit, x), vec_subtract(x, bias), vec_set(0)));
}

ALWAYS_INLINE vec hard_sigmoid(vec x, vec alpha, vec beta) {
    return vec_clamp(vec_fma(alpha, x, beta), vec_set(0), vec_set(1));
}

ALWAYS_INLINE vec elu(vec x, vec exponent, vec alpha) {
    return if_negative(x, vec_multiply(alpha, vec_expm1(exponent)));
}

#define ROWS(ROW)                                                                                     \
    ROW(ADD, vec_add(a, b))                                                                           \
    ROW(SUBTRACT, vec_subtract(a, b))                                                                 \
    ROW(MULTIPLY, vec_multiply(a, b))                                                                 \
    ROW(DIVIDE, vec_divide(a, b))                                                                     \
    ROW(MAX, pass_nan(a, b, vec_max(a, b)))                                                           \
    ROW(MIN, pass_nan(a, b, vec_min(a, b)))                                                           \
    ROW(PRELU, if_negative(a, vec_multiply(b, a)))                                                    \
    ROW(CLAMP, vec_clamp(a, alpha, beta))                                                             \
    ROW(AFFINE, vec_fma(alpha, a, beta))                                                              \
    ROW(NEGATE, vec_negate(a))                                                                        \
    ROW(ABS, vec_abs(a))                                                                              \
    ROW(SIGN, vec_select(vec_less(vec_set(0), vec_abs(a)), vec_copy_sign(vec_set(1), a), vec_abs(a))) \
    ROW(FLOOR, vec_floor(a))                                                                          \
    ROW(CEIL, vec_negate(vec_floor(vec_negate(a))))                                                   \
    ROW(ROUND, vec_round(a))                                                                          \
    ROW(RECIPROCAL, vec_divide(vec_set(1), a))                                                        \
    ROW(SQRT, vec_sqrt(a))                                                                            \
    ROW(HALF_POWER, vec_select(vec_equal(a, vec_set(-INFINITY)), vec_abs(a), vec_abs(vec_sqrt(a))))   \
    ROW(EXP, vec_exp(a))                                                                              \
    ROW(LOG, vec_log(a))                                                                              \
    ROW(SIN, vec_sin(a))                                                                              \
    ROW(COS, vec_cos(a))                                                                              \
    ROW(ATAN, vec_atan(a))                                                                            \
    ROW(TANH, vec_tanh(a))                                                                            \
    ROW(ERF, vec_erf(a))                                                                              \
    ROW(SIGMOID, vec_sigmoid(a))                                                                      \
    ROW(LEAKY_RELU, if_negative(a, vec_multiply(alpha, a)))                                           \
    ROW(THRESHOLDED_RELU, vec_select(vec_less(alpha, a), a, vec_set(0)))                              \
    ROW(SHRINK, shrink(a, alpha, beta))                                                               \
    ROW(HARD_SIGMOID, hard_sigmoid(a, alpha, beta))                                                   \
    ROW(HARD_SWISH, vec_multiply(a, hard_sigmoid(a, alpha, beta)))                                    \
    ROW(SWISH, vec_gated(a, vec_multiply(vec_negate(alpha), a)))                                      \
    ROW(GELU, vec_gelu(a))                                                                            \
    ROW(GELU_TANH, vec_gelu_tanh(a))                                                                  \
    ROW(ELU, elu(a, a, alpha))                                                                        \
    ROW(SELU, vec_multiply(beta, elu(a, a, alpha)))                                                   \
    ROW(CELU, elu(a, vec_divide(a, alpha), alpha))                                                    \
    ROW(SOFTPLUS, vec_softplus(a))                                                                    \
    ROW(SOFTSIGN, vec_divide(a, vec_add(vec_set(1), vec_abs(a))))                                     \
    ROW(MISH, vec_mish(a))                                                                            \
    ROW(TAN, vec_tan(a))                                                                              \
    ROW(ASIN, vec_asin(a))                                                                            \
    ROW(ACOS, vec_acos(a))                                                                            \
    ROW(SINH, vec_sinh(a))                                                                            \
    ROW(COSH, vec_cosh(a))                                                                            \
    ROW(ASINH, vec_asinh(a))                                                                          \
    ROW(ACOSH, vec_acosh(a))                                                                          \
    ROW(ATANH, vec_atanh(a))                                                                          \
    ROW(EXPM1, vec_copy_sign(vec_expm1(a), a))                                                        \
    ROW(LOG1P, vec_log1p(a))

#define DEFINE(name, expression)                                                                           \
    ALWAYS_INLINE vec operate_##name(vec a, vec b, vec alpha, vec beta) {                                  \
        (void)b, (void)alpha, (void)beta;                                                                  \
        return expression;                                                                                 \
    }                                                                                                      \
    static void row_##name(float *out, struct row_input a, struct row_input b, int64_t count, float alpha, \
                           float beta) {                                                                   \
        if (!can_be_named(VECTOR_##name) && !IS_EXPECTED(VECTOR_##name))                                   \
            return;                                                                                        \
        if (LANES > 1 && !IS_EXPECTED(VECTOR_##name))                                                      \
            chain_scalar.rows[VECTOR_##name](out, a, b, count, alpha, beta);                               \
        else                                                                                               \
            apply(VECTOR_##name, operate_##name, out, a, b, count, vec_set(alpha), vec_set(beta));         \
    }
ROWS(DEFINE)

#ifdef FLUSHES_SUBNORMALS
/* A stretch in which anything was flushed is done again by the portable row. The other elements of it get the
 * same bits either way. */
static void with_subnormals(vector_row *row, enum vector_op op, float *out, struct row_input a,
                            struct row_input b, int64_t count, float alpha, float beta) {
    enum { STRETCH = 256 };
    float results[STRETCH]; /* because `out` may be an input */
    for (int64_t at = 0; at < count; at += STRETCH) {
        struct row_input first = {a.data + at * a.step, a.step}, second = {b.data + at * b.step, b.step};
        int64_t length = min_i64(STRETCH, count - at);
        take_flush_flags();
        row(results, first, second, length, alpha, beta);
        if (take_flush_flags())
            isa_scalar.chain->rows[op](results, first, second, length, alpha, beta);
        memcpy(out + at, results, (size_t)length * sizeof *out);
    }
}

#define DEFINE_EXACT(name, expression)                                                                       \
    static void exact_##name(float *out, struct row_input a, struct row_input b, int64_t count, float alpha, \
                             float beta) {                                                                   \
        with_subnormals(row_##name, VECTOR_##name, out, a, b, count, alpha, beta);                           \
    }
ROWS(DEFINE_EXACT)

#define ENTRY(name, expression) [VECTOR_##name] = exact_##name,
#else
#define ENTRY(name, expression) [VECTOR_##name] = IF_REACHED(vector_op, VECTOR_##name, row_##name),
#endif

const struct chain_functions FOR_ISA(chain) = {{ROWS(ENTRY)}};
