/* Elementwise arithmetic in float32 on vectors: single operations, and chains of them in one pass. */
#ifndef KERNELS_CHAIN_H
#define KERNELS_CHAIN_H

#include "kernels/map.h"

enum vector_op {
    VECTOR_NONE,
    VECTOR_ADD,
    VECTOR_SUBTRACT,
    VECTOR_MULTIPLY,
    VECTOR_DIVIDE,
    VECTOR_MAX, /* NaN passes on, here and in VECTOR_MIN */
    VECTOR_MIN,
    VECTOR_PRELU, /* a < 0 ? b * a : a */

    /* The rest are unary. */
    VECTOR_CLAMP,  /* to [alpha, beta] */
    VECTOR_AFFINE, /* alpha * a + beta */
    VECTOR_NEGATE,
    VECTOR_ABS,
    VECTOR_SIGN,
    VECTOR_FLOOR,
    VECTOR_CEIL,
    VECTOR_ROUND,
    VECTOR_RECIPROCAL,
    VECTOR_SQRT,
    VECTOR_HALF_POWER, /* as pow(a, 0.5), which is not the root at -0 and -infinity */
    VECTOR_EXP,
    VECTOR_LOG,
    VECTOR_TANH,
    VECTOR_ERF,
    VECTOR_SIGMOID,
    VECTOR_LEAKY_RELU,       /* a < 0 ? alpha * a : a */
    VECTOR_THRESHOLDED_RELU, /* a > alpha ? a : 0 */
    VECTOR_HARD_SIGMOID,     /* alpha * a + beta, clamped to [0, 1] */
    VECTOR_HARD_SWISH,       /* a times that */
    VECTOR_SWISH,            /* a * sigmoid(alpha * a) */
    VECTOR_GELU,
    VECTOR_GELU_TANH,
    VECTOR_ELU,  /* a < 0 ? alpha * (exp(a) - 1) : a */
    VECTOR_SELU, /* beta times that */
    VECTOR_SOFTPLUS,
    VECTOR_SOFTSIGN,
    VECTOR_MISH,

    /* These are seldom used, and no attribute names one as an activation. */
    VECTOR_SHRINK, /* |a| > alpha ? a, moved beta towards 0 : 0 */
    VECTOR_CELU,   /* a < 0 ? alpha * (exp(a / alpha) - 1) : a */
    VECTOR_SIN,
    VECTOR_COS,
    VECTOR_ATAN,
    VECTOR_TAN,
    VECTOR_ASIN,
    VECTOR_ACOS,
    VECTOR_SINH,
    VECTOR_COSH,
    VECTOR_ASINH,
    VECTOR_ACOSH,
    VECTOR_ATANH,
    VECTOR_EXPM1,
    VECTOR_LOG1P,
    VECTOR_OP_COUNT
};

/* An input of a row. With a `step` of 0 it is one number, used for every element; else the step is 1. */
struct row_input {
    const float *data;
    int64_t step;
};

static inline bool vector_op_is_binary(enum vector_op op) {
    return op <= VECTOR_PRELU;
}

/* For a unary operation, pass `a` twice. At most one input has a step of 0. `out` may be an input. */
typedef void vector_row(float *out, struct row_input a, struct row_input b, int64_t count, float alpha,
                        float beta);

struct chain_functions {
    vector_row *rows[VECTOR_OP_COUNT];
};

enum { CHAIN_LINKS = 24, CHAIN_TEMPORARIES = 6 };

/* The rows that links name: the operands of the map, then the temporaries, then the link's own constant. */
enum { CHAIN_FIRST_TEMPORARY = LOOP_OPERANDS, CHAIN_CONSTANT = CHAIN_FIRST_TEMPORARY + CHAIN_TEMPORARIES };

struct link {
    uint8_t op; /* enum vector_op */
    uint8_t out, a, b;
    float constant, alpha, beta;
};

struct links {
    int32_t temporaries;      /* their offset in the scratch */
    int16_t temporary_floats; /* from one to the next */
    int16_t count;
    struct link at[CHAIN_LINKS];
};

/* The links move up to just after the axes that the loop uses, which keeps steps small. */
struct chain_parameters {
    struct map_parameters map;
    struct links room;
};

static inline const struct links *chain_links(const struct map_parameters *map) {
    return (const void *)((const char *)map + bytes_through_loop(map, &map->loop));
}

extern const struct kernel map_chain;

#endif
