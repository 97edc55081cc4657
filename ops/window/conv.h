/* Convolution, for Conv and for the operators that are built on it. */
#ifndef OPS_WINDOW_CONV_H
#define OPS_WINDOW_CONV_H

#include "kernels/band.h"
#include "lower/matmul.h"
#include "ops/window/window.h"

#define CONV_ATTRIBUTES WINDOW_ATTRIBUTES "group:int kernel_shape:ints "

orun_status read_groups(struct rule *rule, const char *attribute, int64_t *groups);

/* Fails if the channels of one side, "input" or "output", do not divide into the groups. */
orun_status rule_in_groups(struct rule *rule, int64_t channels, const char *side, int64_t groups);

/* Of applying one of the filters in `w` for each element of the image. */
double filter_flops(const struct fact *image, const struct fact *w);

/* These two are for an operator whose weights are its input 1. */
double count_conv_flops(const struct rule *rule);
orun_status prepare_conv_weights(struct preparation *preparation, weight_packer *packer);

/* The shape rule. `bias` may be NULL. */
orun_status infer_conv(struct rule *rule, struct fact *x, struct fact *w, struct fact *bias, struct fact *y,
                       struct window *window);

struct conv {
    struct window window;
    int64_t groups;
    const struct view *x;
    const struct view *w;     /* [outputs, inputs of a group, kernel...] */
    bool packed;              /* `w` has that shape, but holds what conv_pack made */
    struct epilogue epilogue; /* the bias is [outputs] */
    const struct view *into;  /* where the result would best go, or NULL */
    bool unruly;              /* a weight may be infinite or NaN, so a tap over the padding matters */
    bool planar;              /* the result is wanted in planes, rather than channels-last */
    bool approximate; /* it may round a few times more coarsely than a plain sum, as Winograd's method does */
};

/* Whether weights can be packed: the fast kernels are for float32 and narrower, in up to three dimensions. */
bool conv_can_pack(orun_type type, const orun_shape *w, int64_t groups);
struct view conv_pack(struct lowering *lower, const struct view *w, int64_t groups);

/* For any real type. The result has its compute type, and is channels-last where the kernels are fast. */
orun_status lower_conv(struct lowering *lower, const struct conv *conv, struct view *y);

/* Whether the padded image, which the kernels copy, is far larger than the image and all the taps together.
 */
bool window_is_sparse(const struct window *window);

/* For such a window: copies out what it reads, and changes it to suit the copy. The padding holds `zero`,
 * which has one element, or 0 for NULL. */
struct view gather_windows(struct lowering *lower, struct view x, struct window *window,
                           const struct view *zero);

/* The rest is for lower_conv. The weights are packed, the bias is dense float32, and the residual and `y` are
 * images of one shape that have a pixel_stride. */

/* For a convolution that is neither pointwise nor depthwise. */
orun_status lower_dense_conv(struct lowering *lower, const struct conv *conv, const struct view *y);

/* For a kernel and a stride of 1, with no padding or residual. The weights need not be packed. */
struct view lower_planar_product(struct lowering *lower, const struct conv *conv);

/* Does nothing and returns false, unless Winograd's method applies and is faster. */
bool lower_winograd(struct lowering *lower, const struct conv *conv, const struct view *y);

/* Decides whether bands are copied, as they must be if `copied`, and returns the channels-last shape of what
 * the product then reads. */
orun_shape choose_band_source(struct bands *bands, bool copied);

#endif
