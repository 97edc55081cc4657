/* Attention in float32.
 *
 * A block is computed transposed, with a query in each lane: scores' = K Q' and Y' = V' P'. That makes K and
 * V the left factors, which the matrix product reads in place, and only the block's own Q and Y are
 * transposed. Nor does the softmax ever combine lanes. Queries too few to fill a vector go one by one
 * instead. */
#include "kernels/attention.h"

#include "kernels/chain.h"
#include "kernels/clamp_size.h"
#include "kernels/copy.h"
#include "kernels/unpacked.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    TILE_KEYS = 128,
    BLOCK_VECTORS =
        3, /* the product's tiles are then eight rows high, which divides the usual sizes of heads */
    MOST_QUERIES = BLOCK_VECTORS * MAX_LANES
};

int64_t attention_block(const struct isa *isa) {
    return min_i64(isa->gemm->panel, (int64_t)BLOCK_VECTORS * isa->lanes);
}

struct block {
    const struct isa *isa;
    const struct attention_parameters *p;
    float *matrices[ATTENTION_OPERANDS]; /* but for the lengths */
    int64_t queries, last;               /* the rows, and the query in the last of them */
    struct sight sight;
    float unit; /* of the weights */

    /* The scratch. All but the taps are `width` floats to a row. */
    float *q, *y, *scores, *mask;
    int64_t *depth_taps, *key_taps; /* the offsets of the columns of K, and of the rows of V */
};

/* Probabilities are shown from one tile of all the keys, which needs no correcting. */
static int64_t tile_keys(const struct attention_parameters *p) {
    return p->stage == SCORES_NORMALIZED ? p->keys : TILE_KEYS;
}

/* A tile of a block, or all the scores of a lone query. */
static int64_t score_floats(const struct isa *isa, const struct attention_parameters *p) {
    return max_i64(tile_keys(p) * attention_block(isa), divide_up(p->keys, MAX_LANES) * MAX_LANES);
}

size_t attention_scratch(const struct isa *isa, const struct attention_parameters *p) {
    int64_t floats = (p->depth + p->columns) * attention_block(isa) + 2 * score_floats(isa, p);
    return clamp_size(floats * sizeof(float) + (p->depth + tile_keys(p)) * sizeof(int64_t));
}

static struct block open_scratch(const struct task *task) {
    const struct attention_parameters *p = task->parameters;
    struct block block = {task->isa, p, .unit = ldexpf(0.5F, -ilogb((double)p->keys)), .q = task->scratch};
    block.y = block.q + p->depth * attention_block(task->isa);
    block.scores = block.y + p->columns * attention_block(task->isa);
    block.mask = block.scores + score_floats(task->isa, p);
    block.depth_taps = (int64_t *)(block.mask + score_floats(task->isa, p));
    block.key_taps = block.depth_taps + p->depth;
    for (int64_t i = 0; i < p->depth; i++)
        block.depth_taps[i] = i * p->strides[ATTENTION_K].column;
    for (int64_t i = 0; i < min_i64(tile_keys(p), p->keys); i++)
        block.key_taps[i] = i * p->strides[ATTENTION_V].row;
    return block;
}

static float *element(const struct block *block, enum attention_operand operand, int64_t row,
                      int64_t column) {
    struct strides strides = block->p->strides[operand];
    return block->matrices[operand] + row * strides.row + column * strides.column;
}

static void apply(const struct block *block, enum vector_op op, float *x, int64_t count, float alpha) {
    struct row_input row = {x, 1};
    block->isa->chain->rows[op](x, row, row, count, alpha, 0);
}

/* Copies a rectangle of an operand, transposed, into rows of `width` floats. Lanes to spare become zeros. */
static void load_transposed(const struct block *block, float *to, int64_t width,
                            enum attention_operand operand, int64_t first_column, int64_t columns) {
    struct strides from = block->p->strides[operand];
    if (block->queries < width)
        memset(to, 0, (size_t)(columns * width) * sizeof *to);
    copy_plane(block->isa, to, element(block, operand, 0, first_column),
               &(struct plane){columns, block->queries, width, 1, from.column, from.row}, sizeof *to);
}

/* What the weighted sum of values is multiplied by, given the sum of the weights. */
static float normalizer(const struct scoring *scoring, float sum) {
    bool rescued = scoring->rescue == RESCUE_ALL ? !(sum > 0) : scoring->rescue == RESCUE_MASKED && sum == 0;
    return rescued ? 0 : 1 / sum;
}

/* The mask of the keys from `first` on, with the marker where they are out of sight. NULL if there is none.
 */
static const float *load_mask(const struct block *block, int64_t first, int64_t keys, int64_t width) {
    const struct sight *sight = &block->sight;
    bool masked = block->matrices[ATTENTION_MASK] != NULL;
    if (masked)
        load_transposed(block, block->mask, width, ATTENTION_MASK, first, keys);
    if (sight_first(sight, block->last) <= first && first + keys <= sight_end(sight, 0))
        return masked ? block->mask : NULL;
    if (!masked)
        memset(block->mask, 0, (size_t)(keys * width) * sizeof *block->mask);
    float marker = block->p->scoring.marker, *row = block->mask;
    for (int64_t position = first - sight->offset; keys--; position++, row += width) {
        int64_t early = max_i64(0, min_i64(position - sight->after, width)) * block->p->fold;
        int64_t late = max_i64(0, min_i64(position + sight->before + 1, width)) * block->p->fold;
        for (int64_t lane = 0; lane < min_i64(early, width); lane++)
            row[lane] = marker;
        for (int64_t lane = late; lane < width; lane++)
            row[lane] = marker;
    }
    return block->mask;
}

/* Zeroes the products where the blanks, which lie in the place of the mask, say so. */
static void blank_out(const struct block *block, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &block->scores[i], sizeof bits);
        bits &= block->mask[i] == 0 ? UINT32_MAX : 0; /* with no branch to mispredict */
        memcpy(&block->scores[i], &bits, sizeof bits);
    }
}

/* Has a product read the rows of its left factor an element at a time, at the given offsets. */
static void read_through_taps(struct product *product, const int64_t *taps) {
    product->taps = taps;
    product->tap_count = product->run;
    product->run = 1;
}

static bool shows(const struct block *block, enum score_stage last_stage) {
    return block->matrices[ATTENTION_SCORES] && block->p->stage <= (int32_t)last_stage;
}

static void show_products(const struct block *block, int64_t first, int64_t keys, int64_t width) {
    copy_plane(block->isa, element(block, ATTENTION_SCORES, 0, first), block->scores,
               &(struct plane){block->queries, keys, block->p->strides[ATTENTION_SCORES].row, 1, 1, width},
               sizeof *block->scores);
}

/* Fills in the capped products with the keys from `first` on. If scores are wanted, they start as these. */
static void multiply_tile(const struct block *block, int64_t first, int64_t keys, int64_t width) {
    const struct attention_parameters *p = block->p;
    struct product scores = gemm_plain(block->scores, width, element(block, ATTENTION_K, first, 0),
                                       p->strides[ATTENTION_K].row, block->q, keys, width, p->depth);
    if (p->strides[ATTENTION_K].column != 1)
        read_through_taps(&scores, block->depth_taps);
    block->isa->gemm->multiply(&scores);
    if (shows(block, SCORES_PLAIN))
        show_products(block, first, keys, width);
    if (p->scoring.capped)
        apply(block, VECTOR_TANH, block->scores, keys * width, 0);
    if (shows(block, SCORES_MASKED) && p->stage != SCORES_PLAIN)
        show_products(block, first, keys, width);
}

/* Scores from before the mask are wanted even for the keys that are out of sight. */
static void multiply_unseen(const struct block *block, int64_t first, int64_t end, int64_t width) {
    for (; shows(block, SCORES_CAPPED) && first < end; first += TILE_KEYS)
        multiply_tile(block, first, min_i64(TILE_KEYS, end - first), width);
}

/* Adds the keys from `first` on to the block's Y, of which `resumed` says whether it holds any yet. */
static void attend_to_tile(const struct block *block, struct running_softmax *softmax, int64_t first,
                           bool resumed) {
    const struct attention_parameters *p = block->p;
    int64_t keys = softmax->rows, width = softmax->width;
    multiply_tile(block, first, keys, width);
    if (block->matrices[ATTENTION_BLANKS]) {
        load_transposed(block, block->mask, width, ATTENTION_BLANKS, first, keys);
        blank_out(block, keys * width);
    }
    softmax->mask = load_mask(block, first, keys, width);
    block->isa->attention->soften(softmax, &p->scoring);
    struct product values =
        gemm_plain(block->y, width, element(block, ATTENTION_V, first, 0), p->strides[ATTENTION_V].column,
                   block->scores, p->columns, width, keys);
    read_through_taps(&values, block->key_taps);
    if (resumed) {
        block->isa->attention->scale_columns(block->y, softmax->corrections, p->columns, width);
        values.residual = block->y;
        values.residual_stride = width;
    }
    block->isa->gemm->multiply(&values);
}

static void attend_in_lanes(const struct block *block) {
    const struct attention_parameters *p = block->p;
    int64_t width = whole_vectors(block->isa, block->queries);
    int64_t begin = sight_first(&block->sight, 0), end = sight_end(&block->sight, block->last);
    float largest[MOST_QUERIES], sums[MOST_QUERIES] = {0}, factors[MOST_QUERIES];
    for (int64_t i = 0; i < width; i++)
        largest[i] = -FLT_MAX;
    load_transposed(block, block->q, width, ATTENTION_Q, 0, p->depth);
    if (p->scoring.query_scale != 1)
        apply(block, VECTOR_AFFINE, block->q, p->depth * width, (float)p->scoring.query_scale);
    multiply_unseen(block, 0, min_i64(begin, p->keys), width);
    multiply_unseen(block, max_i64(begin, end), p->keys, width);
    if (begin >= end)
        memset(block->y, 0, (size_t)(p->columns * width) * sizeof *block->y);
    struct running_softmax softmax = {block->scores, NULL,    0,    width,  block->unit,
                                      false,         largest, sums, factors};
    for (int64_t first = begin; first < end; first += tile_keys(p)) {
        softmax.rows = min_i64(tile_keys(p), end - first);
        attend_to_tile(block, &softmax, first, first > begin);
    }
    for (int64_t i = 0; i < width; i++)
        factors[i] = normalizer(&p->scoring, sums[i]);
    if (p->stage == SCORES_NORMALIZED && begin < end) {
        block->isa->attention->scale_columns(block->scores, factors, end - begin, width);
        show_products(block, begin, end - begin, width);
    }
    block->isa->attention->scale_columns(block->y, factors, p->columns, width);
    copy_plane(block->isa, block->matrices[ATTENTION_Y], block->y,
               &(struct plane){block->queries, p->columns, p->strides[ATTENTION_Y].row, 1, 1, width},
               sizeof *block->y);
}

static void load_row(const struct block *block, float *to, enum attention_operand operand, int64_t row,
                     int64_t first_column, int64_t columns) {
    copy_plane(block->isa, to, element(block, operand, row, first_column),
               &(struct plane){1, columns, 0, 1, 0, block->p->strides[operand].column}, sizeof *to);
}

/* Fills in the products of a lone query with some keys, whose rows are dense. */
static void multiply_alone(const struct block *block, int64_t query, int64_t first, int64_t keys,
                           bool capped) {
    const struct attention_parameters *p = block->p;
    load_row(block, block->q, ATTENTION_Q, query, 0, p->depth);
    apply(block, VECTOR_AFFINE, block->q, p->depth, (float)p->scoring.query_scale);
    block->isa->unpacked->dot_rows[FACTOR_FLOAT32](block->scores, block->q,
                                                   element(block, ATTENTION_K, first, 0),
                                                   p->strides[ATTENTION_K].row, keys, p->depth);
    if (capped)
        apply(block, VECTOR_TANH, block->scores, keys, 0);
}

static void load_mask_alone(const struct block *block, int64_t query, int64_t first, int64_t keys) {
    if (block->matrices[ATTENTION_MASK])
        load_row(block, block->mask, ATTENTION_MASK, query, first, keys);
    else
        memset(block->mask, 0, (size_t)keys * sizeof *block->mask);
}

/* Turns the products into weights, and returns their sum. */
static float soften_alone(const struct block *block, int64_t query, int64_t first, int64_t keys) {
    int64_t lanes = block->isa->lanes, padded = whole_vectors(block->isa, keys);
    if (block->matrices[ATTENTION_BLANKS]) {
        load_row(block, block->mask, ATTENTION_BLANKS, query, first, keys);
        blank_out(block, keys);
    }
    load_mask_alone(block, query, first, keys);
    for (int64_t i = keys; i < padded; i++) {
        block->scores[i] = 0;
        block->mask[i] = -INFINITY;
    }
    float largest[MAX_LANES], sums[MAX_LANES] = {0}, corrections[MAX_LANES];
    for (int64_t i = 0; i < lanes; i++)
        largest[i] = -FLT_MAX;
    block->isa->attention->soften(&(struct running_softmax){block->scores, block->mask, padded / lanes, lanes,
                                                            block->unit, true, largest, sums, corrections},
                                  &block->p->scoring);
    return sums[0];
}

/* For K and V with dense rows. */
static void attend_alone(const struct block *block, int64_t query) {
    const struct attention_parameters *p = block->p;
    int64_t first = sight_first(&block->sight, query), keys = sight_end(&block->sight, query) - first;
    float *y = element(block, ATTENTION_Y, query, 0);
    if (keys <= 0) {
        memset(y, 0, (size_t)p->columns * sizeof *y);
        return;
    }
    multiply_alone(block, query, first, keys, p->scoring.capped);
    float sum = soften_alone(block, query, first, keys);
    block->isa->unpacked->weigh_rows[FACTOR_FLOAT32](y, block->scores, element(block, ATTENTION_V, first, 0),
                                                     p->strides[ATTENTION_V].row, keys, p->columns);
    apply(block, VECTOR_AFFINE, y, p->columns, normalizer(&p->scoring, sum));
}

/* Finishes a row of scores. That of a lone query is worked out afresh, since it is seldom wanted. */
static void show_scores(const struct block *block, int64_t query, bool alone) {
    const struct attention_parameters *p = block->p;
    const struct scoring scoring = p->scoring;
    float *shown = element(block, ATTENTION_SCORES, query, 0), scale = (float)scoring.scale;
    bool masked = p->stage >= SCORES_MASKED;
    int64_t first = masked ? min_i64(sight_first(&block->sight, query), p->keys) : 0;
    int64_t keys = max_i64(0, (masked ? sight_end(&block->sight, query) : p->keys) - first);
    float hidden = p->stage == SCORES_MASKED ? scoring.fill : 0;
    for (int64_t i = 0; i < first; i++)
        shown[i] = hidden;
    for (int64_t i = first + keys; i < p->keys; i++)
        shown[i] = hidden;
    if (!keys || (!alone && p->stage == SCORES_NORMALIZED))
        return;
    if (alone)
        multiply_alone(block, query, first, keys, scoring.capped && p->stage != SCORES_PLAIN);
    if (p->stage == SCORES_NORMALIZED)
        scale = normalizer(&scoring, soften_alone(block, query, first, keys));
    struct row_input row = {alone ? block->scores : shown + first, 1};
    if (alone || scale != 1)
        block->isa->chain->rows[VECTOR_AFFINE](shown + first, row, row, keys, scale, 0);
    if (p->stage != SCORES_MASKED)
        return;
    load_mask_alone(block, query, first, keys);
    for (int64_t i = 0; i < keys; i++)
        shown[first + i] =
            block->mask[i] == scoring.marker ? scoring.fill : shown[first + i] + block->mask[i];
}

bool sight_of_block(const struct task *task, const struct cursor *at, struct sight *sight) {
    const struct attention_parameters *p = task->parameters;
    const int64_t *lengths = task->buffers[ATTENTION_LENGTHS];
    *sight = p->sight;
    sight->offset += at->index[p->loop.rank - 1] / p->fold;
    if (!lengths)
        return true;
    int64_t length = lengths[at->offsets[ATTENTION_LENGTHS]];
    if (length < 0 || length > p->keys)
        return false;
    sight->offset += length - p->loop.axes[p->loop.rank - 1].size / p->fold;
    sight->end = min_i64(sight->end, length);
    return true;
}

KERNEL(attention_float32) {
    enum { LANES_PER_QUERY = 4 }; /* what a lone query costs */
    const struct attention_parameters *p = task->parameters;
    bool dense = p->strides[ATTENTION_K].column == 1 && p->strides[ATTENTION_V].column == 1;
    struct block block = open_scratch(task);
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        if (!sight_of_block(task, &at, &block.sight))
            return FAULT_RANGE;
        for (int i = 0; i < ATTENTION_OPERANDS; i++)
            block.matrices[i] = task->buffers[i] ? (float *)task->buffers[i] + at.offsets[i] : NULL;
        block.queries = cursor_extent(&at, &p->loop, p->loop.rank - 1);
        block.last = (block.queries - 1) / p->fold;
        bool alone = dense && p->fold == 1 && block.queries * LANES_PER_QUERY <= task->isa->lanes;
        if (alone)
            for (int64_t query = 0; query < block.queries; query++)
                attend_alone(&block, query);
        else
            attend_in_lanes(&block);
        for (int64_t query = 0; block.matrices[ATTENTION_SCORES] && query < block.queries; query++)
            show_scores(&block, query, alone);
    }
    return FAULT_NONE;
}
