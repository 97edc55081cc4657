/* SequenceAt, SequenceInsert and SequenceErase, which work at one position.
 *
 * A sequence never changes, so sequences share arrays of members. Erasing at either end only narrows the
 * view of an array, and inserting there widens it into room that no other sequence has taken. */
#include "ops/sequence/sequence.h"

/* An array with room at both ends. The `data` of a sequence that lies in one points here. */
struct shelf {
    size_t first, end; /* of the members that are taken */
    size_t capacity;
    orun_value members[];
};

/* The first input is the sequence, and this one the position. */
static orun_status infer_position(struct rule *rule, int input) {
    TRY(rule_sequence(rule, rule->inputs[0]));
    TRY(rule_kind(rule, rule_input(rule, input), ORUN_TENSOR));
    return rule_single(rule, rule_input(rule, input));
}

/* One of `places`, of which the last is the default. */
static orun_status read_position(struct host *host, int input, size_t places, size_t *position) {
    int64_t count = (int64_t)host->inputs[0]->count;
    int64_t given = host_input(host, input) ? tensor_int(host->inputs[input], 0) : (int64_t)places - 1;
    if (given < -count || given >= (int64_t)places)
        return HOST_FAIL(host, "position %" PRId64 " is out of range for a sequence of length %" PRId64,
                         given, count);
    *position = (size_t)(given < 0 ? given + count : given);
    return ORUN_OK;
}

static orun_status infer_at(struct rule *rule) {
    TRY(infer_position(rule, 1));
    TRY(rule_kind(rule, rule->outputs[0], ORUN_TENSOR));
    return rule_shape(rule, rule->outputs[0], &rule->inputs[0]->shape);
}

static orun_status run_at(struct host *host) {
    const orun_value *sequence = host->inputs[0];
    size_t position;
    TRY(read_position(host, 1, sequence->count, &position));
    return host_output(host, 0, &sequence->items[position]);
}

const struct op op_sequence_at = {
    .name = "SequenceAt",
    .since = 11,
    .inputs = "TI",
    .outputs = "T",
    .types = SEQUENCE_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_at,
    .run = run_at,
};

static orun_status infer_insert(struct rule *rule) {
    TRY(infer_position(rule, 2));
    TRY(rule_kind(rule, rule->inputs[1], ORUN_TENSOR));
    const struct node *source = rule->node->inputs[0]->producer;
    struct fact member = *rule->inputs[1], earlier = member_fact(rule->inputs[0]);
    if (!source || source->op != &op_sequence_empty)
        fact_join(&member, &earlier);
    rule->why_dyn = "the members of the sequence may differ in shape";
    TRY(rule_sequence(rule, rule->outputs[0]));
    return rule_shape(rule, rule->outputs[0], &member.shape);
}

/* Adds a place for a member where the sequence lies. NULL if there is no room at that position. */
static orun_value *widen(orun_value *sequence, size_t position) {
    struct shelf *shelf = (struct shelf *)sequence->data;
    if (!shelf)
        return NULL;
    size_t first = (size_t)(sequence->items - shelf->members);
    if (position == sequence->count && first + position == shelf->end && shelf->end < shelf->capacity)
        return &shelf->members[shelf->end++];
    if (position != 0 || first != shelf->first || first == 0)
        return NULL;
    sequence->items--;
    return &shelf->members[--shelf->first];
}

/* Adds a place for a member, by moving the sequence to a new shelf. NULL if memory runs out. */
static orun_value *reshelve(struct pool *pool, orun_value *sequence, size_t position) {
    size_t count = sequence->count;
    size_t room = position == 0 || position == count ? count / 2 + 1 : 0, capacity = count + 1 + 2 * room;
    struct shelf *shelf = pool_allocate(pool, 1, sizeof *shelf + capacity * sizeof *shelf->members);
    if (!shelf)
        return NULL;
    *shelf = (struct shelf){room, room + count + 1, capacity};
    orun_value *members = shelf->members + room;
    for (size_t i = 0; i < count; i++)
        members[i + (i >= position)] = sequence->items[i];
    sequence->data = shelf;
    sequence->items = members;
    return &members[position];
}

static orun_status run_insert(struct host *host) {
    orun_value sequence = *host->inputs[0];
    size_t position;
    TRY(read_position(host, 2, sequence.count + 1, &position));
    orun_value *member = widen(&sequence, position);
    if (!member && !(member = reshelve(host->pool, &sequence, position)))
        return FAIL_MEMORY(host->error);
    TRY(member_of_input(host, 1, member));
    sequence.type = member->type;
    sequence.count++;
    return host_output(host, 0, &sequence);
}

const struct op op_sequence_insert = {
    .name = "SequenceInsert",
    .since = 11,
    .inputs = "TTI?",
    .outputs = "T",
    .types = SEQUENCE_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_insert,
    .run = run_insert,
};

static orun_status infer_erase(struct rule *rule) {
    TRY(infer_position(rule, 1));
    TRY(rule_sequence(rule, rule->outputs[0]));
    return rule_shape(rule, rule->outputs[0], &rule->inputs[0]->shape);
}

static orun_status run_erase(struct host *host) {
    orun_value sequence = *host->inputs[0], *members;
    size_t position;
    TRY(read_position(host, 1, sequence.count, &position));
    sequence.count--;
    if (position == 0 || position == sequence.count) {
        sequence.items += position == 0;
        return host_output(host, 0, &sequence);
    }
    TRY(sequence_output(host, 0, sequence.type, sequence.count, &members));
    for (size_t i = 0; i < sequence.count; i++)
        members[i] = sequence.items[i + (i >= position)];
    return ORUN_OK;
}

const struct op op_sequence_erase = {
    .name = "SequenceErase",
    .since = 11,
    .inputs = "TI?",
    .outputs = "T",
    .types = SEQUENCE_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_erase,
    .run = run_erase,
};
