/* The primitives that are C's own operators, for the headers whose `vec` takes those. */
#ifndef KERNELS_SIMD_ARITHMETIC_H
#define KERNELS_SIMD_ARITHMETIC_H

ALWAYS_INLINE vec vec_add(vec a, vec b) {
    return a + b;
}
ALWAYS_INLINE vec vec_subtract(vec a, vec b) {
    return a - b;
}
ALWAYS_INLINE vec vec_multiply(vec a, vec b) {
    return a * b;
}
ALWAYS_INLINE vec vec_divide(vec a, vec b) {
    return a / b;
}

/* a * b + c, rounded once where the instruction set can. */
ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

#endif
