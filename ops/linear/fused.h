/* What the fused forms of Conv, Gemm and MatMul share: an activation named by attributes, and a residual. */
#ifndef OPS_LINEAR_FUSED_H
#define OPS_LINEAR_FUSED_H

#include "lower/matmul.h"

/* Reads `activation`, with `activation_params` or else `activation_alpha` and `activation_beta`. */
orun_status read_activation(const struct rule *rule, struct activation *activation);

/* The fact that a rule should state the bare product of: the output's own, or `spare` if there is a residual,
 * which may broadcast the product to a larger shape. Call infer_fused with it afterwards. */
struct fact *fused_product(struct rule *rule, int residual_input, struct fact *spare);
orun_status infer_fused(struct rule *rule, int residual_input, struct fact *product);

/* The same, for a rule that reads the activation itself. */
orun_status infer_residual(struct rule *rule, int residual_input, struct fact *product);

#endif
