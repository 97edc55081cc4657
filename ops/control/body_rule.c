/* What the shape rules of control flow share, above all the fixed point over carried values. */
#include "ops/control/body.h"

#include <string.h>

orun_status rule_subgraph_counts(struct rule *rule, const char *attribute, size_t inputs, size_t outputs) {
    const struct graph *graph = attribute_graph(rule->node, attribute);
    if (graph->inputs.count != inputs)
        return RULE_FAIL(rule, "its %s has %zu inputs, but must have %zu", attribute, graph->inputs.count,
                         inputs);
    if (graph->outputs.count != outputs)
        return RULE_FAIL(rule, "its %s has %zu outputs, but must have %zu", attribute, graph->outputs.count,
                         outputs);
    return ORUN_OK;
}

orun_status rule_subgraph_fails(struct rule *rule, const char *attribute) {
    error_prepend(rule->error, "its %s cannot run: ", attribute);
    error_append(rule->error, "\n  outside its %s:", attribute);
    return rule->error->status;
}

bool facts_alike(const struct fact *a, const struct fact *b) {
    return (a->kind == b->kind || a->kind == ORUN_DYN_KIND || b->kind == ORUN_DYN_KIND) &&
           (a->type == b->type || !a->type || !b->type);
}

orun_status body_facts_open(struct rule *rule, struct body_facts *facts) {
    const struct graph *body = attribute_graph(rule->node, "body");
    size_t count = 2 * (body->inputs.count + body->outputs.count);
    facts->initial = POOL_NEW(rule->pool, struct fact, count);
    if (!facts->initial)
        return FAIL_MEMORY(rule->error);
    for (size_t i = 0; i < count; i++)
        facts->initial[i] = fact_dyn();
    facts->inputs = facts->initial + body->inputs.count;
    facts->first_outputs = facts->inputs + body->inputs.count;
    facts->outputs = facts->first_outputs + body->outputs.count;
    return ORUN_OK;
}

/* Has the carried inputs allow what the outputs feed back. Returns whether that changed any. */
static bool weaken(struct body_facts *facts) {
    bool changed = false;
    for (int i = 0; i < facts->carried; i++) {
        struct fact *input = &facts->inputs[facts->first_input + i], before = *input;
        fact_join(input, &facts->outputs[facts->first_output + i]);
        changed |= !fact_equal(input, &before) || input->elements != before.elements;
    }
    return changed;
}

static orun_status check_carried(struct rule *rule, const struct body_facts *facts) {
    for (int i = 0; i < facts->carried; i++) {
        const struct fact *input = &facts->initial[facts->first_input + i];
        const struct fact *output = &facts->first_outputs[facts->first_output + i];
        if (!facts_alike(input, output))
            return RULE_FAIL(rule, "carried value %d goes into its body as %s, but comes out as %s", i,
                             fact_text(rule->symbols, input).chars, fact_text(rule->symbols, output).chars);
    }
    return ORUN_OK;
}

/* The body is last inferred from inputs that hold for every turn, so rewrites may rely on its facts. */
orun_status body_facts_settle(struct rule *rule, struct body_facts *facts) {
    /* A change may pass along a chain of carried values, one per round. Giving up keeps the time linear. */
    enum { MOST_ROUNDS = 16 };
    struct graph *body = attribute_graph(rule->node, "body");
    for (size_t i = 0; i < body->inputs.count; i++) {
        TRY(rule_detach(rule, &facts->initial[i]));
        facts->inputs[i] = facts->initial[i];
    }
    TRY(rule->infer_subgraph(rule, body, facts->inputs, facts->outputs, &facts->possible));
    if (!facts->possible)
        return ORUN_OK;
    memcpy(facts->first_outputs, facts->outputs, body->outputs.count * sizeof *facts->outputs);
    TRY(check_carried(rule, facts));
    for (int round = 1; round <= MOST_ROUNDS && weaken(facts); round++) {
        for (int i = 0; round == MOST_ROUNDS && i < facts->carried; i++) {
            struct fact *input = &facts->inputs[facts->first_input + i];
            *input = (struct fact){.kind = ORUN_DYN_KIND, .type = input->type, .shape.rank = RANK_DYN};
        }
        TRY(rule->infer_subgraph(rule, body, facts->inputs, facts->outputs, &(bool){false}));
    }
    return ORUN_OK;
}

orun_status rule_body_tensor(struct rule *rule, const struct body_facts *facts, int output) {
    const struct fact *fact = &facts->first_outputs[output];
    if (fact->kind == ORUN_TENSOR || fact->kind == ORUN_DYN_KIND)
        return ORUN_OK;
    return RULE_FAIL(rule, "output %d of its body must be a tensor, but is %s", output,
                     fact_text(rule->symbols, fact).chars);
}

orun_status rule_carried(struct rule *rule, const struct body_facts *facts, int64_t fewest, int64_t most) {
    bool runs = dim_at_most(rule->symbols, 1, fewest);
    if (runs && !facts->possible)
        return rule_subgraph_fails(rule, "body");
    for (int i = 0; i < facts->carried; i++) {
        const struct fact *last =
            &(most == 1 ? facts->first_outputs : facts->outputs)[facts->first_output + i];
        struct fact result = runs ? *last : facts->initial[facts->first_input + i];
        if (facts->possible && most != 0)
            fact_join(&result, last);
        /* ONNX gives the result the type of the body's output, even if an optional went in. */
        if (facts->possible && last->kind != ORUN_DYN_KIND && !last->optional)
            result.optional = false;
        TRY(rule_fact(rule, rule->outputs[i], &result));
    }
    return ORUN_OK;
}
