/* The loops that turn scores into labels and probabilities. */
#ifndef OPS_ML_SCORES_KERNEL_H
#define OPS_ML_SCORES_KERNEL_H

#include "kernels/kernel.h"

/* Picks the label of each row's first highest score. A unit is a row. Buffers: the chosen labels, all labels,
 * the scores, and NULL or a single score for each row, from which its two are filled in first. */
struct classify_parameters {
    int64_t classes;
    int32_t label_size;
    float total; /* of those two */
};

extern const struct kernel classify;

/* Maps of float64. The last hides scores of zero from a softmax. */
extern const struct kernel map_logistic, map_probit, map_mask_zero;

#endif
