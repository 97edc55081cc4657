/* Looks keys up, by open addressing with linear probing. */
#include "ops/ml/dictionary_kernel.h"

static bool same_string(orun_string a, orun_string b) {
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

uint64_t dictionary_slot(const struct dictionary_parameters *dictionary, const int32_t *slots,
                         const void *keys, const void *key) {
    if (dictionary->type != ORUN_STRING)
        return dictionary_word_slot(dictionary, slots, keys,
                                    dictionary_word(key, dictionary->type == ORUN_FLOAT64));
    const orun_string text = *(const orun_string *)key, *strings = keys;
    uint64_t mask = (UINT64_C(1) << dictionary->slot_bits) - 1,
             slot = hash_bytes(text.data, text.size) & mask;
    while (slots[slot] != dictionary->count && !same_string(text, strings[slots[slot]]))
        slot = (slot + 1) & mask;
    return slot;
}

static void find_positions(const struct task *task, int64_t first, int64_t count, int64_t *positions) {
    const struct dictionary_parameters dictionary = *(const struct dictionary_parameters *)task->parameters;
    const void *elements = task->buffers[1], *keys = task->buffers[3];
    const int32_t *slots = task->buffers[2];
    const uint64_t *words = elements;
    if (dictionary.type == ORUN_STRING)
        for (int64_t i = 0; i < count; i++)
            positions[i] =
                slots[dictionary_slot(&dictionary, slots, keys, (const orun_string *)elements + first + i)];
    else if (dictionary.type == ORUN_FLOAT64)
        for (int64_t i = 0; i < count; i++)
            positions[i] = slots[dictionary_word_slot(&dictionary, slots, keys,
                                                      dictionary_word(words + first + i, true))];
    else
        for (int64_t i = 0; i < count; i++)
            positions[i] = slots[dictionary_word_slot(&dictionary, slots, keys, words[first + i])];
}

ALWAYS_INLINE void pick_values(char *results, const char *values, const int64_t *positions, int64_t count,
                               size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(results + (size_t)i * size, values + (size_t)positions[i] * size, size);
}

KERNEL(dictionary_look_up) {
    enum { TILE = 128 };
    const size_t size = (size_t)((const struct dictionary_parameters *)task->parameters)->value_size;
    if (!size)
        find_positions(task, task->begin, task->end - task->begin, (int64_t *)task->buffers[0] + task->begin);
    for (int64_t at = task->begin; size && at < task->end; at += TILE) {
        int64_t positions[TILE], count = min_i64(TILE, task->end - at);
        char *results = (char *)task->buffers[0] + (size_t)at * size;
        find_positions(task, at, count, positions);
        if (size == sizeof(int32_t))
            pick_values(results, task->buffers[4], positions, count, sizeof(int32_t));
        else if (size == sizeof(int64_t))
            pick_values(results, task->buffers[4], positions, count, sizeof(int64_t));
        else
            pick_values(results, task->buffers[4], positions, count, size);
    }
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
