/* The steps that the quantization operators are made of. */
#ifndef OPS_QUANTIZE_QUANTIZE_H
#define OPS_QUANTIZE_QUANTIZE_H

#include "kernels/resample.h"
#include "lower/lower.h"

/* real = (quantized - zero) * scale. Both broadcast to the tensor, and `zero` may be NULL. */
struct quantization {
    const struct view *scale, *zero;
};

/* Divides in the type `precision`, rounds ties to even, and saturates. `flags` are those of convert.h. */
struct view lower_quantize(struct lowering *lower, orun_type type, const struct view *x,
                           struct quantization quantization, orun_type precision, unsigned flags);

/* Writes `y` as `x` quantized or dequantized, if one is float32 and the other bytes, and the layouts suit the
 * fastest loops. Otherwise it adds no step and returns false. */
bool lower_runs(struct lowering *lower, const struct view *y, const struct view *x,
                struct quantization quantization);

/* To uint8, with the scale and the zero point that suit the range of `x`. */
struct view lower_dynamic_quantize(struct lowering *lower, const struct view *x, struct view *scale,
                                   struct view *zero);

/* x - zero in float32, which is exact for integers of up to 16 bits. With no `zero` it is `x`, in any type.
 */
struct view lower_center(struct lowering *lower, const struct view *x, const struct view *zero);

struct view lower_dequantize(struct lowering *lower, orun_type type, const struct view *x,
                             struct quantization quantization);

/* Of an operator that rewrites make from bytes to unsigned bytes. It holds these four numbers. */
#define RECODING_ATTRIBUTE "codes:floats!"
enum { CODE_X_SCALE, CODE_X_ZERO, CODE_Y_SCALE, CODE_Y_ZERO };

/* Reads that attribute, and makes `x` unsigned. */
struct recoding lower_recoding(struct lowering *lower, struct view *x);

/* A scale or a zero point for one axis of a tensor, with `trailing` axes of size 1 after its own. One with a
 * single element is a scalar. */
struct view along_axis(struct view parameter, int trailing);

/* The same for an input. It returns `view`, or NULL if the node leaves the input out. */
const struct view *lower_axis_parameter(const struct lowering *lower, int input, int trailing,
                                        struct view *view);

/* A scale or a zero point has one element, or else is a list as long as an axis of `x`. */
orun_status rule_axis_parameter(struct rule *rule, struct fact *parameter, struct fact *x, int64_t axis);

/* Whether some dimension is a number other than 1. */
bool surely_not_single(const struct fact *fact);

#endif
