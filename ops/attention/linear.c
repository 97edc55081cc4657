/* LinearAttention. */
#include "kernels/clamp_size.h"
#include "lower/elementwise.h"
#include "ops/attention/attend.h"
#include "ops/attention/linear_kernel.h"

#include <math.h>

enum { Q, K, V, PAST, DECAY, BETA };
enum { Y, STATE, HISTORY };

static orun_status check_update_rule(struct rule *rule) {
    int choice;
    TRY(attribute_choice(rule->node, "update_rule", "gated_delta gated delta linear", &choice, rule->error));
    if ((choice < 2) != (rule_input(rule, DECAY) != NULL))
        return RULE_FAIL(rule, "decay must be given for the gated update rules, and for no other");
    if ((choice % 2 == 0) != (rule_input(rule, BETA) != NULL))
        return RULE_FAIL(rule, "beta must be given for the delta update rules, and for no other");
    return ORUN_OK;
}

/* The sizes are dimensions. */
static orun_status read_sizes(struct rule *rule, struct linear_parameters *p) {
    int64_t query_heads;
    TRY(rule_head_count(rule, "q_num_heads", &query_heads));
    TRY(rule_head_count(rule, "kv_num_heads", &p->key_heads));
    TRY(rule_groups(rule, query_heads, p->key_heads));
    p->readers = query_heads / p->key_heads;
    p->heads = p->key_heads;
    if (attribute_int(rule->node, "v_num_heads", 0)) {
        TRY(rule_head_count(rule, "v_num_heads", &p->heads));
        TRY(rule_groups(rule, p->heads, p->key_heads));
        if (p->readers > 1)
            return RULE_FAIL(rule, "with 'v_num_heads', 'q_num_heads' must equal 'kv_num_heads'");
    }
    TRY(rule_head_size(rule, rule->inputs[Q], query_heads, &p->depth));
    TRY(rule_head_size(rule, rule->inputs[V], p->heads, &p->columns));
    p->tokens = fact_dim(rule->inputs[Q], 1);
    return p->depth && p->columns ? ORUN_OK : RULE_FAIL(rule, "its heads are empty");
}

/* The last axis of an optional input has one of two sizes. */
static orun_status rule_either(struct rule *rule, struct fact *fact, int64_t one, int64_t other) {
    return fact && dim_known(fact_dim(fact, 2)) && fact_dim(fact, 2) != one ? rule_dim(rule, fact, 2, other)
                                                                            : ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *q = rule->inputs[Q], *y = rule->outputs[Y];
    struct fact *sequences[] = {
        y, q, rule->inputs[K], rule->inputs[V], rule_input(rule, DECAY), rule_input(rule, BETA)};
    TRY(check_update_rule(rule));
    for (size_t i = 0; i < COUNT_OF(sequences); i++) {
        TRY(rule_rank(rule, sequences[i], 3));
        TRY(rule_same_dims(rule, sequences[i], 0, y, 0, 2));
    }
    struct linear_parameters p;
    TRY(read_sizes(rule, &p));
    if (dim_known(p.depth))
        TRY(rule_dim(rule, rule->inputs[K], 2, dim_multiply(rule->symbols, p.key_heads, p.depth)));
    TRY(rule_either(rule, rule_input(rule, DECAY), p.heads, dim_multiply(rule->symbols, p.heads, p.depth)));
    TRY(rule_either(rule, rule_input(rule, BETA), 1, p.heads));
    TRY(rule_dim(rule, y, 2, dim_multiply(rule->symbols, p.readers, fact_dim(rule->inputs[V], 2))));
    orun_shape state = {4, {fact_dim(y, 0), p.heads, p.depth, p.columns}};
    TRY(rule_shape(rule, rule_input(rule, PAST), &state));
    TRY(rule_shape(rule, rule->outputs[STATE], &state));
    for (int output = STATE; output <= HISTORY && !rule_input(rule, PAST); output++)
        TRY(rule_type(rule, rule_output(rule, output), q->type));
    return rule_shape(rule, rule_output(rule, HISTORY),
                      &(orun_shape){5, {fact_dim(y, 0), p.tokens, p.heads, p.depth, p.columns}});
}

static orun_status lower(struct lowering *lower) {
    static const int buffers[] = {LINEAR_Q, LINEAR_K, LINEAR_V, LINEAR_PAST, LINEAR_DECAYS, LINEAR_RATES};
    struct linear_parameters p;
    TRY(read_sizes(lower->rule, &p));
    struct view y = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, Y)), history, inputs[COUNT_OF(buffers)];
    struct view state = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, STATE));
    struct step_request step = {&linear_attention,
                                PARAMETERS(p),
                                .buffers = {&y, &state, [LINEAR_PAST] = &state},
                                .units = p.tokens ? state.shape.dims[0] * p.heads : 0,
                                .scratch_bytes = clamp_size((2 * p.depth + p.columns) * sizeof(float)),
                                .flops = (double)p.tokens * (double)view_count(&state) *
                                         (5 + 2 * (double)p.readers)};
    for (int i = Q; i <= BETA; i++) {
        if (!lower_input(lower, i))
            continue;
        inputs[i] = i == DECAY ? lower_vector(lower, ORUN_FLOAT32, VECTOR_EXP, lower->inputs[i], NULL, 0, 0)
                               : *lower->inputs[i];
        inputs[i] = lower_dense(lower, &inputs[i], ORUN_FLOAT32);
        step.buffers[buffers[i]] = &inputs[i];
    }
    if (!lower_input(lower, PAST))
        lower_zero(lower, &state);
    if (lower_wants(lower, HISTORY)) {
        history = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, HISTORY));
        step.buffers[LINEAR_HISTORY] = &history;
    }
    p.decays = lower_input(lower, DECAY) ? inputs[DECAY].shape.dims[2] : 0;
    p.rates = lower_input(lower, BETA) ? inputs[BETA].shape.dims[2] : 0;
    p.scale = attribute_float(lower->node, "scale", 0);
    p.scale = p.scale != 0 ? p.scale : 1 / sqrtf((float)p.depth);
    lower_step(lower, &step);
    lower_output(lower, Y, &y);
    lower_output(lower, STATE, p.tokens ? &state : step.buffers[LINEAR_PAST]);
    lower_output(lower, HISTORY, &history);
    return ORUN_OK;
}

const struct op op_linear_attention = {
    .name = "LinearAttention",
    .since = 27,
    .inputs = "TTTS?T?T?",
    .outputs = "TSS?",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 27}, {'S', FLOATS & ~TYPE(FLOAT64), 27}),
    .attributes =
        "q_num_heads:int! kv_num_heads:int! v_num_heads:int update_rule:string scale:float chunk_size:int",
    .infer = infer,
    .lower = lower,
};
