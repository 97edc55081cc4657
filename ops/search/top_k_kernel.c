/* The loop of TopK. Vectors sift a row as float32, whose rounding may make numbers equal but never swaps
 * them. Exact keys then decide among the few that are left. */
#include "ops/search/top_k_kernel.h"

#include "kernels/isa.h"
#include "kernels/sieve.h"
#include "ops/search/sort_kernel.h"

#include <math.h>
#include <string.h>

enum { MOST_RANKED = RANKED_VECTORS * MAX_LANES };

/* The candidates that are collected before they are sorted, and the bar is raised. */
static int64_t batch_size(const struct top_parameters *p) {
    return 2 * p->k + MOST_RANKED;
}

/* For the best so far and a batch. The scratch has as much again, for positions, maxima or sorting. */
static int64_t room_for_best(const struct top_parameters *p) {
    return min_i64(p->k + batch_size(p) + SIEVE_BLOCK, p->length);
}

uint64_t top_scratch_bytes(const struct top_parameters *p) {
    return 2 * (uint64_t)room_for_best(p) * sizeof(struct keyed);
}

struct contest {
    struct top_parameters p;
    const struct isa *isa;
    const char *exact;
    struct scored_row row;
    struct keyed *best;
    void *spare;
};

static inline struct keyed entrant(const struct contest *c, int64_t position) {
    return (struct keyed){
        sort_key((orun_type)c->p.type, c->exact, position) ^ (c->p.largest ? UINT64_MAX : 0), position};
}

/* Finds the best among a short list of numbers, which come from `positions` unless that is NULL. */
static void rank_few(const struct contest *c, const struct scored_row *few, const int64_t *positions) {
    uint8_t order[MOST_RANKED];
    for (int64_t i = 0, count = c->isa->sieve->rank(few, c->p.k, order); i < count; i++)
        insert_keyed(c->best, i, entrant(c, positions ? positions[order[i]] : order[i]));
}

static void rank_collected(const struct contest *c, const int64_t *positions, int64_t count) {
    float numbers[MOST_RANKED];
    for (int64_t i = 0; i < count; i++)
        numbers[i] = c->row.numbers[positions[i]];
    rank_few(c, &(struct scored_row){numbers, count, c->row.sign}, positions);
}

/* What later numbers must reach to displace the last of the best. Where rounding hides nothing, ties lose. */
static float raised_bar(const struct contest *c) {
    float score = c->row.numbers[c->best[c->p.k - 1].position] * c->row.sign;
    bool exact = c->p.type == ORUN_FLOAT32 || (c->p.type != ORUN_FLOAT64 && fabsf(score) < 0x1p24F);
    return exact && isfinite(score) ? nextafterf(score, INFINITY) : score;
}

static void find_very_best(const struct contest *c) {
    struct keyed best = entrant(c, 0);
    for (int64_t at = 1; at < c->p.length; at++) {
        uint64_t key = entrant(c, at).key;
        best.position +=
            (at - best.position) & -(int64_t)(key < best.key); /* a branch would be mispredicted */
        best.key = key < best.key ? key : best.key;
    }
    c->best->position = best.position;
}

/* Leaves the best k in order, at the front of `best`. */
static void find_best(const struct contest *c) {
    const struct isa *isa = c->isa;
    const int64_t k = c->p.k, length = c->p.length, groups = whole_vectors(isa, 2 * k);
    if (length <= (int64_t)(k == 1 ? 1 : 3) * isa->lanes) {
        rank_few(c, &c->row, NULL);
        return;
    }
    int64_t *positions = c->spare;
    float bar = length >= groups + k ? isa->sieve->find_bar(&c->row, k, c->spare, groups) : -INFINITY;
    for (int64_t next = 0, kept = 0; next < length; kept = k) {
        int64_t found = isa->sieve->collect(&c->row, bar, &next, positions, batch_size(&c->p)), count = kept;
        if (!kept && found <= (int64_t)RANKED_VECTORS * isa->lanes) {
            rank_collected(c, positions, found);
            return;
        }
        for (int64_t i = 0; i < found; i++) {
            c->best[count] = entrant(c, positions[i]);
            count += !kept || c->best[count].key < c->best[k - 1].key;
        }
        if (count > kept)
            sort_keyed(c->best, c->spare, count);
        bar = raised_bar(c);
    }
}

KERNEL(select_top) {
    enum { NOT_WORTH_VECTORS = 8 };
    const struct top_parameters p = *(const struct top_parameters *)task->parameters;
    struct contest c = {p, task->isa, .row = {.length = p.length, .sign = p.largest ? 1 : -1},
                        .best = task->scratch, .spare = (struct keyed *)task->scratch + room_for_best(&p)};
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        char *values = (char *)task->buffers[0] + unit * p.k * p.size;
        int64_t *indices = (int64_t *)task->buffers[1] + unit * p.k;
        c.exact = (const char *)task->buffers[2] + unit * p.length * p.size;
        c.row.numbers = (const float *)task->buffers[3] + unit * p.length;
        if (p.k == 1 && p.length <= NOT_WORTH_VECTORS)
            find_very_best(&c);
        else
            find_best(&c);
        for (int64_t i = 0; i < p.k; i++) {
            indices[i] = c.best[i].position;
            if (p.size == 4)
                memcpy(values + i * 4, c.exact + indices[i] * 4, 4);
            else
                memcpy(values + i * 8, c.exact + indices[i] * 8, 8);
        }
    }
    return FAULT_NONE;
}
