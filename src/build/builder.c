/* A builder's life, its inputs and outputs, and its subgraphs. */
#include "build/builder.h"

#include <string.h>

orun_builder *builder_create(struct module *module, node_evaluator *evaluate, int opset) {
    if (!module)
        return NULL;
    struct pool scratch = {.allocator = module->pool.allocator};
    orun_builder *builder = POOL_NEW(&scratch, orun_builder, 1);
    if (!builder) {
        module_free(module);
        return NULL;
    }
    builder->scratch = scratch;
    builder->module = module;
    builder->graph = module->main;
    builder->opset = opset;
    builder->ports = builder->node_names = builder->keys =
        (struct names){&builder->scratch, .home = &module->pool};
    builder->inference = inference_open(module, evaluate, &builder->error);
    builder->status = BUILT(builder, builder->inference);
    module->main->name = "main";
    module->producer = "onnx-run";
    module->producer_version = ORUN_VERSION;
    return builder;
}

void orun_builder_free(orun_builder *builder) {
    if (!builder)
        return;
    inference_close(builder->inference);
    module_free(builder->module);
    pool_release(&builder->scratch);
}

orun_status orun_builder_status(const orun_builder *builder, orun_error *error) {
    if (!builder)
        return FAIL_MEMORY(error);
    if (builder->status != ORUN_OK && error)
        *error = builder->error;
    return builder->status;
}

const char *builder_keep(orun_builder *builder, const char *text) {
    return pool_string(&builder->module->pool, text, strlen(text));
}

struct fact builder_fact(const orun_builder *builder, const struct value *value) {
    struct fact fact = value->fact;
    fact.data = fact.elements = NULL;
    shape_resolve(builder->module->symbols, &fact.shape);
    return fact;
}

/* As in a file, only the main graph's inputs are declared with symbols. */
static orun_status declare(orun_builder *builder, struct value *value, bool with_symbols) {
    struct symbols *symbols = builder->module->symbols;
    struct fact fact = builder_fact(builder, value);
    shape_adopt(with_symbols ? symbols : NULL, symbols, &fact.shape);
    value->declared = pool_copy(&builder->module->pool, &fact, sizeof fact);
    return BUILT(builder, value->declared && !symbols_exhausted(symbols));
}

static orun_status declare_ports(orun_builder *builder, const struct graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        TRY(declare(builder, graph->inputs.items[i], !graph->owner));
    for (size_t i = 0; i < graph->outputs.count; i++)
        TRY(declare(builder, graph->outputs.items[i], false));
    return graph->outputs.count ? ORUN_OK : BUILD_FAIL(builder, "a graph needs at least one output");
}

orun_status builder_close(orun_builder *builder) {
    if (builder->graph->owner)
        return BUILD_FAIL(builder, "a subgraph was begun, but not ended");
    TRY(declare_ports(builder, builder->graph));
    inference_close(builder->inference);
    builder->inference = NULL;
    return ORUN_OK;
}

static orun_status claim_port(orun_builder *builder, const char **name) {
    if (!*name || !**name)
        return BUILD_FAIL(builder, "an input or output needs a name");
    if (!builder->graph->owner && names_taken(&builder->ports, *name))
        return BUILD_FAIL(builder, "there is already an input or output named %s", quote(*name).chars);
    *name = builder_keep(builder, *name);
    return BUILT(builder, *name && (builder->graph->owner || names_claim(&builder->ports, *name)));
}

static orun_status parse_fact(orun_builder *builder, const char *text, struct fact *fact) {
    return fact_parse(builder->module->symbols, text ? text : "", fact, &builder->error);
}

orun_status builder_input(orun_builder *builder, const char *name, const struct fact *fact,
                          struct value **input) {
    *input = value_create(builder->graph, name);
    TRY(BUILT(builder, *input && graph_add_input(builder->graph, *input)));
    return inference_state(builder->inference, *input, fact);
}

static orun_status add_input(orun_builder *builder, const char *name, const char *text, orun_term *term) {
    struct fact fact;
    struct value **input = POOL_NEW(&builder->scratch, struct value *, 1);
    TRY(BUILT(builder, input));
    TRY(claim_port(builder, &name));
    TRY(parse_fact(builder, text, &fact));
    *term = term_of(input, 1);
    return builder_input(builder, name, &fact, input);
}

orun_term orun_build_input(orun_builder *builder, const char *name, const char *fact) {
    orun_term input = orun_none();
    BUILD_STEP(builder, add_input(builder, name, fact, &input));
    return input;
}

static orun_status add_constant(orun_builder *builder, const char *name, const orun_value *tensor,
                                orun_term *term) {
    orun_term literal = orun_tensor(tensor);
    struct value **constant = POOL_NEW(&builder->scratch, struct value *, 1);
    TRY(BUILT(builder, constant));
    TRY(term_value(builder, &literal, ORUN_DYN_TYPE, constant));
    *term = term_of(constant, 1);
    return BUILT(builder, !name || !name[0] || ((*constant)->name = builder_keep(builder, name)));
}

orun_term orun_build_constant(orun_builder *builder, const char *name, const orun_value *tensor) {
    orun_term constant = orun_none();
    BUILD_STEP(builder, add_constant(builder, name, tensor, &constant));
    return constant;
}

/* A value has one name, so one that needs its own passes through Identity. */
orun_status builder_output(orun_builder *builder, const char *name, struct value *value) {
    if (!value->producer || value->graph != builder->graph ||
        table_get(&builder->outputs, &value->id, sizeof value->id)) {
        orun_term term = term_of(&value, 1);
        TRY(builder_node(builder, "Identity", &term, 1, &term));
        TRY(term_value(builder, &term, ORUN_DYN_TYPE, &value));
    }
    value->name = name;
    return BUILT(builder,
                 graph_add_output(builder->graph, value) &&
                     table_put(&builder->outputs, &builder->scratch, &value->id, sizeof value->id, value));
}

static orun_status add_output(orun_builder *builder, const char *name, const orun_term *term) {
    struct value *value;
    TRY(claim_port(builder, &name));
    TRY(term_value(builder, term, ORUN_DYN_TYPE, &value));
    return builder_output(builder, name, value);
}

void orun_build_output(orun_builder *builder, const char *name, orun_term value) {
    BUILD_STEP(builder, add_output(builder, name, &value));
}

/* Until a node takes the subgraph, one with no operator stands in as its owner. */
static orun_status begin_subgraph(orun_builder *builder) {
    int deepest = (int)builder->module->limits.nesting; /* every pass over a graph recurses this deep */
    if (++builder->depth > deepest)
        return FAIL(&builder->error, ORUN_ERROR_LIMIT, "subgraphs are nested deeper than the limit of %d",
                    deepest);
    struct node *stand_in = node_create(builder->graph, NULL, 0, 0, 0);
    builder->graph = stand_in ? graph_create(builder->module, stand_in) : NULL;
    return BUILT(builder, builder->graph);
}

void orun_build_begin(orun_builder *builder) {
    BUILD_STEP(builder, begin_subgraph(builder));
}

static orun_status end_subgraph(orun_builder *builder, orun_term *term) {
    struct graph *graph = builder->graph;
    if (!graph->owner)
        return BUILD_FAIL(builder, "a subgraph was ended, but none was begun");
    builder->depth--;
    builder->graph = graph->owner->graph;
    *term = (orun_term){TERM_SUBGRAPH, .data = graph};
    return declare_ports(builder, graph);
}

orun_term orun_build_end(orun_builder *builder) {
    orun_term subgraph = orun_none();
    BUILD_STEP(builder, end_subgraph(builder, &subgraph));
    return subgraph;
}

static orun_status assume(orun_builder *builder, const orun_term *term, const char *text) {
    struct value *value;
    struct fact fact;
    TRY(term_value(builder, term, ORUN_DYN_TYPE, &value));
    TRY(parse_fact(builder, text, &fact));
    TRY(inference_state(builder->inference, value, &fact));
    return value->producer ? declare(builder, value, false) : ORUN_OK;
}

void orun_build_assume(orun_builder *builder, orun_term value, const char *fact) {
    BUILD_STEP(builder, assume(builder, &value, fact));
}

static orun_status hand_out_fact(orun_builder *builder, const orun_term *term, const orun_fact **fact) {
    struct value *value;
    TRY(term_value(builder, term, ORUN_DYN_TYPE, &value));
    orun_fact known = {builder_fact(builder, value), builder->module->symbols};
    *fact = pool_copy(&builder->scratch, &known, sizeof known);
    return BUILT(builder, *fact);
}

const orun_fact *orun_build_fact(orun_builder *builder, orun_term value) {
    const orun_fact *fact = NULL;
    BUILD_STEP(builder, hand_out_fact(builder, &value, &fact));
    return fact;
}

static orun_status set_metadata(orun_builder *builder, const char *key, const char *value) {
    struct module *module = builder->module;
    if (!key || !value)
        return BUILD_FAIL(builder, "metadata needs both a key and a value");
    orun_metadata entry = {builder_keep(builder, key), builder_keep(builder, value)};
    TRY(BUILT(builder, entry.key && entry.value));
    for (size_t i = 0; i < module->metadata.count; i++) {
        if (strcmp(module->metadata.items[i].key, key) == 0) {
            module->metadata.items[i] = entry;
            return ORUN_OK;
        }
    }
    return BUILT(builder,
                 names_claim(&builder->keys, entry.key) && LIST_PUSH(&module->pool, module->metadata, entry));
}

void orun_build_metadata(orun_builder *builder, const char *key, const char *value) {
    BUILD_STEP(builder, set_metadata(builder, key, value));
}
