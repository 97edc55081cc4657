/* Picks the log-probability of each sample's label, and weighs it. */
#ifndef OPS_NORMALIZE_LOSS_KERNEL_H
#define OPS_NORMALIZE_LOSS_KERNEL_H

#include "kernels/kernel.h"

enum loss_reduction { LOSS_MEAN, LOSS_SUM, LOSS_NONE };

/* There is one unit. Buffers: the loss, in float64; the log-probabilities, [batch, classes, positions] with
 * any strides; the labels, [batch, positions] in int64; the weights of the classes in float64, or NULL. */
struct loss_parameters {
    int64_t batch, classes, positions;
    int64_t strides[3];
    int64_t ignored; /* a label, if `ignores` */
    uint8_t ignores, wide;
    uint8_t reduction; /* enum loss_reduction */
};

extern const struct kernel likelihood_loss;

#endif
