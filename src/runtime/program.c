/* The part of planning that is done once for a model. */
#include "runtime/program.h"

#include "infer/infer.h"
#include "lower/lower.h"
#include "optimize/optimize.h"
#include "runtime/evaluate.h"

#include <limits.h>

/* Has a node of the graph make each of its outputs, and no value serve as two. Then every output has memory
 * of its own, which a caller may replace and which a loop may feed back. */
static orun_status separate_outputs(struct graph *graph, bool *is_output, orun_error *error) {
    for (size_t i = 0; i < graph->outputs.count; i++) {
        struct value *value = graph->outputs.items[i];
        if (value->producer && value->graph == graph && !is_output[value->id]) {
            is_output[value->id] = true;
            continue;
        }
        struct node *node =
            node_create(graph, graph->module->find_op("", "Identity", INT_MAX), INT_MAX, 1, 1);
        struct value *copy = value_create(graph, value->name);
        if (!node || !copy)
            return FAIL_MEMORY(error);
        node->inputs[0] = value; /* the output's use passes to the node */
        node_set_output(node, 0, copy);
        node_insert(node, NULL);
        copy->fact = value->fact;
        copy->use_count = 1;
        graph->outputs.items[i] = copy;
    }
    return ORUN_OK;
}

static orun_status prepare_graph(struct program *program, struct graph *graph, bool *is_output,
                                 orun_error *error) {
    TRY(separate_outputs(graph, is_output, error));
    FOR_EACH_NODE (node, graph) {
        node->position = program->node_count++;
        struct preparation preparation = {node, program->isa, &program->module->pool, error};
        orun_status status = node->op->prepare ? node->op->prepare(&preparation) : ORUN_OK;
        if (status != ORUN_OK) {
            error_prepend(error, "%s: ", node_text(node).chars);
            return status;
        }
        FOR_EACH_SUBGRAPH (sub, node)
            TRY(prepare_graph(program, sub->graph, is_output, error));
    }
    return ORUN_OK;
}

struct reader {
    struct program *program;
    const struct node *node;
};

static void note_read(void *context, struct value **place) {
    const struct reader *reader = context;
    if ((*place)->graph == reader->node->graph)
        reader->program->last_read[(*place)->id] = reader->node->position;
}

static void find_last_reads(struct program *program, struct graph *graph) {
    FOR_EACH_NODE (node, graph) {
        node_visit_reads(node, note_read, &(struct reader){program, node});
        FOR_EACH_SUBGRAPH (sub, node)
            find_last_reads(program, sub->graph);
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        program->last_read[graph->outputs.items[i]->id] = SIZE_MAX;
}

orun_status program_create(struct program *program, struct module *module, const struct isa *isa,
                           bool optimize, orun_error *error) {
    *program = (struct program){.module = module, .isa = isa, .optimized = optimize};
    if (optimize)
        TRY(optimize_module(module, evaluate_node, error));
    else
        TRY(infer_module(module, TRUST_CHECKED, evaluate_node, error));
    bool *is_output = POOL_NEW(&module->pool, bool, module->values.count);
    if (!is_output)
        return FAIL_MEMORY(error);
    TRY(prepare_graph(program, module->main, is_output, error));
    program->last_read = POOL_NEW(&module->pool, size_t, module->values.count);
    program->derived = POOL_NEW(&module->pool, derived_list, program->node_count);
    if (!program->last_read || !program->derived)
        return FAIL_MEMORY(error);
    find_last_reads(program, module->main);
    return ORUN_OK;
}

void program_free(struct program *program) {
    for (size_t i = 0; program->derived && i < program->node_count; i++)
        derived_free(&program->derived[i]);
    module_free(program->module);
    *program = (struct program){0};
}
