/* Winograd's transforms along one axis. The coefficients are worked out from the points by the compiler.
 *
 * The values come in the order 0, +p, -p for each pair, infinity. At +p and -p the even and the odd part of a
 * polynomial are the same but for a sign, which halves the work. */
#include "kernels/winograd.h"

#include "kernels/vector/bounds.h"

enum { MOST_PAIRS = MOST_POINTS / 2 - 1 };

/* Points near 1 and their reciprocals keep the powers, and so the rounding errors, small. All the
 * coefficients of the input and output transforms are exact in float32. */
ALWAYS_INLINE float point(int pairs, int pair) {
    const float points[MOST_PAIRS][MOST_PAIRS] = {
        {1}, {0.625F, 1.5F}, {0.5F, 1, 2}, {0.5F, 0.875F, 1.125F, 2.25F}};
    return points[pairs - 1][pair];
}

ALWAYS_INLINE float power(float base, int exponent) {
    float result = 1;
    UNROLLED_FOR (i, MOST_POINTS)
        result *= i < exponent ? base : 1;
    return result;
}

/* Applies the polynomial in x^2 whose roots are all the pairs but `skipped`, with `terms[2 * k]` for x^2k. */
ALWAYS_INLINE vec apply_roots(const vec *terms, int pairs, int skipped) {
    float coefficients[MOST_PAIRS + 1] = {1}; /* from the highest power down */
    const int degree = pairs - (skipped >= 0);
    UNROLLED_FOR (pair, pairs)
        UNROLLED_FOR (i, pairs)
            if (pair != skipped)
                coefficients[pairs - i] -= coefficients[pairs - i - 1] * power(point(pairs, pair), 2);
    vec sum = terms[2 * degree];
    UNROLLED_FOR (k, degree)
        sum = vec_fma(terms[2 * k], vec_set(coefficients[degree - k]), sum);
    return sum;
}

/* The product of the distances from a finite point to all the other finite ones. */
ALWAYS_INLINE double distances(int pairs, int own) {
    double square = own < 0 ? 0 : power(point(pairs, own), 2), product = own < 0 ? 1 : 2 * square;
    UNROLLED_FOR (pair, pairs)
        product *= pair == own ? 1 : square - power(point(pairs, pair), 2);
    return product;
}

/* One vector of channels of one line. */
struct place {
    float *to;
    const float *from, *residual;
    int64_t channel;
    bool whole;
    vec_part part;
};

ALWAYS_INLINE void transform_inputs(const struct pass *pass, struct place at, int pairs) {
    vec inputs[MOST_POINTS];
    UNROLLED_FOR (i, 2 * pairs + 2) {
        inputs[i] = vec_set(0);
        if (__builtin_expect(i >= pass->used.first && i < pass->used.end, 1))
            inputs[i] = vec_load_if(at.from + (i - pass->used.first) * pass->from.along, at.whole, at.part);
    }
    vec_store(at.to, apply_roots(inputs, pairs, -1));
    UNROLLED_FOR (pair, pairs) {
        vec even = apply_roots(inputs + 2, pairs, pair), odd = apply_roots(inputs + 1, pairs, pair);
        vec_store(at.to + (2 * pair + 1) * pass->to.along, vec_fma(odd, vec_set(point(pairs, pair)), even));
        vec_store(at.to + (2 * pair + 2) * pass->to.along, vec_fma(odd, vec_set(-point(pairs, pair)), even));
    }
    vec_store(at.to + (2 * pairs + 1) * pass->to.along, apply_roots(inputs + 1, pairs, -1));
}

ALWAYS_INLINE void transform_taps(const struct pass *pass, struct place at, int pairs) {
    vec parts[MOST_PAIRS][2];
    UNROLLED_FOR (pair, pairs)
        parts[pair][0] = parts[pair][1] = vec_set(0);
    UNROLLED_FOR (k, 2 * pairs + 1) {
        if (k >= pass->used.end)
            break;
        vec tap = vec_load(at.from + k * pass->from.along);
        UNROLLED_FOR (pair, pairs) {
            float factor = (float)(power(point(pairs, pair), k) / distances(pairs, pair));
            parts[pair][k % 2] = vec_fma(tap, vec_set(factor), parts[pair][k % 2]);
        }
    }
    vec_store(at.to, vec_multiply(vec_load(at.from), vec_set((float)(1 / distances(pairs, -1)))));
    UNROLLED_FOR (pair, pairs) {
        vec_store(at.to + (2 * pair + 1) * pass->to.along, vec_add(parts[pair][0], parts[pair][1]));
        vec_store(at.to + (2 * pair + 2) * pass->to.along, vec_subtract(parts[pair][0], parts[pair][1]));
    }
    vec_store(at.to + (2 * pairs + 1) * pass->to.along,
              vec_load(at.from + (pass->used.end - 1) * pass->from.along));
}

ALWAYS_INLINE void transform_outputs(const struct pass *pass, struct place at, int pairs) {
    vec parts[MOST_PAIRS][2],
        bias = pass->bias ? vec_load_if(pass->bias + at.channel, at.whole, at.part) : vec_set(0);
    struct bounds bounds = bounds_of(pass->activation);
    UNROLLED_FOR (pair, pairs) {
        vec plus = vec_load(at.from + (2 * pair + 1) * pass->from.along);
        vec minus = vec_load(at.from + (2 * pair + 2) * pass->from.along);
        parts[pair][0] = vec_add(plus, minus);
        parts[pair][1] = vec_subtract(plus, minus);
    }
    UNROLLED_FOR (i, 2 * pairs + 1) {
        if (i >= pass->used.end)
            break;
        vec sum = i ? bias : vec_add(bias, vec_load(at.from));
        if (i == pass->last)
            sum = vec_add(sum, vec_load(at.from + (2 * pairs + 1) * pass->from.along));
        UNROLLED_FOR (pair, pairs)
            sum = vec_fma(parts[pair][i % 2], vec_set(power(point(pairs, pair), i)), sum);
        if (at.residual)
            sum = vec_add(sum, vec_load_if(at.residual + i * pass->residual.along, at.whole, at.part));
        if (pass->activation.op == VECTOR_CLAMP)
            sum = vec_clamp(sum, bounds.low, bounds.high);
        vec_store_if(at.to + i * pass->to.along, sum, at.whole, at.part);
    }
}

ALWAYS_INLINE void transform_vector(const struct pass *pass, enum transform kind, int pairs, int64_t line,
                                    int64_t channel, bool whole, vec_part part) {
    struct place at = {pass->to.data + line * pass->to.across + channel,
                       pass->from.data + line * pass->from.across + channel,
                       pass->residual.data ? pass->residual.data + line * pass->residual.across + channel
                                           : NULL,
                       channel,
                       whole,
                       part};
    if (kind == TRANSFORM_INPUTS)
        transform_inputs(pass, at, pairs);
    else if (kind == TRANSFORM_TAPS)
        transform_taps(pass, at, pairs);
    else
        transform_outputs(pass, at, pairs);
}

ALWAYS_INLINE void transform_lines(struct pass pass, enum transform kind, int pairs) {
    const int64_t whole = pass.channels / LANES * LANES;
    const vec_part part = vec_first(pass.channels - whole);
    for (int64_t line = 0; line < pass.lines; line++) {
        for (int64_t channel = 0; channel < whole; channel += LANES)
            transform_vector(&pass, kind, pairs, line, channel, true, part);
        if (kind != TRANSFORM_TAPS && whole < pass.channels)
            transform_vector(&pass, kind, pairs, line, whole, false, part);
    }
}

#define PASS(kind, pairs)                                 \
    static void kind##_##pairs(const struct pass *pass) { \
        transform_lines(*pass, TRANSFORM_##kind, pairs);  \
    }
#define PASSES(pairs) PASS(INPUTS, pairs) PASS(TAPS, pairs) PASS(OUTPUTS, pairs)

PASSES(1)
PASSES(2)
PASSES(3)
PASSES(4)

const struct winograd_functions FOR_ISA(winograd) = {{{INPUTS_1, TAPS_1, OUTPUTS_1},
                                                      {INPUTS_2, TAPS_2, OUTPUTS_2},
                                                      {INPUTS_3, TAPS_3, OUTPUTS_3},
                                                      {INPUTS_4, TAPS_4, OUTPUTS_4}}};
