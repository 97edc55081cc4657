/* If, as a C `if`; or as one branch alone, where the condition is known. */
#include "codegen/author.h"

static const struct graph *branch_of(const struct node *node, bool condition) {
    return attribute_graph(node, condition ? "then_branch" : "else_branch");
}

/* Has a branch make each output in the region for it, where there is one. */
static orun_status add_branch(struct author *author, const struct graph *branch,
                              struct region *const *regions, struct held *results) {
    for (size_t i = 0; i < branch->outputs.count; i++)
        author->values[branch->outputs.items[i]->id].destination = regions[i];
    TRY(add_graph(author, branch));
    for (size_t i = 0; i < branch->outputs.count; i++)
        results[i] = held_value(author, branch->outputs.items[i]);
    return ORUN_OK;
}

/* A branch that the shapes do not suit fails when it is taken, as it does in a session. */
static orun_status try_branch(struct author *author, const struct graph *branch,
                              struct region *const *regions, struct held **results) {
    size_t start = author->script->statements.count;
    *results = JOB_NEW(author->job, struct held, branch->outputs.count);
    orun_status status = add_branch(author, branch, regions, *results);
    if (status == ORUN_ERROR_UNSUPPORTED && !author->wanted)
        author->wanted = branch->owner->inputs[0];
    if (status != ORUN_ERROR_INPUT)
        return status;
    *results = NULL;
    author->script->statements.count = start;
    add_statement(author, (struct statement){VERB_FAIL, .node = branch->owner});
    return ORUN_OK;
}

static orun_status join_results(struct author *author, const struct node *node, struct held *results,
                                const struct held *others) {
    for (int i = 0; i < node->output_count; i++) {
        orun_value *a = &results[i].tensor;
        const orun_value *b = &others[i].tensor;
        if (node->outputs[i] && (a->type != b->type || !shape_equal(&a->shape, &b->shape)))
            return refuse(author, node, node->inputs[0],
                          "output %d is %s from one branch and %s from the other", i,
                          shape_text(NULL, &a->shape).chars, shape_text(NULL, &b->shape).chars);
        if (a->data != b->data) /* equal constants are one region */
            a->data = NULL;
    }
    return ORUN_OK;
}

static orun_status add_both(struct author *author, const struct node *node, struct region **regions,
                            struct held **results) {
    for (int i = 0; i < node->output_count; i++)
        regions[i] = regions[i] ? regions[i] : new_region(author, REGION_ARENA, 0);
    struct held condition = held_value(author, node->inputs[0]), *others;
    add_statement(author, (struct statement){VERB_IF, node, &condition.place, .place_count = 1});
    TRY(try_branch(author, branch_of(node, true), regions, results));
    add_statement(author, (struct statement){.verb = VERB_ELSE});
    TRY(try_branch(author, branch_of(node, false), regions, &others));
    add_statement(author, (struct statement){.verb = VERB_END});
    if (*results && others)
        return join_results(author, node, *results, others);
    *results = *results ? *results : others;
    return *results ? ORUN_OK : ORUN_ERROR_INPUT;
}

orun_status add_if(struct author *author, const struct node *node) {
    struct region **regions = JOB_NEW(author->job, struct region *, node->output_count);
    struct held *results = JOB_NEW(author->job, struct held, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        regions[i] = node->outputs[i] ? author->values[node->outputs[i]->id].destination : NULL;
    TRY(check_operands(author, node));
    const uint8_t *condition = held_value(author, node->inputs[0]).tensor.data;
    TRY(condition ? add_branch(author, branch_of(node, *condition), regions, results)
                  : add_both(author, node, regions, &results));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            deliver(author, node->outputs[i], results[i]);
    return ORUN_OK;
}
