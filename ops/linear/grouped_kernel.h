/* Products of rows with the matrices that indices choose for them. */
#ifndef OPS_LINEAR_GROUPED_KERNEL_H
#define OPS_LINEAR_GROUPED_KERNEL_H

#include "kernels/gemm.h"

/* The buffers, all dense. The indices are int64, and the bias may be NULL. */
enum { GROUPED_Y, GROUPED_X, GROUPED_WEIGHTS, GROUPED_INDICES, GROUPED_BIAS };

/* The rows of one group that are gathered for a product. */
enum { GROUPED_ROWS = 2 * GEMM_ROW_MULTIPLE };

struct grouped_parameters {
    int64_t rows, choices; /* the latter of each row */
    int64_t groups, depth, columns;
    int64_t panels, matrix_floats; /* of one group's packed weights */
};

/* A unit is a panel of a group, so that each weight is read once for many rows. The scratch holds
 * GROUPED_ROWS rows of X and as many of Y. */
extern const struct kernel grouped_matmul;

/* With plain weights. A unit is a row of Y. */
extern const struct kernel grouped_matmul_float64;

#endif
