/* Extends a tensor past its ends, for Pad, CenterCropPad and Tile. */
#ifndef OPS_MOVEMENT_PADDING_H
#define OPS_MOVEMENT_PADDING_H

#include "ops/movement/copier.h"

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

/* What is added at the back of an axis follows from the shape of the result. A negative amount crops, and
 * cropping comes first. */
struct padding {
    enum pad_mode mode;
    int64_t front[MAX_RANK];
    struct view fill; /* one element, for PAD_CONSTANT */
};

/* Fills `y`. Only PAD_CONSTANT can do so if nothing is left of `x`. */
void pad_into(const struct copier *copier, const struct view *y, const struct view *x,
              const struct padding *padding);

/* Makes the first output: a view if nothing is added, and otherwise a copy that is laid out as `x` is. */
void lower_padded(struct lowering *lower, const struct view *x, const struct padding *padding);

#endif
