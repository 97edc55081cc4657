/* Scatters by the indices of selection_kernel.h. */
#ifndef OPS_INDEX_SCATTER_KERNEL_H
#define OPS_INDEX_SCATTER_KERNEL_H

#include "ops/index/selection_kernel.h"

/* What a mean keeps for each element of the data. It starts as zeros. */
struct mean_tally {
    int64_t updates;
    union {
        double sum;        /* of the element and its updates */
        int64_t remainder; /* of that sum, over their number */
    };
};

/* Each takes struct move_parameters, with int64 indices and a loop that is not tiled, and a mean takes its
 * tallies as a fourth buffer. A unit is some lines, and has all the updates of its places, so they arrive in
 * order. */
extern const struct kernel scatter_replace;
extern const struct kernel scatter_add_float32, scatter_multiply_float32, scatter_max_float32,
    scatter_min_float32;
extern const struct kernel scatter_add_float64, scatter_multiply_float64, scatter_max_float64,
    scatter_min_float64;
extern const struct kernel scatter_add_uint64, scatter_multiply_uint64, scatter_max_uint64,
    scatter_min_uint64;
extern const struct kernel scatter_add_uint32, scatter_multiply_uint32, scatter_max_int32, scatter_min_int32;
extern const struct kernel scatter_max_int64, scatter_min_int64;
extern const struct kernel scatter_add_complex64, scatter_multiply_complex64;
extern const struct kernel scatter_add_complex128, scatter_multiply_complex128;
extern const struct kernel scatter_mean_float64, scatter_mean_int64, scatter_mean_uint64;

#endif
