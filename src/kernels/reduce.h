/* The one kernel of all reductions. A step folds one axis; lower/reduce.c builds the rest from such steps. */
#ifndef KERNELS_REDUCE_H
#define KERNELS_REDUCE_H

#include "kernels/loop.h"

/* The last three are guided: each result has a number, its guide, that its elements are held against. */
enum fold {
    FOLD_SUM,
    FOLD_SUM_ABS,
    FOLD_SUM_SQUARE,
    FOLD_PRODUCT,
    FOLD_MAX, /* NaN wins, here and in the next */
    FOLD_MIN,
    FOLD_SUM_EXP, /* of each element less the guide, for which an infinity counts as the largest number */
    FOLD_FIRST,   /* the first position of an element that equals the guide or is NaN */
    FOLD_LAST,
    FOLD_COUNT
};

/* What is done to each result at the end. */
enum finish { FINISH_NONE, FINISH_DIVIDE, FINISH_ROOT, FINISH_LOG };

/* Elements of shape [items, length, width], of which the middle axis is folded. The last is dense. */
struct slab {
    int64_t items, length, width;
    int64_t item_stride, stride;
};

/* The results and the guides are dense, of shape [items, width]. */
typedef void fold_function(void *results, const void *x, const void *guides, const struct slab *slab);

/* The loops of one compute type. An instruction set's own `reduce` has those of float32. */
struct reduce_functions {
    fold_function *folds[FOLD_COUNT];
    void (*finish)(enum finish finish, void *results, int64_t count, int64_t divisor);

    /* Makes each sum of exponentials its logarithm plus its guide. Returns whether all the sums were far from
     * overflow and underflow. */
    bool (*undo_exp)(void *sums, const void *guides, int64_t count);
};

/* Integers have no exponentials, roots or logarithms. */
struct reduce_wide_functions {
    const struct reduce_functions *float64, *int64, *uint64;
};

/* Bytes are a compute type of FOLD_MAX and FOLD_MIN alone. */
void fold_bytes(enum fold fold, bool is_signed, uint8_t *results, const uint8_t *x, struct slab slab);

/* The loop is over the results. Its last axis is the slab's width and the one before it the items, or with
 * `rows` the width is 1 and the last axis is the items. Those are tiled, and a unit is a tile. Buffers: the
 * results, the input. */
struct reduce_parameters {
    uint8_t stored, computed; /* orun_type */
    uint8_t stored_size, computed_size;
    uint8_t fold, guide; /* enum fold; the second gives the guides, if the first needs any */
    uint8_t finish;
    uint8_t rows;
    int64_t length, stride; /* of the folded axis */
    int64_t divisor;
    /* Offsets in the scratch, which starts with a tile of results. The last two are for an input that is
     * strided or of another type, and `staging` is 0 if it is neither. */
    int64_t guides, staging, spare;
    struct loop loop;
};

extern const struct kernel reduce_axis;

#endif
