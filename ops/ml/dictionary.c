/* Builds a dictionary, and makes a step of looking things up in it. */
#include "ops/ml/dictionary.h"

#include "kernels/convert.h"

static bool widen_keys(orun_value *keys, struct pool *pool) {
    orun_type type = type_in(keys->type, FLOATS) ? ORUN_FLOAT64 : ORUN_INT64;
    if (keys->type == ORUN_STRING || keys->type == type)
        return true;
    void *widened = pool_allocate(pool, (size_t)keys->shape.dims[0], orun_type_size(type));
    if (widened)
        convert(type, widened, keys->type, keys->data, keys->shape.dims[0]);
    keys->type = type;
    keys->data = widened;
    return widened != NULL;
}

orun_status dictionary_build(struct dictionary *dictionary, const orun_value *keys, struct pool *pool,
                             orun_error *error) {
    enum { SLOTS_PER_KEY = 4 }; /* at least; a second probe costs a mispredicted branch */
    int64_t count = keys->shape.dims[0], capacity = 1;
    if (count > INT32_MAX)
        return FAIL(error, ORUN_ERROR_LIMIT, "there are too many keys");
    while (capacity < SLOTS_PER_KEY * count)
        capacity *= 2;
    int32_t *slots = POOL_NEW(pool, int32_t, (size_t)capacity);
    dictionary->keys = *keys;
    if (!slots || !widen_keys(&dictionary->keys, pool))
        return FAIL_MEMORY(error);
    dictionary->slots = (orun_value){ORUN_INT32, {1, {capacity}}, .data = slots};
    dictionary->parameters = (struct dictionary_parameters){count, capacity - 1, dictionary->keys.type};
    for (int64_t i = 0; i < capacity; i++)
        slots[i] = (int32_t)count;
    const char *list = dictionary->keys.data;
    size_t size = orun_type_size(dictionary->keys.type);
    for (int32_t i = 0; i < count; i++)
        slots[dictionary_slot(&dictionary->parameters, slots, list, list + (size_t)i * size)] = i;
    return ORUN_OK;
}

orun_status prepare_dictionary(struct preparation *preparation, const orun_value *keys) {
    struct dictionary *dictionary = POOL_NEW(preparation->pool, struct dictionary, 1);
    preparation->node->prepared = dictionary;
    return dictionary ? dictionary_build(dictionary, keys, preparation->pool, preparation->error)
                      : FAIL_MEMORY(preparation->error);
}

int64_t dictionary_find(const struct dictionary *dictionary, const void *key) {
    const int32_t *slots = dictionary->slots.data;
    return slots[dictionary_slot(&dictionary->parameters, slots, dictionary->keys.data, key)];
}

struct view lower_look_up(struct lowering *lower, const struct dictionary *dictionary, const struct view *x) {
    enum { FLOPS_PER_KEY = 200 };
    struct view elements = lower_dense(lower, x, dictionary->keys.type);
    struct view slots = lower_held(lower, &dictionary->slots), keys = lower_held(lower, &dictionary->keys);
    struct view positions = lower_new(lower, ORUN_INT64, &x->shape);
    lower_step(lower, &(struct step_request){&dictionary_look_up,
                                             PARAMETERS(dictionary->parameters),
                                             {&positions, &elements, &slots, &keys},
                                             view_count(x),
                                             .flops = FLOPS_PER_KEY * (double)view_count(x)});
    return positions;
}
