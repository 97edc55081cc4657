/* LSTM, GRU, RNN and com.microsoft.DynamicQuantizeLSTM: their signatures and their shape rule. */
#include "ops/recurrent/recurrent.h"

/* States the shape of a weight of [directions, multiple * hidden, ...]. */
static orun_status infer_weight(struct rule *rule, int input, int rank, int64_t directions, int multiple) {
    struct fact *weight = rule_input(rule, input), *r = rule->inputs[R];
    if (!weight)
        return ORUN_OK;
    TRY(rule_rank(rule, weight, rank));
    TRY(rule_dim(rule, weight, 0, directions));
    if (fact_dim(r, 2) == DIM_DYN && dim_known(fact_dim(weight, 1)))
        TRY(rule_dim(rule, r, 2, fact_dim(weight, 1) / multiple));
    return rule_dim(rule, weight, 1, dim_multiply(rule->symbols, fact_dim(r, 2), multiple));
}

static orun_status infer_weights(struct rule *rule, int64_t directions) {
    int gates = node_gates(rule->node);
    TRY(rule_rank(rule, rule->inputs[R], 3));
    if (attribute_find(rule->node, "hidden_size")) {
        int64_t hidden = attribute_int(rule->node, "hidden_size", 0);
        if (hidden < 0 || hidden > INT32_MAX)
            return RULE_FAIL(rule, "attribute 'hidden_size' is %" PRId64 ", which is not a size", hidden);
        TRY(rule_dim(rule, rule->inputs[R], 2, hidden));
    }
    TRY(infer_weight(rule, R, 3, directions, gates));
    TRY(infer_weight(rule, W, 3, directions, gates));
    TRY(infer_weight(rule, BIAS, 2, directions, 2 * gates));
    return infer_weight(rule, PEEPHOLES, 2, directions, 3);
}

/* The last three axes of a state or of Y, whose batch may come first. */
static orun_status infer_state(struct rule *rule, struct fact *state, int rank, int64_t directions,
                               bool batch_first) {
    TRY(rule_rank(rule, state, rank));
    TRY(rule_dim(rule, state, batch_first ? -2 : -3, directions));
    TRY(rule_same_dim(rule, rule->inputs[X], !batch_first, state, batch_first ? 0 : -2));
    return rule_same_dim(rule, rule->inputs[R], 2, state, -1);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[X], *lengths = rule_input(rule, LENGTHS);
    struct cell cells[2];
    int64_t directions, layout = attribute_int(rule->node, "layout", 0);
    if (layout != 0 && layout != 1)
        return RULE_FAIL(rule, "attribute 'layout' is %" PRId64 ", but must be 0 or 1", layout);
    TRY(read_cells(rule, cells, &directions));
    TRY(infer_weights(rule, directions));
    TRY(rule_rank(rule, x, 3));
    TRY(rule_same_dim(rule, x, 2, rule->inputs[W], 2));
    TRY(rule_rank(rule, lengths, 1));
    TRY(rule_same_dim(rule, x, !layout, lengths, 0));
    struct fact *states[] = {rule_input(rule, INITIAL_H), rule_input(rule, INITIAL_C),
                             rule_output(rule, FINAL_H), rule_output(rule, FINAL_C)};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        TRY(infer_state(rule, states[i], 3, directions, layout));
    TRY(infer_state(rule, rule_output(rule, Y), 4, directions, layout));
    return rule_same_dim(rule, x, (int)layout, rule_output(rule, Y), (int)layout);
}

/* There is a scale and a zero point for each direction, or for each column of each. */
static orun_status rule_code(struct rule *rule, struct fact *code, struct fact *weight) {
    TRY(rule_min_rank(rule, code, 1));
    TRY(rule_same_dim(rule, code, 0, weight, 0));
    if (code->shape.rank < 2)
        return ORUN_OK;
    TRY(rule_rank(rule, code, 2));
    return rule_same_dim(rule, code, 1, weight, 2);
}

static orun_status infer_quantized(struct rule *rule) {
    struct fact *given[R + 1], swapped[R + 1];
    for (int i = W; i <= R; i++) {
        TRY(rule_rank(rule, rule->inputs[i], 3));
        TRY(rule_code(rule, rule->inputs[scale_input(i)], rule->inputs[i]));
        TRY(rule_code(rule, rule->inputs[scale_input(i) + 1], rule->inputs[i]));
    }
    for (int i = W; i <= R; i++) {
        given[i] = rule->inputs[i];
        swapped[i] = (struct fact){
            .type = given[i]->type,
            .shape = {3, {fact_dim(given[i], 0), fact_dim(given[i], 2), fact_dim(given[i], 1)}}};
        rule->inputs[i] = &swapped[i];
    }
    orun_status status = infer(rule);
    rule->inputs[W] = given[W];
    rule->inputs[R] = given[R];
    return status;
}

static double flops(const struct rule *rule) {
    double weights = (double)fact_count(rule->inputs[W]) + (double)fact_count(rule->inputs[R]);
    return 2 * (double)shape_product(&rule->inputs[X]->shape, 0, 2) * weights;
}

#define CELL(kind)                                                                      \
    .since = 1, .prepare = prepare_recurrent, .lower = lower_recurrent, .flops = flops, \
    .data = &(const enum cell_kind) {                                                   \
        kind                                                                            \
    }
#define CELL_ATTRIBUTES                                                                               \
    "activation_alpha:floats activation_beta:floats activations:strings clip:float direction:string " \
    "hidden_size:int"

/* Before opset 7, `output_sequence` only says whether Y may be left out. */
#define RECURRENT(kind, own_attributes)                               \
    CELL(kind), .types = TYPES(FLOAT_RULES('T', 22)), .infer = infer, \
                .attributes = CELL_ATTRIBUTES " layout:int output_sequence:int" own_attributes

/* X and the state are not rounded to bytes. */
const struct op op_dynamic_quantize_lstm = {
    .domain = "com.microsoft",
    .name = "DynamicQuantizeLSTM",
    .inputs = "fQQf?i?f?f?f?fQfQ",
    .outputs = "f?f?f?",
    .types = TYPES({'Q', BYTE_INTEGERS, 1}),
    .attributes = CELL_ATTRIBUTES " input_forget:int",
    .infer = infer_quantized,
    CELL(CELL_LSTM),
};

const struct op op_lstm = {
    .name = "LSTM",
    .inputs = "TTTT?i?T?T?T?",
    .outputs = "T?T?T?",
    RECURRENT(CELL_LSTM, " input_forget:int"),
};

const struct op op_gru = {
    .name = "GRU",
    .inputs = "TTTT?i?T?",
    .outputs = "T?T?",
    RECURRENT(CELL_GRU, " linear_before_reset:int"),
};

const struct op op_rnn = {
    .name = "RNN",
    .inputs = "TTTT?i?T?",
    .outputs = "T?T?",
    RECURRENT(CELL_RNN, ""),
};
