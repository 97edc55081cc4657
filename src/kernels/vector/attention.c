/* The running softmax of attention, the update of linear attention, and rotations. */
#include "kernels/attention.h"

#include "kernels/simd/math.h"

/* Turns a column of products into scores, and returns the largest so far. It passes NaN over. */
ALWAYS_INLINE vec score_column(const struct running_softmax *softmax, const struct scoring *scoring,
                               int64_t column, bool masked) {
    vec scale = vec_set((float)scoring->scale), marker = vec_set(scoring->marker),
        fill = vec_set(scoring->fill);
    vec even = vec_load(softmax->largest + column), odd = even;
    float *scores = softmax->scores;
    const float *mask = softmax->mask;
    for (int64_t at = column, width = softmax->width, end = softmax->rows * width; at < end; at += width) {
        vec score = vec_multiply(vec_load(scores + at), scale);
        if (masked) {
            vec bias = vec_load(mask + at);
            score = vec_select(vec_equal(bias, marker), fill, vec_add(score, bias));
        }
        vec_store(scores + at, score);
        vec next = vec_max(score, even);
        even = odd;
        odd = next;
    }
    return vec_max(even, odd);
}

/* NaN goes into the sums alone. So a row can still be rescued, by multiplying what it has weighed by 0. */
static void soften(const struct running_softmax *softmax, const struct scoring *scoring) {
    vec zero = vec_set(0), unit = vec_set(softmax->unit);
    float *scores = softmax->scores;
    for (int64_t column = 0, width = softmax->width, end = softmax->rows * width; column < width;
         column += LANES) {
        vec largest = softmax->mask ? score_column(softmax, scoring, column, true)
                                    : score_column(softmax, scoring, column, false);
        if (softmax->joined)
            largest = vec_set(vec_largest(largest));
        vec correction = vec_exp_bounded(vec_subtract(vec_load(softmax->largest + column), largest)),
            sum = zero;
        for (int64_t at = column; at < end; at += width) {
            vec weight = vec_multiply(vec_exp_bounded(vec_subtract(vec_load(scores + at), largest)), unit);
            sum = vec_add(sum, weight);
            vec_store(scores + at, vec_max(weight, zero));
        }
        sum = vec_fma(vec_load(softmax->sums + column), correction, sum);
        vec_store(softmax->sums + column, softmax->joined ? vec_set(vec_sum(sum)) : sum);
        vec_store(softmax->largest + column, largest);
        vec_store(softmax->corrections + column, vec_max(correction, zero));
    }
}

static void scale_columns(float *matrix, const float *factors, int64_t rows, int64_t width) {
    for (int64_t column = 0; column < width; column += LANES) {
        vec factor = vec_load(factors + column);
        for (int64_t at = column; at < rows * width; at += width)
            vec_store(matrix + at, vec_multiply(vec_load(matrix + at), factor));
    }
}

static void update_rows(float *to, const float *from, const float *decays, const float *left,
                        const float *right, int64_t rows, int64_t columns) {
    int64_t whole = columns / LANES * LANES;
    vec_part rest = vec_first(columns - whole);
    for (int64_t row = 0; row < rows; row++, to += columns, from += columns) {
        vec decay = vec_set(decays[row]), weight = vec_set(left[row]);
        for (int64_t at = 0; at < whole; at += LANES)
            vec_store(to + at,
                      vec_fma(weight, vec_load(right + at), vec_multiply(decay, vec_load(from + at))));
        if (whole < columns)
            vec_store_part(to + whole,
                           vec_fma(weight, vec_load_part(right + whole, rest),
                                   vec_multiply(decay, vec_load_part(from + whole, rest))),
                           rest);
    }
}

/* One of the two vectors in which the lanes of `even` and `odd` take turns. */
ALWAYS_INLINE vec in_turns(vec even, vec odd, int half) {
    int32_t order[LANES];
    float sides[LANES];
    UNROLLED_FOR (lane, LANES) {
        order[lane] = (half * LANES + lane) / 2;
        sides[lane] = (float)((half * LANES + lane) % 2);
    }
    return vec_select(vec_equal(vec_load(sides), vec_set(0)), vec_permute(even, order),
                      vec_permute(odd, order));
}

ALWAYS_INLINE vec load_head(const void *head, int64_t at, bool halves, bool whole, vec_part part) {
    return halves ? vec_load_float16((const uint16_t *)head + at)
                  : vec_load_if((const float *)head + at, whole, part);
}

ALWAYS_INLINE void store_head(void *head, int64_t at, vec x, bool halves, bool whole, vec_part part) {
    if (halves)
        vec_store_float16((uint16_t *)head + at, x);
    else
        vec_store_if((float *)head + at, x, whole, part);
}

/* Turns `count` pairs from pair `first`. They are held in two vectors, which lie `apart`. */
ALWAYS_INLINE void rotate_vector(const struct rotation *r, int64_t first, int64_t count, bool whole) {
    const bool interleaved = r->interleaved, halves = whole && r->size == sizeof(uint16_t);
    const int64_t start = interleaved ? 2 * first : first,
                  lower = interleaved ? min_i64(2 * count, LANES) : count;
    const int64_t apart = interleaved ? lower : r->pairs;
    vec_part part = vec_first(count), low_part = vec_first(lower), high_part = vec_first(2 * count - lower);
    vec cosine = vec_load_if(r->cosines + first, whole, part),
        sine = vec_load_if(r->sines + first, whole, part);
    vec low = load_head(r->x, start, halves, whole, low_part),
        high = load_head(r->x, start + apart, halves, whole, high_part);
    vec real = interleaved ? vec_evens(low, high) : low, imaginary = interleaved ? vec_odds(low, high) : high;
    low = vec_subtract(vec_multiply(cosine, real), vec_multiply(sine, imaginary));
    high = vec_add(vec_multiply(sine, real), vec_multiply(cosine, imaginary));
    store_head(r->y, start, interleaved ? in_turns(low, high, 0) : low, halves, whole, low_part);
    store_head(r->y, start + apart, interleaved ? in_turns(low, high, 1) : high, halves, whole, high_part);
}

static void rotate(const struct rotation *rotation, int64_t rows, const int64_t *strides) {
    struct rotation r = *rotation;
    for (int64_t row = 0; row < rows; row++) {
        r.y = (char *)rotation->y + row * strides[0] * r.size;
        r.x = (const char *)rotation->x + row * strides[1] * r.size;
        r.cosines = rotation->cosines + row * strides[2];
        r.sines = rotation->sines + row * strides[3];
        int64_t at = 0;
        for (; at + LANES <= r.pairs; at += LANES)
            rotate_vector(&r, at, LANES, true);
        if (at < r.pairs)
            rotate_vector(&r, at, r.pairs - at, false);
    }
}

const struct attention_functions FOR_ISA(attention) = {
    .soften = soften,
    .scale_columns = scale_columns,
    .rotate = rotate,
    .update_rows = update_rows,
};
