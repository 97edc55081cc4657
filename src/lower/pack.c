/* Packs weights: once if they are constant, and in each run if they are not, by the same steps. */
#include "lower/draft.h"

#include <string.h>

bool prepare_can_pack(const struct preparation *preparation, int input) {
    const struct value *weight = node_input(preparation->node, input);
    return weight && value_is_weight(weight) && fact_count(&weight->fact) > 0;
}

/* Runs a packer. Its result goes in a new blob, which the caller owns even on failure. */
static orun_status pack_into(struct blob **blob, orun_value *packed, const struct preparation *preparation,
                             const orun_value *weight, weight_packer *pack) {
    struct pool pool = {.allocator = preparation->pool->allocator};
    struct draft draft = {.pool = &pool, .isa = preparation->isa};
    struct lowering lower = draft_lowering(&draft, preparation->node);
    struct view view = lower_held(&lower, weight);
    view = pack(&lower, &view);
    *packed = (orun_value){.type = view.type, .shape = view.shape};
    *blob = blob_create(&pool.allocator, tensor_bytes(packed));
    draft.exhausted |= !*blob;
    packed->data = *blob ? (*blob)->data : NULL;
    draft_export(&draft, lower.node, &view, (struct buffer){.storage = STORAGE_WEIGHT, .data = packed->data});
    orun_status status = draft_finish(&draft, true, preparation->error);
    if (status == ORUN_OK)
        status = draft_run(&draft, preparation->error);
    pool_release(&pool);
    return status;
}

orun_status prepare_pack(struct preparation *preparation, int input, weight_packer *pack) {
    struct value *weight = preparation->node->inputs[input];
    struct value *packed = value_create(weight->graph, weight->name);
    if (!packed)
        return FAIL_MEMORY(preparation->error);
    orun_value source = fact_tensor(&weight->fact), result;
    TRY(pack_into(&packed->blob, &result, preparation, &source, pack));
    packed->packed = true;
    packed->fact = (struct fact){.type = source.type, .shape = source.shape, .data = result.data};
    node_set_input(preparation->node, input, packed);
    if (!weight->use_count)
        value_release_data(weight);
    return ORUN_OK;
}

orun_status prepare_pack_tensor(struct preparation *preparation, const orun_value *tensor,
                                weight_packer *pack, orun_value *packed) {
    struct blob *blob;
    orun_status status = pack_into(&blob, packed, preparation, tensor, pack);
    size_t bytes = tensor_bytes(packed);
    char *room = status == ORUN_OK ? pool_allocate(preparation->pool, bytes + MEMORY_ALIGNMENT, 1) : NULL;
    if (room)
        packed->data = memcpy(room + (0 - (uintptr_t)room) % MEMORY_ALIGNMENT, packed->data, bytes);
    blob_release(blob);
    TRY(status);
    return room ? ORUN_OK : FAIL_MEMORY(preparation->error);
}

orun_status lower_prepared(struct lowering *lower, const void **prepared) {
    struct node node = *lower->node;
    if (!node.prepared)
        TRY(node.op->prepare(&(struct preparation){&node, lower->isa, lower->pool, lower->rule->error}));
    *prepared = node.prepared;
    return ORUN_OK;
}

struct view lower_held(struct lowering *lower, const orun_value *tensor) {
    struct buffer buffer = {.storage = STORAGE_WEIGHT, .data = tensor->data};
    return draft_buffer(lower->draft, buffer, tensor->type, &tensor->shape);
}

struct view lower_packed(struct lowering *lower, int input, weight_packer *pack) {
    return lower->node->inputs[input]->packed ? *lower->inputs[input] : pack(lower, lower->inputs[input]);
}
