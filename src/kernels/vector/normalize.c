/* Normalizes lines of float32. The same code walks along one dense row, whose lanes it then combines, and
 * down several columns at once, with a line in each lane. */
#include "kernels/normalize.h"

#include "kernels/simd/math.h"

#include <math.h>

/* A run of vectors. A row has whole ones and then perhaps a partial one; those of columns are all partial. */
struct walk {
    bool is_row; /* a constant, which specializes the code */
    float *y;
    const float *x;
    int64_t end, stride; /* of the vectors, a row's partial one aside */
    bool has_tail;
    vec_part part;
    vec_mask in_part;
};

/* Runs a statement for each vector, at offset `at`. */
#define EACH_VECTOR(walk, statement)                                           \
    do {                                                                       \
        int64_t at = 0;                                                        \
        for (bool whole = (walk).is_row; at < (walk).end; at += (walk).stride) \
            statement;                                                         \
        if ((walk).has_tail) {                                                 \
            bool whole = false;                                                \
            statement;                                                         \
        }                                                                      \
    } while (0)

#define LOAD(from) vec_load_if((from) + at, whole, walk.part)
#define STORE(value) vec_store_if(walk.y + at, value, whole, walk.part)

ALWAYS_INLINE vec find_largest(struct walk walk) {
    vec even = vec_set(-INFINITY), odd = even;
    int64_t at = 0;
    for (bool whole = walk.is_row; at < walk.end; at += walk.stride) {
        vec next = vec_max(LOAD(walk.x), even);
        even = odd;
        odd = next;
    }
    vec largest = vec_max(even, odd);
    if (walk.has_tail)
        largest = vec_select(walk.in_part, vec_max(vec_load_part(walk.x + at, walk.part), largest), largest);
    return walk.is_row ? vec_set(vec_largest(largest)) : largest;
}

enum term { TERM_PLAIN, TERM_ABSOLUTE, TERM_EXPONENTIAL };

struct sums {
    vec terms, squares;
};

ALWAYS_INLINE void add_term(struct sums *sums, struct walk walk, enum term kind, vec center, int64_t at,
                            bool whole) {
    vec term = vec_subtract(LOAD(walk.x), center);
    if (kind == TERM_ABSOLUTE)
        term = vec_abs(term);
    if (kind == TERM_EXPONENTIAL) {
        term = vec_exp_bounded(term);
        STORE(term);
    }
    if (walk.is_row && !whole)
        term = vec_select(walk.in_part, term, vec_set(0));
    *sums = (struct sums){vec_add(sums->terms, term), vec_fma(term, term, sums->squares)};
}

/* Sums a function of x - center, and its square. Exponentials are also left in y. */
ALWAYS_INLINE struct sums sum_terms(struct walk walk, enum term kind, vec center) {
    /* Sums of blocks keep the rounding of a long line small. */
    int64_t block = walk.stride * 64 + (walk.end >> 10), at = 0;
    struct sums total = {vec_set(0), vec_set(0)};
    while (at < walk.end) {
        struct sums even = {vec_set(0), vec_set(0)}, odd = even;
        int64_t end = min_i64(at + block, walk.end);
        for (; kind != TERM_EXPONENTIAL && at + walk.stride < end; at += 2 * walk.stride) {
            add_term(&even, walk, kind, center, at, walk.is_row);
            add_term(&odd, walk, kind, center, at + walk.stride, walk.is_row);
        }
        for (; at < end; at += walk.stride)
            add_term(&even, walk, kind, center, at, walk.is_row);
        total.terms = vec_add(total.terms, vec_add(even.terms, odd.terms));
        total.squares = vec_add(total.squares, vec_add(even.squares, odd.squares));
    }
    if (walk.has_tail)
        add_term(&total, walk, kind, center, at, false);
    return walk.is_row ? (struct sums){vec_set(vec_sum(total.terms)), vec_set(vec_sum(total.squares))}
                       : total;
}

ALWAYS_INLINE void softmax(struct walk walk, bool logarithm) {
    vec largest = find_largest(walk), sum = sum_terms(walk, TERM_EXPONENTIAL, largest).terms;
    if (logarithm) {
        vec log_sum = vec_log(sum);
        EACH_VECTOR(walk, STORE(vec_subtract(vec_subtract(LOAD(walk.x), largest), log_sum)));
    } else {
        vec inverse = vec_divide(vec_set(1), sum);
        EACH_VECTOR(walk, STORE(vec_multiply(LOAD(walk.y), inverse)));
    }
}

ALWAYS_INLINE void divide_by_norm(struct walk walk, bool squares) {
    struct sums sums = sum_terms(walk, TERM_ABSOLUTE, vec_set(0));
    vec norm = squares ? vec_sqrt(sums.squares) : sums.terms;
    norm = vec_select(vec_equal(norm, vec_set(0)), vec_set(INFINITY), norm);
    EACH_VECTOR(walk, STORE(vec_divide(LOAD(walk.x), norm)));
}

ALWAYS_INLINE void store_statistic(struct walk walk, float *statistics, int64_t index, vec value) {
    if (statistics)
        vec_store_part(statistics + index, value, walk.is_row ? vec_first(1) : walk.part);
}

ALWAYS_INLINE void standardize(struct walk walk, const struct task *task, int64_t index) {
    const struct normalize_parameters *parameters = task->parameters;
    const float *scale = task->buffers[NORMALIZE_SCALE], *bias = task->buffers[NORMALIZE_BIAS];
    bool centered = parameters->kind == NORMALIZE_STANDARD;
    vec zero = vec_set(0), share = vec_set(1 / (float)parameters->length);
    vec mean = centered ? vec_multiply(sum_terms(walk, TERM_PLAIN, zero).terms, share) : zero;

    /* What rounding took from the mean matters where the spread is small beside it. */
    struct sums deviations = sum_terms(walk, TERM_PLAIN, mean);
    vec residue = centered ? vec_multiply(deviations.terms, share) : zero;
    vec variance =
        vec_max(zero, vec_subtract(vec_multiply(deviations.squares, share), vec_multiply(residue, residue)));
    vec deviation = vec_sqrt(vec_add(variance, vec_set(parameters->epsilon)));
    vec inverse = vec_divide(vec_set(1), vec_add(deviation, vec_set(parameters->margin)));
    vec shift = vec_subtract(zero, vec_multiply(residue, inverse));

#define STANDARD vec_fma(vec_subtract(LOAD(walk.x), mean), inverse, shift)
    if (walk.is_row && bias)
        EACH_VECTOR(walk, STORE(vec_fma(STANDARD, LOAD(scale), LOAD(bias))));
    else if (walk.is_row && scale)
        EACH_VECTOR(walk, STORE(vec_multiply(STANDARD, LOAD(scale))));
    else
        EACH_VECTOR(walk, STORE(STANDARD));
#undef STANDARD
    store_statistic(walk, task->buffers[NORMALIZE_MEAN], index, mean);
    store_statistic(walk, task->buffers[NORMALIZE_VARIANCE], index, variance);
    store_statistic(walk, task->buffers[NORMALIZE_INVERSE], index, inverse);
}

/* `first` is the offset of the walk in x and y, and `index` that of its statistics. */
ALWAYS_INLINE void normalize(struct walk walk, const struct task *task, int64_t first, int64_t index) {
    int32_t kind = ((const struct normalize_parameters *)task->parameters)->kind;
    walk.y = (float *)task->buffers[NORMALIZE_Y] + first;
    walk.x = (const float *)task->buffers[NORMALIZE_X] + first;
    if (kind == NORMALIZE_SOFTMAX || kind == NORMALIZE_LOG_SOFTMAX)
        softmax(walk, kind == NORMALIZE_LOG_SOFTMAX);
    else if (kind == NORMALIZE_L1 || kind == NORMALIZE_L2)
        divide_by_norm(walk, kind == NORMALIZE_L2);
    else
        standardize(walk, task, index);
}

static void rows(const struct task *task) {
    int64_t length = ((const struct normalize_parameters *)task->parameters)->length, rest = length % LANES;
    float ones[LANES];
    vec_store(ones, vec_set(1));
    struct walk walk = {.is_row = true,
                        .end = length - rest,
                        .stride = LANES,
                        .has_tail = rest > 0,
                        .part = vec_first(rest),
                        .in_part = vec_less(vec_set(0), vec_load_part(ones, vec_first(rest)))};
    for (int64_t row = task->begin; row < task->end; row++)
        normalize(walk, task, row * length, row);
}

static void columns(const struct task *task, int64_t outer, int64_t column, int64_t count) {
    const struct normalize_parameters *parameters = task->parameters;
    struct walk walk = {.end = parameters->length * parameters->inner, .stride = parameters->inner};
    for (; count > 0; count -= LANES, column += LANES) {
        walk.part = vec_first(min_i64(count, LANES));
        normalize(walk, task, outer * walk.end + column, outer * parameters->inner + column);
    }
}

const struct normalize_functions FOR_ISA(normalize) = {rows, columns};
