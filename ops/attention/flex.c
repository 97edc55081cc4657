/* ai.onnx.preview.FlexAttention. Its subgraphs come between the stages. A rewrite makes each stage a node,
 * and where it cannot, each is run on the spot. */
#include "lower/draft.h"
#include "lower/matmul.h"
#include "lower/softmax.h"
#include "ops/attention/attend.h"
#include "ops/control/body.h"
#include "ops/elementwise/elementwise.h"

enum { Q, K, V };

static const char *const modifiers[] = {"score_mod", "prob_mod"};

/* What the modifiers take and give. */
static orun_status rule_scores(struct rule *rule, struct fact *scores) {
    const struct fact *q = rule->inputs[Q];
    *scores = (struct fact){.kind = ORUN_TENSOR, .shape = q->shape};
    scores->shape.dims[3] = fact_dim(rule->inputs[K], 2);
    return rule_softmax_precision(rule, q->type ? type_for_compute(q->type) : ORUN_DYN_TYPE, &scores->type);
}

static orun_status rule_modified(struct rule *rule, const char *modifier, const struct fact *scores,
                                 struct fact result) {
    if (fact_meet(rule->symbols, &result, scores, false))
        return ORUN_OK;
    return RULE_FAIL(rule, "its %s gives %s, but must give %s", modifier,
                     fact_text(rule->symbols, &result).chars, fact_text(rule->symbols, scores).chars);
}

static orun_status infer(struct rule *rule) {
    struct fact scores, result;
    TRY(rule_attention(rule, rule->inputs[Q], rule->inputs[K], rule->inputs[V], rule->outputs[0]));
    TRY(rule_scores(rule, &scores));
    for (size_t i = 0; rule->infer_subgraph && i < COUNT_OF(modifiers); i++) {
        struct graph *graph = attribute_graph(rule->node, modifiers[i]);
        bool possible;
        if (!graph)
            continue;
        TRY(rule_subgraph_counts(rule, modifiers[i], 1, 1));
        TRY(rule->infer_subgraph(rule, graph, &scores, &result, &possible));
        TRY(possible ? rule_modified(rule, modifiers[i], &scores, result)
                     : rule_subgraph_fails(rule, modifiers[i]));
    }
    return ORUN_OK;
}

/* Each makes a tensor in groups from two others. */
typedef struct view stage(struct lowering *lower, const struct view *a, const struct view *b);

static struct view score(struct lowering *lower, const struct view *q, const struct view *k) {
    orun_type type = type_for_compute(q->type);
    struct view scale = lower_scalar(lower, type, attention_scale(lower->node, q->shape.dims[4]));
    struct view scaled = lower_loops(lower, &multiply_loops, type, q, &scale),
                columns = view_swap_axes(k, 3, 4);
    return lower_matmul(lower, &scaled, &columns, NULL);
}

static struct view normalize(struct lowering *lower, const struct view *scores, const struct view *v) {
    (void)v;
    return lower_softmax(lower, scores, 4);
}

static struct view weigh(struct lowering *lower, const struct view *probabilities, const struct view *v) {
    return lower_matmul(lower, probabilities, v, NULL);
}

static struct view view_of(struct draft *draft, const orun_value *tensor, int64_t groups) {
    struct buffer buffer = {.storage = STORAGE_WEIGHT, .data = tensor->data};
    struct view view = draft_buffer(draft, buffer, tensor->type, &tensor->shape);
    return view_groups(&view, groups);
}

static orun_status run_stage(struct host *host, stage *compute, const orun_value *a, const orun_value *b,
                             const orun_value *result) {
    struct draft draft = {.pool = host->rule->pool, .isa = host->isa};
    struct lowering lower = draft_lowering(&draft, host->node);
    struct view first = view_of(&draft, a, b->shape.dims[1]), second = view_of(&draft, b, b->shape.dims[1]);
    struct view made = compute(&lower, &first, &second);
    made = lower_as_type(&lower, &made, result->type);
    draft_export(&draft, host->node, &made, (struct buffer){.storage = STORAGE_WEIGHT, .data = result->data});
    TRY(draft_finish(&draft, true, host->error));
    return draft_run(&draft, host->error);
}

static orun_status modify(struct host *host, const char *modifier, const struct fact *scores,
                          orun_value *tensor) {
    const struct graph *graph = attribute_graph(host->node, modifier);
    const orun_value *result = tensor;
    if (graph)
        TRY(host_call(host, graph, tensor, &result));
    *tensor = *result;
    return rule_modified(host->rule, modifier, scores, fact_of(tensor));
}

static orun_status run(struct host *host) {
    struct fact scores;
    orun_value y = fact_tensor(host->rule->outputs[0]);
    size_t bytes;
    void *data;
    TRY(host_tensor(host, 0, y.type, &y.shape, &data));
    y.data = data;
    TRY(rule_scores(host->rule, &scores));
    if (!shape_count(&y.shape))
        return ORUN_OK;
    if (!tensor_checked_bytes(scores.type, &scores.shape, &bytes))
        return FAIL_MEMORY(host->error);
    TRY(host_scratch(host, 2 * bytes, &data));
    orun_value raw = {.type = scores.type, .shape = scores.shape, .data = data}, probabilities = raw;
    probabilities.data = (char *)data + bytes;
    TRY(run_stage(host, score, host->inputs[Q], host->inputs[K], &raw));
    TRY(modify(host, modifiers[0], &scores, &raw));
    TRY(run_stage(host, normalize, &raw, host->inputs[V], &probabilities));
    TRY(modify(host, modifiers[1], &scores, &probabilities));
    return run_stage(host, weigh, &probabilities, host->inputs[V], &y);
}

const struct op op_flex_attention = {
    .domain = "ai.onnx.preview",
    .name = "FlexAttention",
    .since = 1,
    .inputs = "TTT",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 1}),
    .attributes = "scale:float softmax_precision:int score_mod:graph prob_mod:graph",
    .infer = infer,
    .run = run,
};

static orun_status lower_stage(struct lowering *lower, stage *compute) {
    int64_t groups = lower->inputs[1]->shape.dims[1];
    struct view a = view_groups(lower->inputs[0], groups), b = view_groups(lower->inputs[1], groups);
    struct view made = compute(lower, &a, &b);
    made = lower_reshape(lower, &made, lower_shape(lower, 0));
    lower_output(lower, 0, &made);
    return ORUN_OK;
}

static orun_status lower_scores(struct lowering *lower) {
    return lower_stage(lower, score);
}

static orun_status lower_weighing(struct lowering *lower) {
    return lower_stage(lower, weigh);
}

/* It takes V only to check it. */
static orun_status infer_scores(struct rule *rule) {
    struct fact scores, y = {.kind = ORUN_TENSOR, .shape.rank = RANK_DYN};
    TRY(rule_attention(rule, rule->inputs[Q], rule->inputs[K], rule->inputs[V], &y));
    TRY(rule_scores(rule, &scores));
    TRY(rule_type(rule, rule->outputs[0], scores.type));
    return rule_shape(rule, rule->outputs[0], &scores.shape);
}

static orun_status infer_weighing(struct rule *rule) {
    struct fact *probabilities = rule->inputs[0], *v = rule->inputs[1], *y = rule->outputs[0];
    TRY(rule_rank(rule, probabilities, 4));
    TRY(rule_rank(rule, y, 4));
    TRY(rule_shape(
        rule, v,
        &(orun_shape){4, {fact_dim(probabilities, 0), DIM_DYN, fact_dim(probabilities, 3), DIM_DYN}}));
    TRY(rule_same_dims(rule, probabilities, 0, y, 0, 3));
    TRY(rule_same_dim(rule, v, 3, y, 3));
    return rule_groups(rule, fact_dim(y, 1), fact_dim(v, 1));
}

#define STAGE .domain = INTERNAL_DOMAIN, .since = 1, .types = TYPES({'T', FLOATS, 1}, {'S', FLOATS, 1})

const struct op op_flex_scores = {
    .name = "FlexScores",
    STAGE,
    .inputs = "TTT",
    .outputs = "S",
    .attributes = "scale:float softmax_precision:int",
    .infer = infer_scores,
    .lower = lower_scores,
};

const struct op op_flex_weighing = {
    .name = "FlexWeighing",
    STAGE,
    .inputs = "ST",
    .outputs = "T",
    .infer = infer_weighing,
    .lower = lower_weighing,
};
