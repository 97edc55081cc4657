/* Describes overlapping blocks to the kernel that adds them up. */
#include "ops/window/blocks.h"

#include "kernels/overlap.h"

orun_status rule_blocks_fit(struct rule *rule, const struct window *window) {
    enum { MOST_AXES = MAX_RANK - 3 };
    return window->rank > MOST_AXES
               ? RULE_UNSUPPORTED(rule, "there may be at most %d spatial axes", MOST_AXES)
               : ORUN_OK;
}

void blocks_lay_out_taps(struct blocks *blocks, int64_t stride) {
    for (int i = blocks->window->rank - 1; i >= 0; i--) {
        blocks->tap_strides[i] = stride;
        stride *= blocks->window->axes[i].kernel;
    }
}

void lower_blocks(struct lowering *lower, const struct blocks *blocks) {
    enum { STRETCH = 4096, FEWEST_BLOCKS = 16, TAP_FLOPS = 4 }; /* a stretch stays in the first-level cache */
    const struct view *image = &blocks->image, *firsts = &blocks->firsts;
    int rank = blocks->window->rank;
    int64_t channels = image->shape.dims[2 + rank];
    struct overlap_parameters p = {image->type, rank, channels, blocks->activation,
                                   .loop = {2 + rank, 4, {{0}}}};
    double flops = TAP_FLOPS * (double)view_count(firsts);
    for (int i = 0; i < rank; i++) {
        p.axes[i] =
            (struct overlap_axis){blocks->window->axes[i], firsts->strides[2 + i], blocks->tap_strides[i],
                                  blocks->weights ? blocks->weights->strides[i] : 0};
        flops *= (double)p.axes[i].window.kernel;
    }
    for (int axis = 0; axis < 2 + rank; axis++)
        p.loop.axes[axis] = (struct loop_axis){
            image->shape.dims[axis],
            1,
            {image->strides[axis], axis < 2 ? firsts->strides[axis] : 0, 0, axis == 1 ? channels : 0}};
    p.loop.axes[1 + rank].step = max_i64(STRETCH / channels, FEWEST_BLOCKS * p.axes[rank - 1].window.stride);
    if (rank > 1)
        p.loop.axes[rank].step = max_i64(1, STRETCH / channels / image->shape.dims[1 + rank]);
    lower_step(lower, &(struct step_request){&overlap_add, PARAMETERS(p),
                                             .buffers = {image, firsts, blocks->weights, blocks->bias},
                                             .units = loop_turns(&p.loop), .flops = flops});
}
