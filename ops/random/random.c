/* Seeds a node's random stream, and adds the step that draws from it. */
#include "ops/random/random.h"

#include "lower/draft.h"

#include <string.h>

/* Sends seeds that are close to places in the stream that are far apart. */
static uint64_t scatter(uint64_t seed) {
    return random_bits(&seed);
}

static uint64_t first_counter(const struct node *node, uint64_t session_seed) {
    const struct attribute *seed = attribute_find(node, "seed");
    if (!seed) /* a value's id, unlike a node's position, is the same with rewrites and without */
        return scatter(scatter(session_seed) + node->outputs[0]->id);
    if (seed->type == ATTRIBUTE_INT)
        return scatter((uint64_t)seed->ints[0]);
    uint32_t bits;
    memcpy(&bits, seed->floats, sizeof bits);
    return scatter(bits);
}

orun_status lower_draw(struct lowering *lower, struct draw draw) {
    enum { FLOPS_PER_DRAW = 100 };
    struct draft *draft = lower->draft;
    struct buffer state = {.storage = STORAGE_STATE, .data = &draft->streams[lower->node->position]};
    struct view stream = draft_buffer(draft, state, ORUN_UINT64, &(orun_shape){0}), x, ratio;
    bool draws_classes = draw.kernel == &draw_multinomial;
    struct view y =
        lower_new(lower, draws_classes ? ORUN_INT64 : lower_type(lower, 0), lower_shape(lower, 0));
    if (draw.x) {
        x = lower_dense(lower, draw.x, draws_classes ? ORUN_FLOAT64 : draw.x->type);
        draw.parameters.x_type = x.type;
    }
    if (draw.ratio)
        ratio = lower_dense(lower, draw.ratio, ORUN_FLOAT64);
    draw.parameters.start = first_counter(lower->node, draft->seed);
    draw.parameters.count = view_count(&y);
    draw.parameters.y_type = y.type;
    draw.parameters.x_size = draw.x ? (int32_t)orun_type_size(x.type) : 0;
    draw.parameters.y_size = (int32_t)orun_type_size(y.type);
    lower_step(lower, &(struct step_request){
                          draw.kernel, PARAMETERS(draw.parameters),
                          .buffers = {&y, &stream, draw.x ? &x : NULL, draw.ratio ? &ratio : NULL, draw.mask},
                          .units = 1, .scratch_bytes = (size_t)draw.parameters.classes * sizeof(double),
                          .flops = FLOPS_PER_DRAW * (double)view_count(&y)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}
