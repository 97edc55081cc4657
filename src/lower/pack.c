/* Packs weights, and derives other forms from the packed one: once if they are constant, and in each run if
 * they are not, by the same steps. */
#include "kernels/crossed.h"
#include "lower/draft.h"

#include <string.h>

/* Runs a draft of its own, which has a form of a weight in a view, and keeps that in a new blob. */
static orun_status keep_form(struct lowering *lower, const struct view *form, size_t spare_bytes,
                             struct blob **blob, orun_error *error) {
    *blob = blob_create(&lower->pool->allocator,
                        (size_t)view_count(form) * orun_type_size(form->type) + spare_bytes);
    if (!*blob)
        return FAIL_MEMORY(error);
    draft_export(lower->draft, lower->node, form,
                 (struct buffer){.storage = STORAGE_WEIGHT, .data = (*blob)->data});
    TRY(draft_finish(lower->draft, true, error));
    return draft_run(lower->draft, error);
}

bool prepare_can_pack(const struct preparation *preparation, int input) {
    const struct value *weight = node_input(preparation->node, input);
    return weight && value_is_weight(weight) && fact_count(&weight->fact) > 0;
}

/* Readers that pack a weight alike, as the branches of a merged decoder do, hold it once. */
static struct value *share_packed(struct value *weight, struct value *packed) {
    struct value *earlier = weight->replacement;
    if (!earlier || !earlier->packed || !earlier->blob || earlier->blob->size != packed->blob->size ||
        memcmp(earlier->blob->data, packed->blob->data, packed->blob->size) != 0)
        return weight->replacement = packed;
    value_release_data(packed);
    return earlier;
}

/* Balances the panels of one matrix, unless `depth` is 0. */
static orun_status pack_weight(struct preparation *preparation, int input, weight_packer *pack, int64_t depth,
                               int64_t columns) {
    const struct isa *isa = preparation->isa;
    struct value *weight = preparation->node->inputs[input];
    struct value *packed = value_create(weight->graph, weight->name);
    if (!packed)
        return FAIL_MEMORY(preparation->error);
    struct pool pool = {.allocator = preparation->pool->allocator};
    struct draft draft = {.pool = &pool, .isa = preparation->isa};
    struct lowering lower = draft_lowering(&draft, preparation->node);
    const struct fact *fact = &weight->fact;
    struct view view = draft_buffer(&draft, (struct buffer){.storage = STORAGE_WEIGHT, .data = fact->data},
                                    fact->type, &fact->shape);
    view = pack(&lower, &view);
    size_t spare_bytes = depth ? (size_t)balance_floats(isa, depth, columns) * sizeof(float) : 0;
    orun_status status = keep_form(&lower, &view, spare_bytes, &packed->blob, preparation->error);
    pool_release(&pool);
    TRY(status);
    if (depth) {
        struct balance balance = balance_of(isa, packed->blob->data, depth, columns);
        memset(balance.depth_scales, 0, spare_bytes);
        packed->balanced = isa->crossed->balance(packed->blob->data, &balance, depth, columns);
    }
    packed->packed = true;
    packed->fact = (struct fact){.type = fact->type, .shape = fact->shape, .data = packed->blob->data};
    node_set_input(preparation->node, input, share_packed(weight, packed));
    if (!weight->use_count)
        value_release_data(weight);
    return ORUN_OK;
}

orun_status prepare_pack(struct preparation *preparation, int input, weight_packer *pack) {
    return pack_weight(preparation, input, pack, 0, 0);
}

bool layer_may_approximate(const struct node *node) {
    return !node_is(node->inputs[0]->producer, "DequantizeLinear");
}

orun_status prepare_pack_matrix(struct preparation *preparation, weight_packer *pack, int64_t depth,
                                int64_t columns) {
    const struct node *node = preparation->node;
    bool crosses = node->graph->module->crossed_products &&
                   crossing_suits(preparation->isa, depth, columns) && layer_may_approximate(node);
    return pack_weight(preparation, 1, pack, crosses ? depth : 0, columns);
}

struct view lower_packed(struct lowering *lower, int input, weight_packer *pack) {
    return lower->node->inputs[input]->packed ? *lower->inputs[input] : pack(lower, lower->inputs[input]);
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

struct derivation {
    const void *source;
    weight_deriver *derive;
    const void *recipe;
    size_t recipe_bytes;
};

struct derived {
    struct derived *next;
    struct blob *self, *form;
    struct derivation derivation;
    orun_type type;
    orun_shape shape;
    char recipe[];
};

static void release(struct derived *derived) {
    blob_release(derived->form);
    blob_release(derived->self);
}

void derived_free(derived_list *list) {
    for (struct derived *derived = atomic_exchange(list, NULL), *next; derived; derived = next) {
        next = derived->next;
        release(derived);
    }
}

static struct derived *find(struct derived *derived, const struct derivation *wanted) {
    for (; derived; derived = derived->next)
        if (derived->derivation.source == wanted->source && derived->derivation.derive == wanted->derive &&
            memcmp(derived->recipe, wanted->recipe, wanted->recipe_bytes) == 0)
            break;
    return derived;
}

/* NULL if memory runs out. */
static struct derived *make(const struct lowering *planning, struct view packed,
                            const struct derivation *derivation) {
    struct pool pool = {.allocator = planning->pool->allocator};
    struct blob *self = blob_create(&pool.allocator, sizeof(struct derived) + derivation->recipe_bytes);
    if (!self)
        return NULL;
    struct draft draft = {.pool = &pool, .isa = planning->isa};
    struct lowering lower = draft_lowering(&draft, planning->node);
    struct buffer source = planning->draft->buffers.items[packed.buffer];
    packed.buffer = draft_buffer(&draft, source, packed.type, &packed.shape).buffer;
    struct view form = derivation->derive(&lower, &packed, derivation->recipe);
    struct derived *derived = self->data;
    *derived = (struct derived){NULL, self, NULL, *derivation, form.type, form.shape};
    memcpy(derived->recipe, derivation->recipe, derivation->recipe_bytes);
    orun_status status = keep_form(&lower, &form, 0, &derived->form, NULL);
    pool_release(&pool);
    if (status == ORUN_OK)
        return derived;
    release(derived);
    return NULL;
}

/* Two threads may make the same form at once. Neither waits, and the later one gives its own up. */
static struct derived *publish(derived_list *list, struct derived *made,
                               const struct derivation *derivation) {
    made->next = atomic_load(list);
    do {
        struct derived *earlier = find(made->next, derivation);
        if (earlier) {
            release(made);
            return earlier;
        }
    } while (!atomic_compare_exchange_weak(list, &made->next, made));
    return made;
}

struct view lower_derived(struct lowering *lower, const struct view *packed, weight_deriver *derive,
                          const void *recipe, size_t recipe_bytes) {
    struct draft *draft = lower->draft;
    if (draft->exhausted || !draft->derived || draft->buffers.items[packed->buffer].storage != STORAGE_WEIGHT)
        return derive(lower, packed, recipe);
    struct derivation derivation = {lower_constant_data(lower, packed), derive, recipe, recipe_bytes};
    derived_list *list = &draft->derived[lower->node->position];
    struct derived *derived = find(atomic_load(list), &derivation);
    if (!derived && (derived = make(lower, *packed, &derivation)))
        derived = publish(list, derived, &derivation);
    if (!derived) {
        draft->exhausted = true;
        return *packed;
    }
    return draft_buffer(draft, (struct buffer){.storage = STORAGE_WEIGHT, .data = derived->form->data},
                        derived->type, &derived->shape);
}
