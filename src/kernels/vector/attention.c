/* The running softmax of attention, and products of a vector and a matrix that is not packed. */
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

/* Sums in flight, to hide the latency of a multiply-add. */
enum { TOGETHER = 4 };

static void dot_rows(float *y, const float *x, const float *matrix, int64_t stride, int64_t rows,
                     int64_t columns) {
    int64_t whole = columns / LANES * LANES;
    vec_part rest = vec_first(columns - whole);
    for (int64_t first = 0; first < rows; first += TOGETHER) {
        const float *row[TOGETHER];
        vec sums[TOGETHER];
        UNROLLED_FOR (i, TOGETHER) {
            row[i] = matrix + min_i64(first + i, rows - 1) * stride;
            sums[i] = whole < columns
                          ? vec_multiply(vec_load_part(x + whole, rest), vec_load_part(row[i] + whole, rest))
                          : vec_set(0);
        }
        for (int64_t at = 0; at < whole; at += LANES)
            UNROLLED_FOR (i, TOGETHER)
                sums[i] = vec_fma(vec_load(x + at), vec_load(row[i] + at), sums[i]);
        UNROLLED_FOR (i, TOGETHER)
            y[min_i64(first + i, rows - 1)] = vec_sum(sums[i]);
    }
}

/* A strip of whole vectors, or else of one that may be partial. */
ALWAYS_INLINE void weigh_strip(float *y, const float *x, const float *matrix, int64_t stride, int64_t rows,
                               int vectors, vec_part part) {
    vec sums[2 * TOGETHER];
    UNROLLED_FOR (v, vectors)
        sums[v] = vec_set(0);
    for (int64_t row = 0; row < rows; row++)
        UNROLLED_FOR (v, vectors)
            sums[v] = vec_fma(vec_set(x[row]),
                              vec_load_if(matrix + row * stride + v * LANES, vectors > 1, part), sums[v]);
    UNROLLED_FOR (v, vectors)
        vec_store_if(y + v * LANES, sums[v], vectors > 1, part);
}

static void weigh_rows(float *y, const float *x, const float *matrix, int64_t stride, int64_t rows,
                       int64_t columns) {
    int64_t at = 0;
    UNROLLED_FOR (halvings, 4) {
        int vectors = 2 * TOGETHER >> halvings;
        for (; columns - at > (vectors > 1 ? vectors * LANES - 1 : 0); at += vectors * LANES)
            weigh_strip(y + at, x, matrix + at, stride, rows, vectors,
                        vec_first(min_i64(LANES, columns - at)));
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

const struct attention_functions FOR_ISA(attention) = {
    .soften = soften,
    .scale_columns = scale_columns,
    .dot_rows = dot_rows,
    .weigh_rows = weigh_rows,
    .update_rows = update_rows,
};
