/* Looks keys up, by open addressing with linear probing. */
#include "ops/ml/dictionary_kernel.h"

#include "kernels/hash.h"

#include <math.h>

ALWAYS_INLINE uint64_t hash_key(const void *key, orun_type type) {
    if (type == ORUN_STRING)
        return hash_bytes(((const orun_string *)key)->data, ((const orun_string *)key)->size);
    if (type == ORUN_INT64)
        return hash_bytes(key, sizeof(int64_t));
    double real = *(const double *)key;
    return isnan(real) || real == 0 ? 0 : hash_bytes(key, sizeof real);
}

ALWAYS_INLINE bool is_key_at(const void *key, const void *keys, int64_t position, orun_type type) {
    if (type == ORUN_STRING) {
        orun_string a = *(const orun_string *)key, b = ((const orun_string *)keys)[position];
        return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
    }
    if (type == ORUN_INT64)
        return *(const int64_t *)key == ((const int64_t *)keys)[position];
    double a = *(const double *)key, b = ((const double *)keys)[position];
    return a == b || (isnan(a) && isnan(b));
}

int64_t dictionary_slot(const struct dictionary_parameters *dictionary, const int32_t *slots,
                        const void *keys, const void *key) {
    int64_t slot = (int64_t)hash_key(key, dictionary->type) & dictionary->slot_mask;
    while (slots[slot] != dictionary->count && !is_key_at(key, keys, slots[slot], dictionary->type))
        slot = (slot + 1) & dictionary->slot_mask;
    return slot;
}

KERNEL(dictionary_look_up) {
    const struct dictionary_parameters *dictionary = task->parameters;
    int64_t *positions = task->buffers[0];
    const char *elements = task->buffers[1];
    const int32_t *slots = task->buffers[2];
    int64_t size = dictionary->type == ORUN_STRING ? sizeof(orun_string) : sizeof(int64_t);
    for (int64_t i = task->begin; i < task->end; i++)
        positions[i] = slots[dictionary_slot(dictionary, slots, task->buffers[3], elements + i * size)];
    return FAULT_NONE;
}

KERNEL(encode_one_hot) {
    const struct one_hot_parameters *parameters = task->parameters;
    const int64_t categories = parameters->categories, *positions = task->buffers[1];
    float *rows = task->buffers[0];
    memset(rows + task->begin * categories, 0,
           (size_t)((task->end - task->begin) * categories) * sizeof *rows);
    for (int64_t i = task->begin; i < task->end; i++) {
        if (positions[i] < categories)
            rows[i * categories + positions[i]] = 1;
        else if (!parameters->allow_absent)
            return FAULT_RANGE;
    }
    return FAULT_NONE;
}
