/* An activation on its own, named as in the fused operators. Rewrites make it, whatever the model's opset. */
#include "ops/linear/fused.h"

static orun_status lower(struct lowering *lower) {
    struct epilogue epilogue = {0};
    TRY(read_activation(lower->rule, &epilogue.activation));
    struct view y = lower_epilogue(lower, lower_input(lower, 0), &epilogue);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_activation = {
    .domain = INTERNAL_DOMAIN,
    .name = "Activation",
    .since = 1,
    .inputs = "f",
    .outputs = "f",
    .attributes = "activation:string! activation_params:floats",
    .infer = infer_same_shape,
    .lower = lower,
};
