/* Adds a whole model. Its nodes are copied; its weights, names and attributes are borrowed. */
#include "base/promotion.h"
#include "build/builder.h"

#include <string.h>

struct import {
    orun_builder *builder;
    const struct module *model;
    struct value **twins; /* by the id of the model's value */
};

/* Without its symbols, which mean nothing outside the model. */
static struct fact plain_fact(const struct fact *fact) {
    struct fact plain = fact ? *fact : fact_dyn();
    plain.data = plain.elements = NULL;
    shape_adopt(NULL, NULL, &plain.shape);
    return plain;
}

static orun_status copy_declaration(const struct import *import, const struct value *value) {
    struct fact declared = plain_fact(value->declared);
    struct value *twin = import->twins[value->id];
    return BUILT(import->builder,
                 !value->declared || (twin->declared = pool_copy(&import->builder->module->pool, &declared,
                                                                 sizeof declared)));
}

/* The builder keeps each model's memory alive, so an address stands for one weight. `*is_new` if it is met
 * for the first time. */
static orun_status share_weight(const struct import *import, const struct value *weight, bool *is_new) {
    orun_builder *builder = import->builder;
    struct value **twin = &import->twins[weight->id];
    *twin = table_get(&builder->shared, &weight->fact.data, sizeof(void *));
    *is_new = !*twin || !fact_equal(&(*twin)->fact, &weight->fact);
    if (!*is_new)
        return ORUN_OK;
    *twin = value_create(builder->module->main, weight->name);
    TRY(BUILT(builder, *twin));
    (*twin)->fact = weight->fact;
    (*twin)->fact.elements = NULL;
    (*twin)->blob = blob_retain(weight->blob);
    return BUILT(builder,
                 table_put(&builder->shared, &builder->scratch, &(*twin)->fact.data, sizeof(void *), *twin));
}

/* Before IR 4 every weight had to be an input, so none was meant as a default. */
static orun_status share_defaults(const struct import *import) {
    struct module *module = import->builder->module;
    for (size_t i = 0; import->model->ir_version >= 4 && i < import->model->defaults.count; i++) {
        const struct value *weight = import->model->defaults.items[i];
        bool is_new;
        TRY(share_weight(import, weight, &is_new));
        if (!is_new)
            continue;
        TRY(copy_declaration(import, weight));
        TRY(BUILT(import->builder, LIST_PUSH(&module->pool, module->defaults, import->twins[weight->id])));
    }
    return ORUN_OK;
}

/* An entry whose key is taken gets a suffix, unless it only repeats one. */
static orun_status share_metadata(orun_builder *builder, orun_metadata entry) {
    struct module *module = builder->module;
    bool taken = names_taken(&builder->keys, entry.key);
    for (size_t i = 0; taken && i < module->metadata.count; i++)
        if (name_stands_for(module->metadata.items[i].key, entry.key) &&
            strcmp(module->metadata.items[i].value, entry.value) == 0)
            return ORUN_OK;
    entry.key = names_claim(&builder->keys, entry.key);
    return BUILT(builder, entry.key && LIST_PUSH(&module->pool, module->metadata, entry));
}

/* Anything but a weight has been defined before it is read. */
static orun_status find_twin(const struct import *import, const struct value *value, struct value **twin) {
    bool is_new;
    if (!import->twins[value->id])
        TRY(share_weight(import, value, &is_new));
    *twin = import->twins[value->id];
    return ORUN_OK;
}

static orun_status define_twin(const struct import *import, const struct value *value, struct graph *graph) {
    return BUILT(import->builder, import->twins[value->id] = value_create(graph, value->name));
}

static orun_status copy_node(const struct import *import, const struct node *node, struct graph *graph,
                             struct node **copied);

static orun_status copy_subgraph(const struct import *import, struct node *owner, struct graph **place) {
    const struct graph *graph = *place;
    struct graph *copy = *place = graph_create(import->builder->module, owner);
    TRY(BUILT(import->builder, copy));
    copy->name = graph->name;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const struct value *input = graph->inputs.items[i];
        TRY(define_twin(import, input, copy));
        TRY(copy_declaration(import, input));
        TRY(BUILT(import->builder, graph_add_input(copy, import->twins[input->id])));
    }
    FOR_EACH_NODE (node, graph) {
        struct node *copied;
        TRY(copy_node(import, node, copy, &copied));
        node_insert(copied, NULL);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        struct value *output;
        TRY(find_twin(import, graph->outputs.items[i], &output));
        if (output->graph == copy)
            TRY(copy_declaration(import, graph->outputs.items[i]));
        TRY(BUILT(import->builder, graph_add_output(copy, output)));
    }
    return ORUN_OK;
}

static orun_status copy_node(const struct import *import, const struct node *node, struct graph *graph,
                             struct node **copied) {
    orun_builder *builder = import->builder;
    struct node *copy = *copied =
        node_create(graph, node->op, node->opset, node->input_count, node->output_count);
    TRY(BUILT(builder, copy && module_import(builder->module, op_domain(node->op), node->opset)));
    copy->name = node->name[0] ? names_claim(&builder->node_names, node->name) : "";
    copy->attributes =
        pool_copy(&builder->module->pool, node->attributes, node->attribute_count * sizeof *node->attributes);
    TRY(BUILT(builder, copy->name && copy->attributes));
    copy->attribute_count = node->attribute_count;
    for (int i = 0; i < node->input_count; i++) {
        struct value *input = NULL;
        if (node->inputs[i])
            TRY(find_twin(import, node->inputs[i], &input));
        node_set_input(copy, i, input);
    }
    FOR_EACH_SUBGRAPH (sub, copy)
        TRY(copy_subgraph(import, copy, &sub->graph));
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        TRY(define_twin(import, node->outputs[i], graph));
        node_set_output(copy, i, import->twins[node->outputs[i]->id]);
    }
    return ORUN_OK;
}

static orun_status connect_input(const struct import *import, const struct value *input,
                                 const orun_term *term) {
    orun_builder *builder = import->builder;
    struct value **given = &import->twins[input->id];
    struct fact wanted = plain_fact(input->declared);
    orun_type type;
    TRY(term_type(builder, term, &type));
    TRY(term_value(builder, term, type_in(wanted.type, types_above(type)) ? wanted.type : ORUN_DYN_TYPE,
                   given));
    struct fact has = builder_fact(builder, *given), both = has;
    if (!fact_meet(builder->module->symbols, &both, &wanted, false))
        return FAIL(&builder->error, ORUN_ERROR_MODEL, "input %s takes %s, but is given %s",
                    quote(input->name).chars, fact_text(import->model->symbols, input->declared).chars,
                    fact_text(builder->module->symbols, &has).chars);
    return inference_state(builder->inference, *given, &wanted);
}

struct fact width_fact(const orun_shape *shape) {
    struct fact fact = {.kind = ORUN_TENSOR, .shape = *shape};
    for (int axis = 0; axis < shape->rank - 1; axis++)
        fact.shape.dims[axis] = DIM_DYN;
    return fact;
}

/* Where inference leaves an output open, what the model declares fills it in. That is not done for sizes
 * other than the width, which files often declare as those that they were exported with. */
static orun_status complete_output(const struct import *import, const struct value *output,
                                   struct value *twin) {
    struct fact known = builder_fact(import->builder, twin), declared = plain_fact(&output->fact);
    declared.shape = width_fact(&declared.shape).shape;
    if (declared.shape.rank == 1 || (declared.shape.rank > 1 && fact_dim(&known, -1) != DIM_DYN))
        declared.shape.dims[declared.shape.rank - 1] = DIM_DYN;
    if (!fact_has_dyn(&known) || !fact_meet(import->builder->module->symbols, &known, &declared, false))
        return ORUN_OK;
    return inference_state(import->builder->inference, twin, &declared);
}

orun_status builder_model(orun_builder *builder, const struct module *model, const orun_term *inputs,
                          size_t count, orun_term *outputs) {
    const struct graph *graph = model->main;
    struct import import = {builder, model, POOL_NEW(&builder->scratch, struct value *, model->values.count)};
    struct value **results = POOL_NEW(&builder->scratch, struct value *, graph->outputs.count);
    TRY(BUILT(builder, import.twins && results && module_borrow(builder->module, model)));
    if (count != graph->inputs.count)
        return FAIL(&builder->error, ORUN_ERROR_MODEL, "it takes %zu input%s, but is given %zu",
                    graph->inputs.count, graph->inputs.count == 1 ? "" : "s", count);
    builder->module->ir_version = max_i64(builder->module->ir_version, max_i64(model->ir_version, 4));
    for (size_t i = 0; i < model->metadata.count; i++)
        TRY(share_metadata(builder, model->metadata.items[i]));
    for (size_t i = 0; i < count; i++)
        TRY(connect_input(&import, graph->inputs.items[i], &inputs[i]));
    TRY(share_defaults(&import));
    FOR_EACH_NODE (node, graph) {
        struct node *copy;
        TRY(copy_node(&import, node, builder->graph, &copy));
        TRY(builder_append(builder, copy));
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        TRY(find_twin(&import, graph->outputs.items[i], &results[i]));
        TRY(complete_output(&import, graph->outputs.items[i], results[i]));
    }
    *outputs = term_of(results, graph->outputs.count);
    return ORUN_OK;
}
