/* Chooses the opsets of a file, and spells out what the engine accepts but the standard does not. */
#include "build/names.h"
#include "build/restate.h"

#include <string.h>

static orun_opset *find_import(const struct module *module, const char *domain) {
    for (size_t i = 0; i < module->opsets.count; i++)
        if (strcmp(module->opsets.items[i].domain, domain) == 0)
            return &module->opsets.items[i];
    return NULL;
}

int module_imported(const struct module *module, const char *domain) {
    return find_import(module, domain) ? (int)find_import(module, domain)->version : 0;
}

bool module_import(struct module *module, const char *domain, int version) {
    orun_opset *import = find_import(module, domain);
    if (import)
        import->version = max_i64(import->version, version);
    return import || LIST_PUSH(&module->pool, module->opsets, (orun_opset){domain, version});
}

const struct fact *known_fact(const struct restating *restating, const struct value *value) {
    const struct module *original = restating->original;
    return &(value->id < original->values.count ? original->values.items[value->id] : value)->fact;
}

/* Named for the node's result. Names are told apart at the end. */
static struct value *new_value(const struct node *node) {
    return value_create(node->graph, node_output(node, 0) ? node->outputs[0]->name : node->op->name);
}

orun_status restate_constant(const struct restating *restating, orun_value tensor, orun_type type,
                             struct value **constant) {
    *constant = new_value(restating->node);
    void *data = *constant ? value_make_constant(*constant, type, &tensor.shape) : NULL;
    return data ? orun_convert(type, data, tensor.type, tensor.data, shape_count(&tensor.shape),
                               restating->error)
                : FAIL_MEMORY(restating->error);
}

/* NULL when memory runs out. */
static struct node *insert_node(struct graph *graph, const char *op, struct value *first,
                                struct value *second, struct value *output, struct node *before) {
    int opset = module_imported(graph->module, "");
    struct node *node =
        first && output ? node_create(graph, graph->module->find_op("", op, opset), opset, second ? 2 : 1, 1)
                        : NULL;
    if (!node)
        return NULL;
    node_set_input(node, 0, first);
    if (second)
        node_set_input(node, 1, second);
    node_set_output(node, 0, output);
    node_insert(node, before);
    return node;
}

orun_status restate_before(const struct restating *restating, const char *op, struct value *first,
                           struct value *second, struct value **result) {
    struct node *node = restating->node;
    *result = new_value(node);
    return insert_node(node->graph, op, first, second, *result, node) ? ORUN_OK
                                                                      : FAIL_MEMORY(restating->error);
}

orun_status restate_after(const struct restating *restating, const char *op, struct value *second,
                          struct node **added) {
    struct node *node = restating->node;
    struct value *between = new_value(node);
    *added = insert_node(node->graph, op, between, second, node->outputs[0], node->next);
    if (!*added)
        return FAIL_MEMORY(restating->error);
    node_set_output(node, 0, between);
    return ORUN_OK;
}

orun_status restate_int(const struct restating *restating, struct node *node, const char *name,
                        int64_t number) {
    const int64_t *kept = pool_copy(&node->graph->module->pool, &number, sizeof number);
    return kept && attribute_set(node, (struct attribute){name, ATTRIBUTE_INT, 1, .ints = kept})
               ? ORUN_OK
               : FAIL_MEMORY(restating->error);
}

/* The greatest of no elements is the least number of the type, which a Cast from a wider one would wrap. */
static orun_status bound_extreme(const struct restating *restating, orun_type type, bool greatest) {
    int64_t range = (int64_t)1 << type_bits(type), least = type_in(type, SIGNED_INTEGERS) ? -range / 2 : 0;
    int64_t limit = greatest ? least : least + range - 1;
    struct value *bound;
    struct node *added;
    TRY(restate_constant(restating, (orun_value){ORUN_INT64, .data = &limit}, ORUN_INT32, &bound));
    return restate_after(restating, greatest ? "Max" : "Min", bound, &added);
}

/* Of the Reduce operators, the standard gives only ReduceMax and ReduceMin any integers of under 32 bits. */
static orun_status widen_reduction(const struct restating *restating) {
    struct node *node = restating->node, *narrowing;
    if (node->op->domain || strncmp(node->op->name, "Reduce", strlen("Reduce")) != 0)
        return ORUN_OK;
    orun_type type = known_fact(restating, node->inputs[0])->type;
    bool greatest = node_is(node, "ReduceMax"), extreme = greatest || node_is(node, "ReduceMin");
    if (!type_in(type, extreme && restating->opset >= 12 ? SMALL_INTEGERS & ~BYTE_INTEGERS : SMALL_INTEGERS))
        return ORUN_OK;
    struct value *wide;
    TRY(restate_before(restating, "Cast", node->inputs[0], NULL, &wide));
    TRY(restate_int(restating, wide->producer, "to", extreme ? ORUN_INT32 : ORUN_INT64));
    node_set_input(node, 0, wide);
    TRY(restate_after(restating, "Cast", NULL, &narrowing));
    TRY(restate_int(restating, narrowing, "to", type));
    return extreme && restating->opset >= 12 ? bound_extreme(restating, type, greatest) : ORUN_OK;
}

/* A subgraph may not return an outer value as it is. */
static orun_status own_outputs(struct graph *graph, orun_error *error) {
    for (size_t i = 0; i < graph->outputs.count; i++) {
        struct value **output = &graph->outputs.items[i];
        if ((*output)->graph == graph)
            continue;
        struct value *copy = value_create(graph, (*output)->name);
        if (!insert_node(graph, "Identity", *output, NULL, copy, NULL))
            return FAIL_MEMORY(error);
        *output = copy;
    }
    return ORUN_OK;
}

static orun_status restate_graph(const struct module *original, struct graph *graph, orun_error *error) {
    for (struct node *node = graph->first, *next; node; node = next) {
        next = node->next;
        struct restating restating = {original, node, module_imported(graph->module, op_domain(node->op)),
                                      error};
        TRY(upgrade_node(&restating));
        TRY(widen_reduction(&restating));
        FOR_EACH_SUBGRAPH (sub, node)
            TRY(restate_graph(original, sub->graph, error));
    }
    return own_outputs(graph, error);
}

/* The first version of the format that goes with an opset. */
static int ir_version_for(int opset) {
    static const uint8_t first_opsets[] = {[4] = 9, 10, 11, 12, 15, 19, 21, 23, 24, 25};
    int version = COUNT_OF(first_opsets) - 1;
    while (opset < first_opsets[version])
        version--;
    return version;
}

static bool import_opsets(const struct module *original, struct graph *graph) {
    FOR_EACH_NODE (node, graph) {
        struct restating restating = {original, node, module_imported(graph->module, op_domain(node->op)),
                                      NULL};
        if (!module_import(graph->module, op_domain(node->op), opset_needed(&restating)))
            return false;
        FOR_EACH_SUBGRAPH (sub, node)
            if (!import_opsets(original, sub->graph))
                return false;
    }
    return true;
}

orun_status standardize(const struct module *original, struct module **copy, orun_error *error) {
    struct module *module = *copy = module_clone(original);
    /* Twice, since what a node needs may depend on what the others do. */
    if (!module || !import_opsets(original, module->main) || !import_opsets(original, module->main))
        return FAIL_MEMORY(error);
    /* A file that keeps its opset keeps its version too. */
    int opset = module_imported(module, "");
    if (!original->remarks || opset != module_imported(original, ""))
        module->ir_version = max_i64(module->ir_version, ir_version_for(opset));
    TRY(restate_graph(original, module->main, error));
    struct pool scratch = {.allocator = module->pool.allocator};
    bool named = name_values_apart(module, &scratch);
    pool_release(&scratch);
    return named ? ORUN_OK : FAIL_MEMORY(error);
}
