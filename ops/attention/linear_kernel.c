/* Runs one head of linear attention through a sequence, so that its state stays in cache. */
#include "ops/attention/linear_kernel.h"

#include "kernels/attention.h"
#include "kernels/unpacked.h"

#include <string.h>

struct head {
    const struct task *task;
    int64_t index, key_index;
    const float *before; /* the state as the last token left it */
    float *state;
};

static void write_token(const struct head *head, int64_t token) {
    const struct linear_parameters *p = head->task->parameters;
    const struct isa *isa = head->task->isa;
    float *const *buffers = (float *const *)head->task->buffers;
    const int64_t depth = p->depth, columns = p->columns;
    const float *k = buffers[LINEAR_K] + (token * p->key_heads + head->key_index) * depth;
    const float *v = buffers[LINEAR_V] + (token * p->heads + head->index) * columns;
    float *same = head->task->scratch, *decayed = same + depth, *change = decayed + depth;
    const float *decays = same;
    if (p->decays > p->heads) {
        decays = buffers[LINEAR_DECAYS] + token * p->decays + head->index * depth;
    } else {
        float decay = p->decays ? buffers[LINEAR_DECAYS][token * p->decays + head->index] : 1;
        for (int64_t i = 0; i < depth; i++)
            same[i] = decay;
    }
    if (p->rates) {
        float rate = buffers[LINEAR_RATES][token * p->rates + (p->rates > 1 ? head->index : 0)];
        for (int64_t i = 0; i < depth; i++)
            decayed[i] = k[i] * decays[i];
        isa->unpacked->weigh_rows[FACTOR_FLOAT32](change, decayed, head->before, columns, depth, columns);
        for (int64_t i = 0; i < columns; i++)
            change[i] = rate * (v[i] - change[i]);
        v = change;
    }
    isa->attention->update_rows(head->state, head->before, decays, k, v, depth, columns);
}

static void read_token(const struct head *head, int64_t token) {
    const struct linear_parameters *p = head->task->parameters;
    float *const *buffers = (float *const *)head->task->buffers;
    const float *q = buffers[LINEAR_Q] + (token * p->key_heads + head->key_index) * p->readers * p->depth;
    float *y = buffers[LINEAR_Y] + (token * p->heads + head->index) * p->readers * p->columns;
    for (int64_t reader = 0; reader < p->readers; reader++)
        head->task->isa->unpacked->weigh_rows[FACTOR_FLOAT32](y + reader * p->columns, q + reader * p->depth,
                                                              head->state, p->columns, p->depth, p->columns);
    float scale = p->scale;
    for (int64_t i = 0, count = p->readers * p->columns; i < count; i++)
        y[i] *= scale;
}

KERNEL(linear_attention) {
    const struct linear_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    int64_t size = p->depth * p->columns;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t index = unit % p->heads, first = unit / p->heads * p->tokens;
        struct head head = {task, index, index / (p->heads / p->key_heads),
                            buffers[LINEAR_PAST] + unit * size, buffers[LINEAR_STATE] + unit * size};
        for (int64_t token = first; token < first + p->tokens; token++, head.before = head.state) {
            write_token(&head, token);
            read_token(&head, token);
            if (buffers[LINEAR_HISTORY])
                memcpy(buffers[LINEAR_HISTORY] + (token * p->heads + index) * size, head.state,
                       (size_t)size * sizeof(float));
        }
    }
    return FAULT_NONE;
}
