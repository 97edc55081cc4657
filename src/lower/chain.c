/* Fuses neighbouring vector operations into chains. Each is first noted as a step with no kernel; once the
 * draft is whole, it is known which results anything else reads. */
#include "lower/draft.h"
#include "lower/elementwise.h"

#include <string.h>

struct operation {
    enum vector_op op;
    float alpha, beta;
    struct view result, inputs[2]; /* all of one shape */
    int constant_input;            /* the one that is a single known number, or -1 */
    float constant;
};

static bool is_single(const struct view *view) {
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->shape.dims[axis] > 1 && view->strides[axis])
            return false;
    return true;
}

struct view lower_vector(struct lowering *lower, orun_type type, enum vector_op op, const struct view *a,
                         const struct view *b, float alpha, float beta) {
    const struct view *inputs[] = {a, b ? b : a};
    orun_shape shape = shape_broadcast(&a->shape, &inputs[1]->shape);
    struct operation operation = {op, alpha, beta, lower_new_like(lower, type, &shape, inputs, 2),
                                  .constant_input = -1};
    for (int i = 0; i < 2; i++) {
        operation.inputs[i] = view_broadcast(inputs[i], &shape);
        orun_value constant = {.type = inputs[i]->type, .data = lower_constant_data(lower, inputs[i])};
        if (b && constant.data && shape_count(&shape) && is_single(inputs[i])) {
            operation.constant_input = i;
            operation.constant = (float)tensor_real(&constant, 0);
        }
    }
    lower_step(lower,
               &(struct step_request){NULL, PARAMETERS(operation), .buffers = {&operation.result, a, b},
                                      .units = shape_count(&shape) > 0});
    return operation.result;
}

/* Consecutive operations that may become one step. */
struct run {
    const struct draft *draft;
    int first, count; /* steps */
};

static const struct operation *operation_at(struct run run, int index) {
    return run.draft->steps.items[run.first + index].parameters;
}

/* The operation of the run that makes a view's buffer, or a negative number. */
static int maker_of(struct run run, const struct view *view) {
    const struct buffer *buffer = &run.draft->buffers.items[view->buffer];
    int index = buffer->first_step - run.first;
    return index >= 0 && operation_at(run, index)->result.buffer == view->buffer ? index : -1;
}

/* Whether the next step reads a result of the run, and reads none but element for element. */
static bool next_joins(struct run run) {
    size_t next = (size_t)run.first + (size_t)run.count;
    if (run.count == CHAIN_LINKS || next == run.draft->steps.count || run.draft->steps.items[next].kernel)
        return false;
    bool joins = false;
    for (int i = 0; i < 2; i++) {
        const struct view *input = &operation_at(run, run.count)->inputs[i];
        int maker = maker_of(run, input);
        if (maker >= 0 && !view_equal(input, &operation_at(run, maker)->result))
            return false;
        joins |= maker >= 0;
    }
    return joins;
}

static bool result_escapes(struct run run, int index) {
    const struct buffer *buffer = &run.draft->buffers.items[operation_at(run, index)->result.buffer];
    return buffer->storage != STORAGE_ARENA || buffer->last_step >= run.first + run.count ||
           index == run.count - 1;
}

struct chain {
    struct links links;
    const struct view *operands[LOOP_OPERANDS];
    int outputs, count, temporaries;
};

/* The row of an operand, which is added if it is new; -1 if there is no room. */
static int operand_row(struct chain *chain, const struct view *view) {
    for (int i = chain->outputs; i < chain->count; i++)
        if (view_equal(chain->operands[i], view))
            return i;
    if (chain->count == LOOP_OPERANDS)
        return -1;
    chain->operands[chain->count] = view;
    return chain->count++;
}

/* The first temporary whose contents no later operation reads; -1 if there is none. */
static int temporary_row(struct chain *chain, int *busy_until, int step, int last_step) {
    for (int i = 0; i < CHAIN_TEMPORARIES; i++) {
        if (busy_until[i] <= step) {
            busy_until[i] = last_step;
            chain->temporaries = (int)max_i64(chain->temporaries, i + 1);
            return CHAIN_FIRST_TEMPORARY + i;
        }
    }
    return -1;
}

/* Returns false if the run needs too many operands or temporaries. */
static bool assign_rows(struct run run, struct chain *chain) {
    int rows[CHAIN_LINKS], busy_until[CHAIN_TEMPORARIES] = {0};
    chain->outputs = chain->count = chain->temporaries = 0;
    for (int i = run.count - 1; i >= 0; i--) {
        const struct view *result = &operation_at(run, i)->result;
        rows[i] = result_escapes(run, i) ? operand_row(chain, result) : CHAIN_FIRST_TEMPORARY;
    }
    chain->outputs = chain->count;
    for (int i = 0; i < run.count; i++) {
        const struct operation *operation = operation_at(run, i);
        int inputs[2];
        for (int j = 0; j < 2; j++) {
            int maker = maker_of(run, &operation->inputs[j]);
            inputs[j] = j == operation->constant_input ? CHAIN_CONSTANT
                        : maker >= 0                   ? rows[maker]
                                                       : operand_row(chain, &operation->inputs[j]);
        }
        if (rows[i] == CHAIN_FIRST_TEMPORARY)
            rows[i] = temporary_row(chain, busy_until, run.first + i,
                                    run.draft->buffers.items[operation->result.buffer].last_step);
        if (rows[i] < 0 || inputs[0] < 0 || inputs[1] < 0)
            return false;
        chain->links.at[i] =
            (struct link){(uint8_t)operation->op, (uint8_t)rows[i], (uint8_t)inputs[0], (uint8_t)inputs[1],
                          operation->constant,    operation->alpha, operation->beta};
    }
    chain->links.count = (int16_t)run.count;
    return true;
}

/* Leaves single inputs in place, unless a link would then have no row to read. */
static void keep_singles(struct map_parameters *map, const struct links *links) {
    unsigned singles = map_singles(map) | 1U << CHAIN_CONSTANT;
    for (const struct link *link = links->at; link < links->at + links->count; link++)
        if (singles >> link->a & singles >> link->b & 1)
            singles &= ~(1U << (link->a == CHAIN_CONSTANT ? link->b : link->a));
    map->singles = (uint8_t)singles;
    for (int i = map->outputs; i < map->loop.operands; i++)
        if (singles >> i & 1 && map->operands[i].stored == ORUN_FLOAT32)
            map->operands[i].staging = -1;
}

static void add_chain(struct lowering *lower, struct chain *chain) {
    enum { LINK_FLOPS = 4 };
    struct chain_parameters parameters = {0};
    struct map_parameters *map = &parameters.map;
    struct links *links = &chain->links;
    struct step_request step = {&map_chain, &parameters,
                                .flops = LINK_FLOPS * links->count * (double)view_count(chain->operands[0])};
    orun_type computed[LOOP_OPERANDS];
    for (int i = 0; i < chain->count; i++) {
        step.buffers[i] = chain->operands[i];
        computed[i] = ORUN_FLOAT32;
    }
    size_t staging = map_lay_out(map, chain->operands, computed, chain->outputs, chain->count);
    keep_singles(map, links);
    links->temporaries = (int32_t)staging;
    links->temporary_floats = (int16_t)map_tile(map);
    size_t start = bytes_through_loop(map, &map->loop),
           size = (size_t)((char *)&links->at[links->count] - (char *)links);
    memcpy((char *)&parameters + start, links, size);
    step.parameter_bytes = start + size;
    step.scratch_bytes = staging + (size_t)chain->temporaries * map_tile(map) * sizeof(float);
    step.units = loop_turns(&map->loop);
    lower_step(lower, &step);
}

void draft_build_chains(struct draft *draft, bool fuse) {
    const struct draft noted = *draft;
    draft->steps.count = 0; /* each new step takes the place of one that has been read */
    for (int at = 0; at < (int)noted.steps.count && !draft->exhausted;) {
        if (noted.steps.items[at].kernel) {
            draft->exhausted = !LIST_PUSH(draft->pool, draft->steps, noted.steps.items[at]);
            at++;
            continue;
        }
        struct run run = {&noted, at, 1};
        while (fuse && next_joins(run))
            run.count++;
        struct chain chain = {0};
        while (!assign_rows(run, &chain))
            run.count--;
        at += run.count;
        struct lowering lower = draft_lowering(draft, noted.steps.items[at - 1].node);
        add_chain(&lower, &chain);
    }
}
