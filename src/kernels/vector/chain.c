/* The rows of the vector operations. Each is an expression on `a`, `b`, `alpha` and `beta`. */
#include "kernels/chain.h"

#include "kernels/simd/simd.h"

typedef vec operation(vec a, vec b, vec alpha, vec beta);

ALWAYS_INLINE void apply(operation *operate, float *out, struct row_input a, struct row_input b,
                         int64_t count, vec alpha, vec beta) {
    float repeated[LANES];
    if (!a.step || !b.step) {
        struct row_input *single = a.step ? &b : &a;
        vec_store(repeated, vec_set(*single->data));
        single->data = repeated;
    }
    for (; count >= LANES; count -= LANES, out += LANES, a.data += a.step * LANES, b.data += b.step * LANES)
        vec_store(out, operate(vec_load(a.data), vec_load(b.data), alpha, beta));
    if (count) {
        vec_part part = vec_first(count);
        vec_store_part(out, operate(vec_load_part(a.data, part), vec_load_part(b.data, part), alpha, beta),
                       part);
    }
}

#define ROW(name, expression)                                                                        \
    ALWAYS_INLINE vec name##_operation(vec a, vec b, vec alpha, vec beta) {                          \
        (void)b, (void)alpha, (void)beta;                                                            \
        return expression;                                                                           \
    }                                                                                                \
    static void name(float *out, struct row_input a, struct row_input b, int64_t count, float alpha, \
                     float beta) {                                                                   \
        apply(name##_operation, out, a, b, count, vec_set(alpha), vec_set(beta));                    \
    }

ROW(add, vec_add(a, b))
ROW(subtract, vec_subtract(a, b))
ROW(multiply, vec_multiply(a, b))
ROW(divide, vec_divide(a, b))
ROW(clamp, vec_clamp(a, alpha, beta))

const struct chain_functions FOR_ISA(chain) = {{
    [VECTOR_ADD] = add,
    [VECTOR_SUBTRACT] = subtract,
    [VECTOR_MULTIPLY] = multiply,
    [VECTOR_DIVIDE] = divide,
    [VECTOR_CLAMP] = clamp,
}};
