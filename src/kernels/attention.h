/* Attention, Y = softmax(scores) V, with no more of the scores in memory than fits the first-level cache. */
#ifndef KERNELS_ATTENTION_H
#define KERNELS_ATTENTION_H

#include "kernels/loop.h"

/* The buffers, and the operands of the loop. The last four may be NULL. */
enum attention_operand {
    ATTENTION_Y,
    ATTENTION_Q,
    ATTENTION_K,
    ATTENTION_V,
    ATTENTION_MASK,
    ATTENTION_LENGTHS, /* int64: the keys that are not padding, of which the queries are the last */
    ATTENTION_BLANKS,  /* not 0 where a product counts as 0, even if it is NaN; for float32 only */
    ATTENTION_SCORES,  /* an output */
    ATTENTION_OPERANDS
};

/* Which rows of probabilities become zeros, where Softmax would make them NaN. */
enum rescue { RESCUE_NONE, RESCUE_MASKED /* those whose scores are all -infinity */, RESCUE_ALL };

/* How far the scores have come when they are written out. */
enum score_stage { SCORES_PLAIN, SCORES_CAPPED, SCORES_MASKED, SCORES_NORMALIZED };

/* score = mask == marker ? fill : cap((q * query_scale) . k) * scale + mask, where `cap` is tanh or nothing.
 */
struct scoring {
    double query_scale, scale;
    float marker, fill;
    int32_t capped;
    int32_t rescue; /* enum rescue */
};

/* Query i sees the keys from i + offset - before to i + offset + after, and none from `end` on. To hide any,
 * the fill must be -infinity, and the marker not NaN. */
struct sight {
    int64_t offset, before, after, end;
};

/* Beyond any key, yet safe to add to a position. */
#define SIGHT_UNBOUNDED (INT64_MAX / 4)

/* A unit is a block of the queries of one head. Each operand is a matrix with any strides, but for the rows
 * of Y and of the scores, which are dense. K and V have a row for each key. */
struct attention_parameters {
    int64_t keys, depth, columns; /* the latter of V and Y */
    struct scoring scoring;
    struct sight sight;
    int32_t stage; /* enum score_stage; the first if there are no scores */
    int32_t fold;  /* rows for each query: heads that share K and V, and that no block parts */
    struct strides {
        int64_t row, column;
    } strides[ATTENTION_OPERANDS];
    struct loop loop; /* over the heads, and last the queries, cut into blocks */
};

/* For sizes that are not 0. A block must have at most attention_block queries. */
extern const struct kernel attention_float32;
int64_t attention_block(const struct isa *isa);
size_t attention_scratch(const struct isa *isa, const struct attention_parameters *p); /* for both kernels */

/* With plain loops, and a query to a block. */
extern const struct kernel attention_float64;

/* The sight of a block, whose queries it counts from 0. Returns false if the block's length is out of range.
 */
bool sight_of_block(const struct task *task, const struct cursor *at, struct sight *sight);

static inline int64_t sight_first(const struct sight *sight, int64_t query) {
    return max_i64(0, query + sight->offset - sight->before);
}

static inline int64_t sight_end(const struct sight *sight, int64_t query) {
    return min_i64(sight->end, query + sight->offset + sight->after + 1);
}

/* A softmax down each column of products, which come a few rows at a time. */
struct running_softmax {
    float *scores;     /* [rows, width]: products, which become unit * exp(score - largest), or 0 for NaN */
    const float *mask; /* laid out alike, or NULL */
    int64_t rows, width;
    float unit;  /* so small that the weights add up to at most 1, and a weighted sum cannot overflow */
    bool joined; /* the width is one vector, whose lanes belong to the same softmax */

    /* For each column. The first two start at -FLT_MAX and 0. The last is what earlier rows must be
     * multiplied by, now that `largest` has grown. */
    float *largest, *sums, *corrections;
};

/* Turns the pairs at the start of a row. A pair is neighbours if it is `interleaved`, and else `pairs` apart.
 */
struct rotation {
    void *y;
    const void *x;
    const float *cosines, *sines;
    int64_t size; /* of an element of x and y: float32, or float16 if the pairs fill whole vectors */
    int64_t pairs;
    bool interleaved;
};

/* A `width` is a number of floats that fills whole vectors. */
struct attention_functions {
    void (*soften)(const struct running_softmax *softmax, const struct scoring *scoring);
    void (*scale_columns)(float *matrix, const float *factors, int64_t rows, int64_t width);

    /* The strides are those of the four pointers. */
    void (*rotate)(const struct rotation *rotation, int64_t rows, const int64_t *strides);

    /* to[i][j] = decays[i] * from[i][j] + left[i] * right[j], for dense matrices that may be the same. */
    void (*update_rows)(float *to, const float *from, const float *decays, const float *left,
                        const float *right, int64_t rows, int64_t columns);
};

#endif
