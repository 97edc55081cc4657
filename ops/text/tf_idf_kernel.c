/* Walks the trie from each token of a row, with each number of skipped tokens. */
#include "ops/text/tf_idf_kernel.h"

#include <string.h>

enum { COUNTS, TOKENS, SLOTS, KEYS, GRAMS };

/* Counts the gram that is a token longer, and returns it if any is longer still. Otherwise returns
 * EMPTY_GRAM. */
ALWAYS_INLINE int64_t extend(const struct task *task, int64_t shorter, int64_t token, float *row) {
    const struct gram_parameters *p = task->parameters;
    const int32_t *slots = task->buffers[SLOTS];
    if (token == p->absent_token)
        return EMPTY_GRAM;
    uint64_t key = (uint64_t)gram_key(shorter, token);
    int64_t found = slots[dictionary_word_slot(&p->dictionary, slots, task->buffers[KEYS], key)];
    if (found == p->dictionary.count)
        return EMPTY_GRAM;
    const struct gram *gram = (const struct gram *)task->buffers[GRAMS] + found;
    if (gram->column >= 0)
        row[gram->column] = gram->weight + (p->adds ? row[gram->column] : 0);
    return gram->continues ? found : EMPTY_GRAM;
}

static void count_from(const struct task *task, const int64_t *tokens, int64_t count, float *row) {
    const struct gram_parameters *p = task->parameters;
    int64_t first = extend(task, EMPTY_GRAM, tokens[0], row);
    for (int64_t step = 1; first != EMPTY_GRAM && step < count && step - 1 <= p->most_skipped; step++)
        for (int64_t at = step, gram = first; at < count && gram != EMPTY_GRAM; at += step)
            gram = extend(task, gram, tokens[at], row);
}

KERNEL(count_grams) {
    const struct gram_parameters *p = task->parameters;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        float *row =
            memset((float *)task->buffers[COUNTS] + unit * p->columns, 0, (size_t)p->columns * sizeof *row);
        for (int64_t i = 0; i < p->length; i++)
            count_from(task, (const int64_t *)task->buffers[TOKENS] + unit * p->length + i, p->length - i,
                       row);
    }
    return FAULT_NONE;
}
