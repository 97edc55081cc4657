/* What the rewrites of quantized graphs share: reading QuantizeLinear and DequantizeLinear, and integer
 * layers.
 */
#ifndef OPTIMIZE_QUANTIZED_H
#define OPTIMIZE_QUANTIZED_H

#include "optimize/rewrite.h"

/* How bytes stand for float32 numbers: real = (byte - center) * step. */
struct byte_code {
    struct value *bytes, *scale, *zero; /* `zero` may be NULL */
    double step, center;
};

/* Whether a node is such a conversion, with one constant scale that is positive, and one constant zero point.
 * `node` may be NULL. */
bool quantizes_to_bytes(const struct node *node, struct byte_code *code);
bool dequantizes_bytes(const struct node *node, struct byte_code *code);

/* Whether a list has one element, or one for each index of an axis of `w`. `list` may be NULL. */
bool fits_axis(const struct value *list, const struct value *w, int axis);

/* Whether a node dequantizes a weight with constants: one for all of it, or one for each index of `axis`. */
bool dequantizes_along(const struct node *node, int axis);

/* Whether it is a MatMul, or a Gemm that scales nothing and does not transpose its left factor. */
bool is_plain_product(const struct node *node);

/* The zero point, as a new weight if it was left out. */
struct value *code_zero(struct rewriter *rewriter, const struct byte_code *code);

/* The inputs of QuantizedConv and QuantizedMatMul, which begin as those of QLinearConv. */
enum integer_input {
    INTEGER_LAYER_X,
    INTEGER_LAYER_X_SCALE,
    INTEGER_LAYER_X_ZERO,
    INTEGER_LAYER_W,
    INTEGER_LAYER_W_SCALE,
    INTEGER_LAYER_W_ZERO,
    INTEGER_LAYER_Y_SCALE,
    INTEGER_LAYER_Y_ZERO,
    INTEGER_LAYER_SUM_BIAS,
    INTEGER_LAYER_BIAS,
    INTEGER_LAYER_RESIDUAL,
    INTEGER_LAYER_INPUTS
};

/* The integer layer that makes a float32 value, if nothing else reads that; else NULL. */
const struct node *integer_layer_of(const struct rewriter *rewriter, const struct value *value);

/* Whether such a layer could give bytes instead. `layer` may be NULL. */
bool can_requantize(const struct node *layer);

/* Whether a value, broadcast against a layer's result, has one number for each channel or one for all. */
bool lies_along_channels(const struct value *value, const struct value *result, bool convolution);

#endif
