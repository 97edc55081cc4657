/* Builds a dictionary, and makes a step of looking things up in it. */
#include "ops/ml/dictionary.h"

#include "kernels/convert.h"

/* Gives numbers as int64 or float64, with the spare one after them. */
static bool widen_keys(orun_value *keys, struct pool *pool) {
    if (keys->type == ORUN_STRING)
        return true;
    orun_type type = type_in(keys->type, FLOATS) ? ORUN_FLOAT64 : ORUN_INT64;
    int64_t count = keys->shape.dims[0];
    uint64_t *words = POOL_NEW(pool, uint64_t, (size_t)count + 1);
    if (!words)
        return false;
    convert(type, words, keys->type, keys->data, count);
    for (int64_t i = 0; i < count; i++)
        words[i] = dictionary_word(&words[i], type == ORUN_FLOAT64);
    *keys = (orun_value){type, {1, {count + 1}}, .data = words};
    return true;
}

orun_status dictionary_build(struct dictionary *dictionary, const orun_value *keys, struct pool *pool,
                             orun_error *error) {
    enum { SLOTS_PER_KEY = 4 }; /* at least; a second probe costs a mispredicted branch */
    int64_t count = keys->shape.dims[0], capacity = 2;
    if (count > INT32_MAX / 2 / SLOTS_PER_KEY)
        return FAIL(error, ORUN_ERROR_LIMIT, "there are too many keys");
    int32_t bits = 1;
    for (; capacity < SLOTS_PER_KEY * count; bits++)
        capacity *= 2;
    int32_t *slots = POOL_NEW(pool, int32_t, (size_t)capacity);
    dictionary->keys = *keys;
    if (!slots || !widen_keys(&dictionary->keys, pool))
        return FAIL_MEMORY(error);
    dictionary->slots = (orun_value){ORUN_INT32, {1, {capacity}}, .data = slots};
    dictionary->parameters =
        (struct dictionary_parameters){count, bits, .type = (int16_t)dictionary->keys.type};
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

struct view lower_look_up(struct lowering *lower, const struct dictionary *dictionary, const struct view *x,
                          const struct view *values) {
    enum { FLOPS_PER_NUMBER = 100, FLOPS_PER_STRING = 600 };
    struct view elements = lower_dense(lower, x, dictionary->keys.type);
    struct view slots = lower_held(lower, &dictionary->slots), keys = lower_held(lower, &dictionary->keys);
    struct view results = lower_new(lower, values ? values->type : ORUN_INT64, &x->shape);
    struct dictionary_parameters parameters = dictionary->parameters;
    parameters.value_size = (int16_t)(values ? orun_type_size(values->type) : 0);
    double flops = x->type == ORUN_STRING ? FLOPS_PER_STRING : FLOPS_PER_NUMBER;
    lower_step(lower, &(struct step_request){&dictionary_look_up,
                                             PARAMETERS(parameters),
                                             {&results, &elements, &slots, &keys, values},
                                             view_count(x),
                                             .flops = flops * (double)view_count(x)});
    return results;
}
