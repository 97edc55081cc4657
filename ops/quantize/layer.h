/* Convolutions and matrix products of bytes, as steps of the integer kernels. */
#ifndef OPS_QUANTIZE_LAYER_H
#define OPS_QUANTIZE_LAYER_H

#include "ops/window/window.h"

/* real = (bytes - zero) * scale. `scale` and `zero` may be NULL. */
struct byte_operand {
    const struct view *bytes, *scale, *zero;
};

/* y = activation((x w + sum_bias) * x.scale * w.scale + bias + residual), and then quantized if `type` is a
 * byte. The parameters of x and y are single, and the biases and those of w are single or one for each
 * column.
 */
struct byte_layer {
    struct byte_operand x, w, y; /* y has no bytes */
    bool packed;                 /* `w.bytes` has its shape, but holds what pack_byte_weights made */
    const struct view *sum_bias, *bias;
    const struct view *residual;  /* only for float32; it broadcasts with the product */
    struct activation activation; /* for bytes, only a clamp or a leaky ReLU with a slope in [0, 1] */
    orun_type type;               /* a byte, float32, or int32 for the bare sums */
    int64_t batch;                /* for lower_byte_batch to set: its matrices are the groups of one layer */
};

/* Weights are [columns, depth] for a matrix product. For a convolution they have up to three more axes, and
 * are packed to suit the attributes of the lowering's node. They are not empty. */
struct view pack_byte_weights(struct lowering *lower, const struct view *w);

/* For x as [rows..., depth], and a product of the shape [rows..., columns]. */
orun_status lower_byte_matmul(struct lowering *lower, struct byte_layer layer, struct view *y);

/* For x as [batch..., rows, depth] and w as [batch..., depth, columns], with one batch, single parameters and
 * no bias. The product is [batch, rows, columns]. */
orun_status lower_byte_batch(struct lowering *lower, struct byte_layer layer, struct view *y);

orun_status lower_byte_conv(struct lowering *lower, struct byte_layer layer, const struct window *window,
                            struct view *y);

/* The same numbers with 128 added or taken away, in the other type of byte. */
struct view lower_change_sign(struct lowering *lower, const struct view *bytes);

#endif
