/* What the operators that multiply quantized tensors share. */
#ifndef OPS_QUANTIZE_PRODUCT_H
#define OPS_QUANTIZE_PRODUCT_H

#include "ops/quantize/layer.h"

/* These give the sums (x - x.zero) (w - w.zero) for what the integer kernels do not take: float8, batches
 * that broadcast, a zero point for each row, empty weights, and more than three spatial axes. The sums are
 * int32, or float32 where that is exact or the factors are float8. */
struct view lower_any_matmul_sums(struct lowering *lower, struct byte_operand x, struct byte_operand w);
orun_status lower_any_conv_sums(struct lowering *lower, struct byte_operand x, struct byte_operand w,
                                const struct window *window, struct view *sums);

/* The rest of a layer as steps of its own. Each parameter of w and each bias that is a list is followed by
 * `trailing` axes of the sums. */
struct view lower_from_sums(struct lowering *lower, struct view sums, const struct byte_layer *layer,
                            int trailing);

#endif
