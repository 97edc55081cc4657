/* Attention in float64, a query at a time. */
#include "kernels/attention.h"

#include <math.h>
#include <string.h>

struct query {
    const struct attention_parameters *p;
    double *operands[ATTENTION_OPERANDS];
    double *scores;
    int64_t first, end; /* the keys in sight */
};

static void show(const struct query *query, enum score_stage stage, double factor) {
    double *shown = query->operands[ATTENTION_SCORES];
    for (int64_t key = 0; shown && query->p->stage == (int32_t)stage && key < query->p->keys; key++)
        shown[key] = query->scores[key] * factor;
}

static void score(const struct query *query) {
    const struct attention_parameters *p = query->p;
    const struct scoring *scoring = &p->scoring;
    const double *q = query->operands[ATTENTION_Q], *mask = query->operands[ATTENTION_MASK];
    for (int64_t key = 0; key < p->keys; key++) {
        const double *k = query->operands[ATTENTION_K] + key * p->strides[ATTENTION_K].row;
        double sum = 0;
        for (int64_t i = 0; i < p->depth; i++)
            sum += q[i * p->strides[ATTENTION_Q].column] * scoring->query_scale *
                   k[i * p->strides[ATTENTION_K].column];
        query->scores[key] = sum;
    }
    show(query, SCORES_PLAIN, scoring->scale);
    for (int64_t key = 0; scoring->capped && key < p->keys; key++)
        query->scores[key] = tanh(query->scores[key]);
    show(query, SCORES_CAPPED, scoring->scale);
    for (int64_t key = 0; key < p->keys; key++) {
        bool hidden = key < query->first || key >= query->end;
        double bias = mask && !hidden ? mask[key * p->strides[ATTENTION_MASK].column] : 0;
        query->scores[key] =
            hidden || bias == scoring->marker ? scoring->fill : query->scores[key] * scoring->scale + bias;
    }
    show(query, SCORES_MASKED, 1);
}

static void soften(const struct query *query) {
    const struct attention_parameters *p = query->p;
    double *scores = query->scores, largest = -INFINITY, sum = 0;
    bool masked = true;
    for (int64_t key = 0; key < p->keys; key++) {
        largest = scores[key] > largest ? scores[key] : largest;
        masked &= scores[key] == -INFINITY;
    }
    for (int64_t key = 0; key < p->keys; key++)
        sum += scores[key] = exp(scores[key] - largest);
    bool rescued =
        p->scoring.rescue == RESCUE_ALL ? isnan(sum) : p->scoring.rescue == RESCUE_MASKED && masked;
    double factor = 1 / sum;
    for (int64_t key = 0; key < p->keys; key++)
        scores[key] = rescued ? 0 : scores[key] * factor;
    show(query, SCORES_NORMALIZED, 1);
}

static void weigh(const struct query *query) {
    const struct attention_parameters *p = query->p;
    double *restrict y = query->operands[ATTENTION_Y];
    struct strides v = p->strides[ATTENTION_V];
    memset(y, 0, (size_t)p->columns * sizeof *y);
    for (int64_t key = query->first; key < query->end; key++)
        for (int64_t i = 0; i < p->columns; i++)
            y[i] += query->scores[key] * query->operands[ATTENTION_V][key * v.row + i * v.column];
}

KERNEL(attention_float64) {
    const struct attention_parameters *p = task->parameters;
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        struct sight sight;
        if (!sight_of_block(task, &at, &sight))
            return FAULT_RANGE;
        struct query query = {p, {0}, task->scratch, sight_first(&sight, 0), sight_end(&sight, 0)};
        for (int i = 0; i < ATTENTION_OPERANDS; i++)
            query.operands[i] = task->buffers[i] ? (double *)task->buffers[i] + at.offsets[i] : NULL;
        score(&query);
        soften(&query);
        weigh(&query);
    }
    return FAULT_NONE;
}
