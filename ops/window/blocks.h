/* Sums of overlapping blocks, for ConvTranspose and Col2Im. */
#ifndef OPS_WINDOW_BLOCKS_H
#define OPS_WINDOW_BLOCKS_H

#include "ops/window/window.h"

/* The views have one compute type, and in each the channels are neighbours. */
struct blocks {
    const struct window *window; /* as it would slide over the image, a step for each block */
    struct view image;           /* [batch, group, spatial..., channel] */
    struct view firsts;          /* the first tap of each block, as [batch, group, blocks..., channel] */
    int64_t tap_strides[MAX_SPATIAL];
    const struct view *weights; /* [kernel..., channel], or NULL */
    const struct view *bias;    /* [group * channel], or NULL */
    struct activation activation;
};

/* Fails if the views could not have the axes above. */
orun_status rule_blocks_fit(struct rule *rule, const struct window *window);

/* Sets the tap strides of a kernel that is row-major, with `stride` between neighbours. */
void blocks_lay_out_taps(struct blocks *blocks, int64_t stride);

void lower_blocks(struct lowering *lower, const struct blocks *blocks);

#endif
