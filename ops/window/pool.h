/* What the pools share. */
#ifndef OPS_WINDOW_POOL_H
#define OPS_WINDOW_POOL_H

#include "ops/window/pool_kernel.h"
#include "ops/window/window.h"

#define POOL(shape_rule, lowering) \
    .inputs = "T", .infer = (shape_rule), .lower = (lowering), .flops = count_pool_flops
#define POOL_ATTRIBUTES WINDOW_ATTRIBUTES "ceil_mode:int kernel_shape:ints! "

orun_status read_pool(struct rule *rule, struct window *window);
orun_status infer_pool(struct rule *rule);
double count_pool_flops(const struct rule *rule);

bool pool_suits_vectors(const struct lowering *lower, const struct window *window);

/* Of the parameters, it needs only the first two. `last` says that the result is the node's. */
struct view lower_vector_pool(struct lowering *lower, struct view x, struct window window,
                              struct window_parameters p, bool last);

/* For any node, by a kernel of pool_kernel.h. It sets the indices, if they are wanted. */
struct view lower_plain_pool(struct lowering *lower, const struct window *window, const struct kernel *kernel,
                             double power);

#endif
