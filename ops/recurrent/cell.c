/* Reads the attributes that say what a recurrent cell computes. */
#include "ops/recurrent/recurrent.h"

#include <math.h>
#include <strings.h>

/* Each takes the first `parameters` of alpha and beta. The defaults are those of the operator of its name. */
static const struct {
    char name[16];
    int parameters;
    float alpha, beta;
} functions[GATE_OP_COUNT] = {
    [GATE_SIGMOID] = {"Sigmoid", 0, 0, 0},
    [GATE_TANH] = {"Tanh", 0, 1, 1},
    [GATE_RELU] = {"Relu", 0, 0, 0},
    [GATE_AFFINE] = {"Affine", 2, 1, 0},
    [GATE_LEAKY_RELU] = {"LeakyRelu", 1, 0.01F, 0},
    [GATE_THRESHOLDED_RELU] = {"ThresholdedRelu", 1, 1, 0},
    [GATE_SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    [GATE_HARD_SIGMOID] = {"HardSigmoid", 2, 0.2F, 0.5F},
    [GATE_ELU] = {"Elu", 1, 1, 0},
    [GATE_SOFTSIGN] = {"Softsign", 0, 0, 0},
    [GATE_SOFTPLUS] = {"Softplus", 0, 0, 0},
};

/* A list attribute whose items are consumed in order. */
struct queue {
    const struct attribute *list;
    size_t next;
};

static bool has_more(const struct queue *queue) {
    return queue->list && queue->next < queue->list->count;
}

static float take(struct queue *queue, bool wanted, float fallback) {
    return wanted && has_more(queue) ? queue->list->floats[queue->next++] : fallback;
}

struct queues {
    struct queue names, alphas, betas;
};

static orun_status read_function(struct rule *rule, struct queues *queues, struct gate_function *function) {
    if (has_more(&queues->names)) {
        const char *name = queues->names.list->strings[queues->names.next++].data;
        for (function->op = 0; strcasecmp(name, functions[function->op].name) != 0;)
            if (++function->op == GATE_OP_COUNT)
                return RULE_FAIL(rule, "attribute 'activations' names the unknown function %s",
                                 quote(name).chars);
    }
    int parameters = functions[function->op].parameters;
    function->alpha = take(&queues->alphas, parameters > 0, functions[function->op].alpha);
    function->beta = take(&queues->betas, parameters > 1, functions[function->op].beta);
    return ORUN_OK;
}

orun_status read_cells(struct rule *rule, struct cell cells[2], int64_t *directions) {
    enum { FORWARD, REVERSE, BIDIRECTIONAL };
    const struct node *node = rule->node;
    int direction, kind = node_kind(node);
    TRY(attribute_choice(node, "direction", "forward reverse bidirectional", &direction, rule->error));
    *directions = direction == BIDIRECTIONAL ? 2 : 1;
    float clip = attribute_float(node, "clip", INFINITY);
    if (!(clip > 0))
        return RULE_FAIL(rule, "attribute 'clip' is %g, but must be positive", (double)clip);
    int first = kind == CELL_RNN ? ROLE_CANDIDATE : ROLE_GATE,
        end = kind == CELL_LSTM ? ROLE_COUNT : ROLE_OUTPUT;
    struct queues queues = {{attribute_find(node, "activations"), 0},
                            {attribute_find(node, "activation_alpha"), 0},
                            {attribute_find(node, "activation_beta"), 0}};
    /* The default of RNN lists two functions even for one direction, and exporters write that out. */
    int64_t needed = *directions * (end - first),
            named = queues.names.list ? (int64_t)queues.names.list->count : 0;
    if (named && named != needed && !(kind == CELL_RNN && named == 2))
        return RULE_FAIL(rule, "attribute 'activations' has %" PRId64 " entries, but needs %" PRId64, named,
                         needed);
    for (struct cell *cell = cells; cell < cells + *directions; cell++) {
        *cell = (struct cell){.kind = kind,
                              .reverse = direction == REVERSE || cell > cells,
                              .coupled = attribute_int(node, "input_forget", 0) != 0};
        cell->usual = isinf(clip) && !cell->coupled && !rule_input(rule, PEEPHOLES);
        for (int role = first; role < end; role++) {
            struct gate_function *function = &cell->functions[role];
            function->op = usual_gate_op(role);
            /* As in ONNX Runtime, the clip bounds the sums of the gates and not the state of an LSTM. */
            function->clip = role == ROLE_OUTPUT ? INFINITY : clip;
            TRY(read_function(rule, &queues, function));
            cell->usual &= function->op == (int32_t)usual_gate_op(role);
        }
    }
    return ORUN_OK;
}
