/* Rotates pairs of elements. */
#ifndef OPS_ATTENTION_ROTARY_KERNEL_H
#define OPS_ATTENTION_ROTARY_KERNEL_H

#include "kernels/loop.h"

/* A head is a dense row, and a unit is a tile of the last axis of the loop. Buffers, and operands of the
 * loop: y, x, cosines, sines. */
struct rotary_parameters {
    int64_t size, pairs;  /* what follows the pairs is copied */
    int32_t interleaved;  /* a pair is neighbours, and not `pairs` apart */
    int32_t element_size; /* as in struct rotation */
    struct loop loop;
};

extern const struct kernel rotate_pairs;

#endif
