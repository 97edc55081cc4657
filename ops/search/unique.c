/* Unique: the slices are sorted, so that equal ones are neighbours. All NaNs count as one number. */
#include "base/sort.h"
#include "kernels/convert.h"
#include "ops/search/slices.h"
#include "ops/search/sort_kernel.h"

#include <string.h>

enum { VALUES, FIRSTS, INVERSE, COUNTS };

static orun_status infer(struct rule *rule) {
    struct fact *const *outputs = rule->outputs;
    struct slices slices;
    TRY(rule_slices(rule, &slices));
    for (int output = FIRSTS; output <= COUNTS; output++) {
        struct fact *list = rule_output(rule, output);
        TRY(rule_rank(rule, list, 1));
        TRY(output == INVERSE ? rule_dim(rule, list, 0, slices.count)
                              : rule_same_dim(rule, outputs[VALUES], slices.axis, list, 0));
    }
    return ORUN_OK;
}

static int compare_strings(const void *first, const void *second) {
    const orun_string *a = *(const orun_string *const *)first, *b = *(const orun_string *const *)second;
    size_t shared = a->size < b->size ? a->size : b->size;
    int order = shared ? memcmp(a->data, b->data, shared) : 0;
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* A string's key is the number of different strings that come before it. */
static void key_strings(const orun_string *strings, int64_t count, uint64_t *keys,
                        const orun_string **order) {
    for (int64_t i = 0; i < count; i++)
        order[i] = strings + i;
    merge_sort((void *)order, keys, (size_t)count, sizeof(const orun_string *), compare_strings);
    uint64_t key = 0;
    for (int64_t i = 0; i < count; i++) {
        key += i && compare_strings((const void *)&order[i - 1], (const void *)&order[i]);
        keys[order[i] - strings] = key;
    }
}

/* `spare` has room for `count` numbers of 8 bytes. A complex number counts as two real ones. */
static void make_keys(const struct host *host, int64_t count, uint64_t *keys, void *spare) {
    const orun_value *x = host_input(host, 0);
    if (x->type == ORUN_STRING) {
        key_strings(x->data, count, keys, (const orun_string **)spare);
        return;
    }
    orun_type stored = x->type == ORUN_COMPLEX64    ? ORUN_FLOAT32
                       : x->type == ORUN_COMPLEX128 ? ORUN_FLOAT64
                                                    : x->type;
    orun_type computed = type_for_compute(stored);
    if (computed != stored)
        convert_with(host->isa, 0, computed, spare, stored, x->data, count);
    for (int64_t i = 0; i < count; i++)
        keys[i] = sort_key(computed, computed == stored ? x->data : spare, i);
}

/* Sorts each run of slices that have been alike so far by one more place, at which `keys` starts. Marks where
 * new runs begin, and returns how many those are. */
static int64_t split_runs(const uint64_t *keys, struct slices slices, struct keyed *order,
                          struct keyed *spare, bool *begins) {
    int64_t splits = 0;
    for (int64_t first = 0, end = 1; first < slices.count; first = end++) {
        while (end < slices.count && !begins[end])
            end++;
        if (end - first == 1)
            continue;
        for (int64_t i = first; i < end; i++)
            order[i].key = keys[order[i].position * slices.inner];
        sort_keyed(order + first, spare, end - first);
        for (int64_t i = first + 1; i < end; i++)
            splits += begins[i] = order[i].key != order[i - 1].key;
    }
    return splits;
}

/* A stable sort, which marks the first of each run of equal slices. It ends once all are told apart. */
static void sort_slices(const uint64_t *keys, struct slices slices, struct keyed *order, struct keyed *spare,
                        bool *begins) {
    for (int64_t i = 0; i < slices.count; i++) {
        order[i].position = i;
        begins[i] = !i;
    }
    for (int64_t outer = 0, runs = 1; outer < slices.outer && runs < slices.count && slices.inner; outer++)
        for (int64_t inner = 0; inner < slices.inner && runs < slices.count; inner++)
            runs +=
                split_runs(keys + outer * slices.count * slices.inner + inner, slices, order, spare, begins);
}

/* Lists the first slice of each set of equal ones, in `order`, and returns how many there are. In `first_of`,
 * such a slice gets the size of its set, negated, and any other gets the position of its first. */
static int64_t find_firsts(const struct keyed *order, const bool *begins, int64_t count, int64_t *first_of,
                           int64_t *firsts) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (begins[i])
            firsts[kept++] = order[i].position;
        int64_t first = firsts[kept - 1];
        first_of[order[i].position] = order[i].position == first ? 0 : first;
        first_of[first]--;
    }
    return kept;
}

static orun_status write_lists(struct host *host, const int64_t *first_of, int64_t count,
                               const int64_t *firsts, int64_t kept) {
    void *lists[COUNTS + 1] = {0};
    for (int output = FIRSTS; output <= COUNTS; output++)
        if (node_output(host->node, output))
            TRY(host_tensor(host, output, ORUN_INT64, &(orun_shape){1, {output == INVERSE ? count : kept}},
                            &lists[output]));
    int64_t *indices = lists[FIRSTS], *inverse = lists[INVERSE], *counts = lists[COUNTS];
    for (int64_t i = 0; i < kept; i++) {
        if (indices)
            indices[i] = firsts[i];
        if (inverse)
            inverse[firsts[i]] = i;
        if (counts)
            counts[i] = -first_of[firsts[i]];
    }
    for (int64_t i = 0; inverse && i < count; i++)
        if (first_of[i] >= 0)
            inverse[i] = inverse[first_of[i]];
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    struct slices slices;
    TRY(rule_slices(host->rule, &slices));
    struct slices keyed = slices;
    keyed.inner *= type_in(host_input(host, 0)->type, COMPLEXES) ? 2 : 1;
    int64_t count = slices.count, key_count = keyed.outer * count * keyed.inner;
    /* The scratch ends with the keys and marks. What is before them serves to make keys, and then to sort. */
    size_t spare_bytes, key_bytes = (size_t)key_count * sizeof(uint64_t);
    if (!tensor_checked_bytes(ORUN_INT64, &(orun_shape){2, {4, max_i64(count, key_count / 4 + 1)}},
                              &spare_bytes))
        return FAIL_MEMORY(host->error);
    void *scratch;
    TRY(host_scratch(host, spare_bytes + key_bytes + (size_t)count, &scratch));
    struct keyed *order = scratch, *spare = order + count;
    uint64_t *keys = (uint64_t *)((char *)scratch + spare_bytes);
    bool *begins = (bool *)(keys + key_count);
    make_keys(host, key_count, keys, scratch);
    sort_slices(keys, keyed, order, spare, begins);
    int64_t *first_of = (int64_t *)spare, *firsts = first_of + count;
    int64_t kept = find_firsts(order, begins, count, first_of, firsts);
    if (!attribute_int(host->node, "sorted", 1))
        for (int64_t i = 0, next = 0; i < count; i++)
            if (first_of[i] < 0)
                firsts[next++] = i;
    TRY(write_lists(host, first_of, count, firsts, kept));
    return keep_slices(host, &slices, firsts, kept);
}

const struct op op_unique = {
    .name = "Unique",
    .since = 11,
    .inputs = "T",
    .outputs = "Tl?l?l?",
    .types = TYPES({'T', CLASSIC_TYPES, 11}, {'T', TYPE(BFLOAT16), 28}),
    .attributes = "axis:int sorted:int",
    .infer = infer,
    .run = run,
};
