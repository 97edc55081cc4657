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
            (statement);                                                       \
        if ((walk).has_tail) {                                                 \
            bool whole = false;                                                \
            (statement);                                                       \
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

enum term { TERM_PLAIN, TERM_ABSOLUTE, TERM_EXPONENTIAL, TERM_BELOW_PEAK };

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
    if (kind == TERM_BELOW_PEAK)
        term = vec_exp_bounded(term);
    if (walk.is_row && !whole)
        term = vec_select(walk.in_part, term, vec_set(0));
    if (kind == TERM_BELOW_PEAK) {
        vec peaks = vec_floor(term);
        *sums = (struct sums){vec_add(sums->terms, vec_subtract(term, peaks)), vec_add(sums->squares, peaks)};
        return;
    }
    *sums = (struct sums){vec_add(sums->terms, term), vec_fma(term, term, sums->squares)};
}

/* Sums a function of x - center, and its square. TERM_EXPONENTIAL also leaves its terms in y. TERM_BELOW_PEAK
 * sums the exponentials that are not 1, and counts the others in `squares`. */
ALWAYS_INLINE struct sums sum_terms(struct walk walk, enum term kind, vec center) {
    /* Sums of blocks keep the rounding of a long line small. */
    int64_t block = walk.stride * 64 + (walk.end >> 10), at = 0;
    struct sums total = {vec_set(0), vec_set(0)};
    while (at < walk.end) {
        struct sums even = {vec_set(0), vec_set(0)}, odd = even;
        int64_t end = min_i64(at + block, walk.end);
        for (; kind < TERM_EXPONENTIAL && at + walk.stride < end; at += 2 * walk.stride) {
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

/* Each stage of a line waits for the one before. So short rows go through the stages a batch at a time, which
 * lets the processor overlap them. */
enum { BATCH = 8, BATCH_ELEMENTS = 2048 };

struct batch {
    struct walk first;
    int64_t count, length; /* of the walks, which follow one another */
    int64_t index;         /* of the first one's statistics */
};

ALWAYS_INLINE struct walk walk_of(struct batch batch, int64_t line) {
    batch.first.y += line * batch.length;
    batch.first.x += line * batch.length;
    return batch.first;
}

/* The peak's 1 stays out of the sum, where it would swamp the rest and make a small log-probability 0. */
ALWAYS_INLINE vec log_sum_exp(struct walk walk, vec peak) {
    struct sums sums = sum_terms(walk, TERM_BELOW_PEAK, peak);
    vec one = vec_set(1), rest = vec_add(sums.terms, vec_subtract(sums.squares, one));
    vec sum = vec_add(one, rest), lost = vec_subtract(rest, vec_subtract(sum, one));
    return vec_add(vec_log(sum), vec_divide(lost, sum));
}

ALWAYS_INLINE void softmax(struct batch batch, bool logarithm) {
    vec largest[BATCH], factors[BATCH];
    for (int64_t line = 0; line < batch.count; line++)
        largest[line] = find_largest(walk_of(batch, line));
    for (int64_t line = 0; line < batch.count; line++) {
        struct walk walk = walk_of(batch, line);
        factors[line] = logarithm
                            ? log_sum_exp(walk, largest[line])
                            : vec_divide(vec_set(1), sum_terms(walk, TERM_EXPONENTIAL, largest[line]).terms);
    }
    for (int64_t line = 0; line < batch.count; line++) {
        struct walk walk = walk_of(batch, line);
        vec peak = largest[line], factor = factors[line];
        if (logarithm)
            EACH_VECTOR(walk, STORE(vec_subtract(vec_subtract(LOAD(walk.x), peak), factor)));
        else
            EACH_VECTOR(walk, STORE(vec_multiply(LOAD(walk.y), factor)));
    }
}

ALWAYS_INLINE void divide_by_norm(struct walk walk, bool squares) {
    struct sums sums = sum_terms(walk, TERM_ABSOLUTE, vec_set(0));
    vec norm = squares ? vec_sqrt(sums.squares) : sums.terms;
    norm = vec_select(vec_equal(norm, vec_set(0)), vec_set(INFINITY), norm);
    EACH_VECTOR(walk, STORE(vec_divide(LOAD(walk.x), norm)));
}

struct moments {
    vec mean, variance;
    vec residue; /* what rounding took from the mean, which matters where the spread is small beside it */
    vec inverse;
};

ALWAYS_INLINE void find_moments(struct batch batch, const struct normalize_parameters *parameters,
                                struct moments *moments) {
    bool centered = parameters->kind == NORMALIZE_STANDARD;
    vec zero = vec_set(0), length = vec_set((float)parameters->length),
        share = vec_divide(vec_set(1), length);
    for (int64_t line = 0; line < batch.count; line++)
        moments[line].mean =
            centered ? vec_divide(sum_terms(walk_of(batch, line), TERM_PLAIN, zero).terms, length) : zero;
    for (int64_t line = 0; line < batch.count; line++) {
        struct sums sums = sum_terms(walk_of(batch, line), TERM_PLAIN, moments[line].mean);
        vec residue = moments[line].residue = centered ? vec_multiply(sums.terms, share) : zero;
        moments[line].variance =
            vec_max(zero, vec_subtract(vec_multiply(sums.squares, share), vec_multiply(residue, residue)));
    }
    for (int64_t line = 0; line < batch.count; line++) {
        vec deviation = vec_sqrt(vec_add(moments[line].variance, vec_set(parameters->epsilon)));
        moments[line].inverse = vec_divide(vec_set(1), vec_add(deviation, vec_set(parameters->margin)));
    }
}

ALWAYS_INLINE void store_statistic(struct walk walk, float *statistics, int64_t index, vec value) {
    if (statistics)
        vec_store_part(statistics + index, value, walk.is_row ? vec_first(1) : walk.part);
}

/* A number for each line, or `otherwise` if there are none. */
ALWAYS_INLINE vec load_for_lines(struct walk walk, const float *numbers, int64_t index, float otherwise) {
    return !numbers      ? vec_set(otherwise)
           : walk.is_row ? vec_set(numbers[index])
                         : vec_load_part(numbers + index, walk.part);
}

ALWAYS_INLINE vec standard(vec x, struct moments moments) {
    return vec_multiply(vec_subtract(vec_subtract(x, moments.mean), moments.residue), moments.inverse);
}

ALWAYS_INLINE void standardize(struct batch batch, const struct task *task) {
    const float *scale = task->buffers[NORMALIZE_SCALE], *bias = task->buffers[NORMALIZE_BIAS];
    const struct normalize_parameters *parameters = task->parameters;
    bool scales_elements = batch.first.is_row && scale && !parameters->scales_lines;
    struct moments all[BATCH];
    find_moments(batch, parameters, all);
    for (int64_t line = 0; line < batch.count; line++) {
        struct walk walk = walk_of(batch, line);
        struct moments moments = all[line];
        if (scales_elements && bias) {
            EACH_VECTOR(walk, STORE(vec_fma(standard(LOAD(walk.x), moments), LOAD(scale), LOAD(bias))));
        } else if (scales_elements) {
            EACH_VECTOR(walk, STORE(vec_multiply(standard(LOAD(walk.x), moments), LOAD(scale))));
        } else {
            vec factor = load_for_lines(walk, scale, batch.index + line, 1);
            vec offset = load_for_lines(walk, bias, batch.index + line, -0.0F);
            EACH_VECTOR(walk, STORE(vec_fma(standard(LOAD(walk.x), moments), factor, offset)));
        }
        store_statistic(walk, task->buffers[NORMALIZE_MEAN], batch.index + line, moments.mean);
        store_statistic(walk, task->buffers[NORMALIZE_VARIANCE], batch.index + line, moments.variance);
        store_statistic(walk, task->buffers[NORMALIZE_INVERSE], batch.index + line, moments.inverse);
    }
}

/* `offset` is that of the batch in x and y. */
ALWAYS_INLINE void normalize(struct batch batch, const struct task *task, int64_t offset) {
    int32_t kind = ((const struct normalize_parameters *)task->parameters)->kind;
    batch.first.y = (float *)task->buffers[NORMALIZE_Y] + offset;
    batch.first.x = (const float *)task->buffers[NORMALIZE_X] + offset;
    if (kind == NORMALIZE_SOFTMAX || kind == NORMALIZE_LOG_SOFTMAX)
        softmax(batch, kind == NORMALIZE_LOG_SOFTMAX);
    else if (kind == NORMALIZE_STANDARD || kind == NORMALIZE_RMS)
        standardize(batch, task);
    else
        for (int64_t line = 0; line < batch.count; line++)
            divide_by_norm(walk_of(batch, line), kind == NORMALIZE_L2);
}

static void rows(const struct task *task) {
    int64_t length = ((const struct normalize_parameters *)task->parameters)->length, rest = length % LANES;
    int64_t most = min_i64(BATCH, 1 + BATCH_ELEMENTS / (length + 1));
    float ones[LANES];
    vec_store(ones, vec_set(1));
    struct walk walk = {.is_row = true,
                        .end = length - rest,
                        .stride = LANES,
                        .has_tail = rest > 0,
                        .part = vec_first(rest),
                        .in_part = vec_less(vec_set(0), vec_load_part(ones, vec_first(rest)))};
    for (int64_t row = task->begin; row < task->end; row += most)
        normalize((struct batch){walk, min_i64(most, task->end - row), length, row}, task, row * length);
}

static void columns(const struct task *task, int64_t outer, int64_t column, int64_t count) {
    const struct normalize_parameters *parameters = task->parameters;
    struct walk walk = {.end = parameters->length * parameters->inner, .stride = parameters->inner};
    for (; count > 0; count -= LANES, column += LANES) {
        walk.part = vec_first(min_i64(count, LANES));
        normalize((struct batch){walk, 1, 0, outer * parameters->inner + column}, task,
                  outer * walk.end + column);
    }
}

const struct normalize_functions FOR_ISA(normalize) = {rows, columns};
