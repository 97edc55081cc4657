/* Writes the turns of a body: as a C loop, or one after another. */
#include "codegen/cycle.h"

/* In a whole model. */
enum { MOST_UNROLLED_TURNS = 1024 };

/* One of a C loop, or else a known one. */
struct turn {
    int loop;
    int64_t number;
};

orun_shape single_shape(const struct graph *body, int input) {
    const struct fact *declared = body->inputs.items[input]->declared;
    return (orun_shape){declared && declared->shape.rank == 1, {1}};
}

static void copy_slice(struct author *author, const struct cycle *cycle, const struct pile *pile,
                       struct turn turn, struct place slice, bool into_pile) {
    const orun_shape *shape = &pile->whole.tensor.shape;
    int axis = (int)pile->axis;
    int64_t bytes =
        shape_product(shape, axis + 1, shape->rank) * (int64_t)orun_type_size(pile->whole.tensor.type);
    size_t pitches[2] = {(size_t)bytes, (size_t)(bytes * shape->dims[axis])};
    struct place places[2] = {slice, pile->whole.place};
    places[1].offset +=
        bytes * (pile->backwards ? max_i64(shape->dims[axis] - 1, 0) - turn.number : turn.number);
    places[1].stride = pile->backwards ? -bytes : bytes;
    places[1].loop = turn.loop;
    add_statement(author, (struct statement){VERB_COPY, cycle->node,
                                             (struct place[]){places[into_pile], places[!into_pile]}, 2,
                                             .bytes = (size_t)bytes, .count = shape_product(shape, 0, axis),
                                             pitches[into_pile], pitches[!into_pile]});
}

/* Adds the body, and gives its results. In a C loop they have regions of their own, so that they may change
 * places. */
static orun_status add_turn(struct author *author, const struct cycle *cycle, struct turn turn,
                            const struct held *carried, struct held **results) {
    const struct graph *body = cycle->body;
    struct value *const *input = body->inputs.items + cycle->numbered;
    for (int i = 0; i < cycle->carried_count; i++)
        deliver(author, *input++, carried[i]);
    if (cycle->heeded)
        deliver(author, body->inputs.items[1],
                hold_constant(author, &(orun_value){ORUN_BOOL, single_shape(body, 1), .data = "\1"}));
    for (const struct pile *source = cycle->sources; source < cycle->sources + cycle->source_count;
         source++) {
        orun_value like = source->whole.tensor;
        shape_remove_axis(&like.shape, (int)source->axis);
        struct held slice = hold_new(author, NULL, &like);
        copy_slice(author, cycle, source, turn, slice.place, false);
        deliver(author, *input++, slice);
    }
    for (size_t i = 0; i < body->outputs.count; i++)
        author->values[body->outputs.items[i]->id].destination =
            turn.loop ? new_region(author, REGION_ARENA, 0) : NULL;
    TRY(add_graph(author, body));
    *results = JOB_NEW(author->job, struct held, body->outputs.count);
    for (size_t i = 0; i < body->outputs.count; i++)
        (*results)[i] = held_value(author, body->outputs.items[i]);
    if (!cycle->numbered)
        return ORUN_OK;
    orun_value *condition = &(*results)[0].tensor;
    if (condition->type != ORUN_BOOL || shape_count(&condition->shape) != 1)
        return refuse(author, cycle->node, NULL, "the condition from its body is not one bool");
    condition->shape = single_shape(body, 1);
    return ORUN_OK;
}

static orun_status check_alike(struct author *author, const struct cycle *cycle, int output,
                               const struct held *a, const struct held *b) {
    if (a->tensor.type == b->tensor.type && shape_equal(&a->tensor.shape, &b->tensor.shape))
        return ORUN_OK;
    return refuse(author, cycle->node, NULL, "output %d of its body changes from turn to turn, from %s to %s",
                  output, shape_text(NULL, &a->tensor.shape).chars, shape_text(NULL, &b->tensor.shape).chars);
}

static orun_status open_stacks(struct author *author, const struct cycle *cycle, const struct held *results,
                               int64_t turns) {
    for (int i = 0; i < cycle->stack_count; i++) {
        struct pile *stack = &cycle->stacks[i];
        orun_value whole = results[cycle->carried_count + i].tensor;
        orun_shape *shape = &whole.shape;
        stack->axis += stack->axis < 0 ? shape->rank + 1 : 0;
        if (shape->rank == MAX_RANK || stack->axis < 0 || stack->axis > shape->rank)
            return refuse(author, cycle->node, NULL, "scan output %d has no room for its new axis", i);
        for (int axis = shape->rank++; axis > stack->axis; axis--)
            shape->dims[axis] = shape->dims[axis - 1];
        shape->dims[stack->axis] = turns;
        if (!tensor_checked_bytes(whole.type, shape, &(size_t){0}))
            return refuse(author, cycle->node, NULL, "scan output %d is too large", i);
        stack->whole = hold_new(author, stack->whole.place.region, &whole);
    }
    return ORUN_OK;
}

static bool is_true(const struct held *condition) {
    return condition->tensor.data && *(const uint8_t *)condition->tensor.data;
}

/* Adds the head of the C loop, and gives the carried values their places in it. */
static struct held *open_loop(struct author *author, const struct cycle *cycle, int loop) {
    struct held *carried = JOB_NEW(author->job, struct held, cycle->carried_count);
    for (int i = 0; i < cycle->carried_count; i++) {
        carried[i] = hold_new(author, NULL, &cycle->carried[i].tensor);
        add_copy(author, cycle->node, carried[i].place, &cycle->carried[i]);
    }
    struct place places[3] = {0};
    if (cycle->limit)
        places[0] = held_value(author, cycle->limit).place;
    if (cycle->heeded)
        places[1] = carried[0].place;
    if (cycle->numbered) {
        struct held number =
            hold_new(author, NULL, &(orun_value){ORUN_INT64, .shape = single_shape(cycle->body, 0)});
        deliver(author, cycle->body->inputs.items[0], number);
        places[2] = number.place;
    }
    add_statement(author,
                  (struct statement){VERB_LOOP, cycle->node, places, 3, .count = cycle->turns, .loop = loop});
    return carried;
}

/* `*varies` says, after a failure, whether the turns might be written one by one. */
static orun_status add_rolled(struct author *author, struct cycle *cycle, bool *varies) {
    struct turn turn = {++author->loop_count, 0};
    struct held *carried = open_loop(author, cycle, turn.loop), *results;
    orun_status status = add_turn(author, cycle, turn, carried, &results);
    *varies = status == ORUN_OK || author->wanted;
    TRY(status);
    for (int i = 0; i < cycle->carried_count; i++)
        TRY(check_alike(author, cycle, i, &carried[i], &results[i]));
    bool may_stop = cycle->heeded && !(is_true(&cycle->carried[0]) && is_true(&results[0]));
    if (cycle->stack_count && (cycle->turns < 0 || may_stop))
        return refuse(author, cycle->node, NULL, "the length of its scan outputs depends on the data");
    TRY(open_stacks(author, cycle, results, cycle->turns));
    for (int i = 0; i < cycle->stack_count; i++)
        copy_slice(author, cycle, &cycle->stacks[i], turn, results[cycle->carried_count + i].place, true);
    for (int i = 0; i < cycle->carried_count; i++)
        add_copy(author, cycle->node, carried[i].place, &results[i]);
    add_statement(author, (struct statement){VERB_END, .loop = turn.loop});
    cycle->carried = carried;
    return ORUN_OK;
}

static orun_status stack_turns(struct author *author, const struct cycle *cycle, struct held *const *results,
                               int64_t turns) {
    if (!turns)
        return cycle->stack_count
                   ? refuse(author, cycle->node, NULL, "it has no turn to give its scan outputs a shape")
                   : ORUN_OK;
    TRY(open_stacks(author, cycle, results[0], turns));
    for (int64_t number = 0; number < turns; number++) {
        for (int i = 0, output = cycle->carried_count; i < cycle->stack_count; i++, output++) {
            TRY(check_alike(author, cycle, output, &results[0][output], &results[number][output]));
            copy_slice(author, cycle, &cycle->stacks[i], (struct turn){0, number},
                       results[number][output].place, true);
        }
    }
    return ORUN_OK;
}

static orun_status add_unrolled(struct author *author, struct cycle *cycle) {
    const char *undecided = "its shapes depend on the number of turns, which depends on the elements of %s";
    if (cycle->limit)
        return refuse(author, cycle->node, cycle->limit, undecided, quote(cycle->limit->name).chars);
    LIST(struct held *) results = {0};
    for (int64_t number = 0; number != cycle->turns; number++) {
        if (cycle->heeded && !cycle->carried[0].tensor.data) {
            const struct value *condition = number ? cycle->body->outputs.items[0] : cycle->node->inputs[1];
            return refuse(author, cycle->node, condition, undecided, quote(condition->name).chars);
        }
        if (cycle->heeded && !is_true(&cycle->carried[0]))
            break;
        if (++author->unrolled_turns > MOST_UNROLLED_TURNS)
            return refuse(author, cycle->node, NULL,
                          "each turn needs a plan of its own, and there are over %d", MOST_UNROLLED_TURNS);
        if (cycle->numbered)
            deliver(author, cycle->body->inputs.items[0],
                    hold_constant(author,
                                  &(orun_value){ORUN_INT64, single_shape(cycle->body, 0), .data = &number}));
        TRY(add_turn(author, cycle, (struct turn){0, number}, cycle->carried, &cycle->carried));
        JOB_PUSH(author->job, results, cycle->carried);
    }
    return stack_turns(author, cycle, results.items, (int64_t)results.count);
}

orun_status add_cycle(struct author *author, struct cycle *cycle) {
    size_t start = author->script->statements.count;
    bool varies;
    orun_status status = add_rolled(author, cycle, &varies);
    if (status == ORUN_OK || !varies)
        return status;
    author->script->statements.count = start;
    author->wanted = NULL;
    return add_unrolled(author, cycle);
}
