/* Keeps slices whose positions are found only in a run. */
#include "ops/search/slices.h"

#include "lower/view.h"
#include "ops/index/selection_kernel.h"

orun_status rule_slices(struct rule *rule, struct slices *slices) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    bool flat = !attribute_find(rule->node, "axis");
    *slices = (struct slices){0, 1, DIM_DYN, 1};
    rule->why_dyn = "it depends on the data";
    TRY(flat ? rule_rank(rule, y, 1) : rule_ranks(rule, x, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int rank = x->shape.rank, axis;
    if (flat) {
        slices->count = dim_product(rule->symbols, &x->shape, 0, rank);
        return ORUN_OK;
    }
    TRY(rule_axis(rule, attribute_int(rule->node, "axis", 0), rank, &axis));
    *slices = (struct slices){axis, dim_product(rule->symbols, &x->shape, 0, axis), x->shape.dims[axis],
                              dim_product(rule->symbols, &x->shape, axis + 1, rank)};
    TRY(rule_same_dims(rule, x, 0, y, 0, axis));
    return rule_same_dims(rule, x, axis + 1, y, axis + 1, rank - axis - 1);
}

orun_status keep_slices(struct host *host, const struct slices *slices, const int64_t *positions,
                        int64_t kept) {
    const orun_value *x = host_input(host, 0);
    orun_shape shape = host->rule->outputs[0]->shape;
    shape.dims[slices->axis] = kept;
    void *y;
    TRY(host_tensor(host, 0, x->type, &shape, &y));
    if (!shape_count(&shape))
        return ORUN_OK;
    int64_t inner = slices->inner;
    orun_shape nest = {3, {slices->outer, kept, inner}};
    const struct view to = {.shape = nest, .strides = {kept * inner, inner, 1}};
    const struct view from = {.shape = nest, .strides = {slices->count * inner, 0, 1}};
    const struct view indices = {.shape = nest, .strides = {0, 1, 0}};
    struct move_parameters parameters = {.size = (int32_t)orun_type_size(x->type),
                                         .index_size = sizeof *positions,
                                         .axis = {.size = slices->count, .stride = inner}};
    loop_over_tiles(&parameters.loop, (const struct view *[]){&to, &from, &indices}, 3, GATHER_TILE);
    index_gather.run(&(struct task){&parameters, (void *[]){y, (void *)x->data, (void *)positions},
                                    .end = loop_turns(&parameters.loop), .isa = host->isa});
    return ORUN_OK;
}
