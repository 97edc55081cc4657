/* The geometry that convolutions and pools share: kernel_shape, strides, dilations, pads and auto_pad. */
#ifndef OPS_WINDOW_WINDOW_H
#define OPS_WINDOW_WINDOW_H

#include "kernels/window.h"
#include "lower/lower.h"

#define WINDOW_ATTRIBUTES "auto_pad:string dilations:ints pads:ints strides:ints "

enum { MAX_SPATIAL = MAX_RANK - 2 };

enum auto_pad { PAD_NOTSET, PAD_VALID, PAD_SAME_UPPER, PAD_SAME_LOWER };

/* The sizes are dimensions as in dim.h, and so is the padding under SAME_*. In `lower` all are numbers. */
struct window {
    int rank; /* of the spatial axes; -1 if it is not known, and then nothing else is set */
    enum auto_pad auto_pad;
    struct window_axis axes[MAX_SPATIAL];
};

/* A list with `per_axis` entries for each spatial axis, so that its length gives the rank. NULL if absent. */
orun_status window_read_list(struct rule *rule, const char *name, int per_axis, int64_t least, struct fact *x,
                             const int64_t **list);

/* Reads the attributes, and the sizes of `x` and of the weights `w`, which may be NULL. It states that these
 * and `y` have one rank. The output sizes, and the padding under SAME_*, are left to work out. */
orun_status window_read(struct rule *rule, struct fact *x, struct fact *w, struct fact *y,
                        struct window *window);

/* Slides a window that has been read over `x`: it states the batch and the spatial sizes of `y`. */
orun_status window_slide(struct rule *rule, struct fact *x, struct fact *y, struct window *window,
                         bool round_up);

/* Both of those. */
orun_status window_infer(struct rule *rule, struct fact *x, struct fact *w, struct fact *y,
                         struct window *window);

/* From the first tap to the last. */
int64_t window_extent(struct symbols *symbols, const struct window_axis *axis);

/* From the first tap of one window to the last of the `count` that start there. */
int64_t window_span(struct symbols *symbols, const struct window_axis *axis, int64_t count);

/* Divides padding between the ends of an axis, as SAME_UPPER or SAME_LOWER does. */
void window_split_padding(struct symbols *symbols, struct window_axis *axis, int64_t total,
                          enum auto_pad mode);

/* The window as the fast kernels see it, without the axes that do nothing. A lone axis is placed at `lone`.
 * Returns false if more than three are left. */
bool window_in_three_axes(const struct window *window, struct window_axis axes[WINDOW_AXES], int lone);

/* [batch, channels, outputs...] */
orun_shape window_output_shape(const struct window *window, int64_t batch, int64_t channels);

/* Images are [batch, channels, spatial...]. The fast kernels take float32 ones whose pixels each have their
 * channels together, and are evenly spaced. This gives the spacing in floats, or 0 for any other view. */
int64_t pixel_stride(const struct view *image);

/* The same for an image of any type, in its elements. */
int64_t pixel_spacing(const struct view *image);

/* The image itself if those kernels can read it, and otherwise a copy. */
struct view lower_pixels(struct lowering *lower, const struct view *image);

/* An image for those kernels to write: `wanted` if that is one, and otherwise new. It may be NULL. */
struct view lower_new_pixels(struct lowering *lower, const struct view *wanted, const orun_shape *shape);

/* A depthwise convolution or a pool into `y`, which is from lower_new_pixels and may have a multiple of the
 * channels. The window fits in three axes, and the input is not empty. The parameters' sizes are filled in.
 */
void lower_window(struct lowering *lower, const struct view *y, const struct view *x,
                  const struct window *window, struct window_parameters parameters,
                  const struct view *weights, const struct view *bias);

/* Whether a node's first output is one of its graph's, which callers take in planes. */
bool ends_graph(const struct node *node);

/* Whether lower_planar_window is faster than lower_window and its changes of layout. Planes are `welcome`
 * as a result if the caller wants them, or if they are cheaper to change than the input. */
bool window_suits_planes(const struct isa *isa, const struct view *x, const struct window *window,
                         enum window_op op, bool welcome);

struct planar_request {
    enum window_op op;
    bool count_padding;
    int64_t channels;                  /* of the result, which are a multiple of the input's */
    const struct view *weights, *bias; /* float32, with their channels together */
    int64_t weight_step;               /* from one tap to the next */
    struct activation activation;
};

/* As lower_window, with a row-major result. */
struct view lower_planar_window(struct lowering *lower, const struct view *x, const struct window *window,
                                struct planar_request request);

#endif
