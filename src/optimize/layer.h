/* Layers: the convolutions and matrix products into which other nodes are folded. */
#ifndef OPTIMIZE_LAYER_H
#define OPTIMIZE_LAYER_H

#include "optimize/rewrite.h"

enum { LAYER_X, LAYER_WEIGHTS, LAYER_BIAS, LAYER_RESIDUAL };

struct layer {
    const struct node *node;
    bool convolution, transposed;
    int channel_axis; /* of the result, counted from the end */
    int64_t channels;
};

/* Whether a value is the float32 result of a layer that has no activation yet, and has no other reader. */
bool layer_find(const struct rewriter *rewriter, const struct value *value, struct layer *layer);

/* The fused form of the layer, to change and then add. */
struct new_node layer_copy(const struct layer *layer);

/* Whether a value is a finite weight that, broadcast against the layer's result, has one number for each
 * channel or one for all. */
bool is_per_channel(const struct layer *layer, const struct value *value);

/* A broadcast residual would gain nothing. Where that only shows in a run, the layer still gets it right. */
bool may_have_one_shape(const struct fact *a, const struct fact *b);

#endif
