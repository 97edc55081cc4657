/* What the files of ConvTranspose share. */
#ifndef OPS_WINDOW_CONV_TRANSPOSE_H
#define OPS_WINDOW_CONV_TRANSPOSE_H

#include "ops/window/conv.h"

enum { X, W, BIAS, RESIDUAL };

/* The shape rule. The window is that of the convolution which this undoes: it slides over Y, and its outputs
 * are the pixels of X. Y may go on past the last tap. */
orun_status read_conv_transpose(struct rule *rule, struct window *window);

orun_status prepare_conv_transpose(struct preparation *preparation);
orun_status lower_conv_transpose(struct lowering *lower);

#endif
