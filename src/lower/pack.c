/* Packs weights: once if they are constant, and in each run if they are not, by the same steps. */
#include "lower/draft.h"

bool prepare_can_pack(const struct preparation *preparation, int input) {
    const struct value *weight = node_input(preparation->node, input);
    return weight && value_is_weight(weight) && fact_count(&weight->fact) > 0;
}

static orun_status pack_into(struct value *packed, const struct preparation *preparation,
                             const struct fact *weight, weight_packer *pack, struct pool *pool) {
    struct draft draft = {.pool = pool, .isa = preparation->isa};
    struct lowering lower = draft_lowering(&draft, preparation->node);
    struct buffer source = {.storage = STORAGE_WEIGHT, .data = weight->data};
    struct view view = draft_buffer(&draft, source, weight->type, &weight->shape);
    view = pack(&lower, &view);
    packed->blob = blob_create(&pool->allocator, (size_t)view_count(&view) * orun_type_size(view.type));
    if (!packed->blob)
        return FAIL_MEMORY(preparation->error);
    packed->packed = true;
    packed->fact = (struct fact){.type = weight->type, .shape = weight->shape, .data = packed->blob->data};
    draft_export(&draft, lower.node, &view,
                 (struct buffer){.storage = STORAGE_WEIGHT, .data = packed->fact.data});
    TRY(draft_finish(&draft, true, preparation->error));
    return draft_run(&draft, preparation->error);
}

orun_status prepare_pack(struct preparation *preparation, int input, weight_packer *pack) {
    struct value *weight = preparation->node->inputs[input];
    struct value *packed = value_create(weight->graph, weight->name);
    if (!packed)
        return FAIL_MEMORY(preparation->error);
    struct pool pool = {.allocator = preparation->pool->allocator};
    orun_status status = pack_into(packed, preparation, &weight->fact, pack, &pool);
    pool_release(&pool);
    TRY(status);
    node_set_input(preparation->node, input, packed);
    if (!weight->use_count)
        value_release_data(weight);
    return ORUN_OK;
}

struct view lower_packed(struct lowering *lower, int input, weight_packer *pack) {
    return lower->node->inputs[input]->packed ? *lower->inputs[input] : pack(lower, lower->inputs[input]);
}
