/* The means by which rewrites add nodes and weights, and replace values. */
#include "optimize/rewrite.h"

#include <math.h>
#include <string.h>

static void *checked(struct rewriter *rewriter, void *memory) {
    rewriter->exhausted |= !memory;
    return memory;
}

/* Folding must not blow a small file up into a huge model, nor hold up a load that no timeout can stop. */
static bool worth_folding(struct module *module, const struct rule *rule) {
    enum { MOST_GROWTH = 8, ALWAYS_WORTH = 1 << 20 /* bytes */ };
    const struct node *node = rule->node;
    double budget = ALWAYS_WORTH, work = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && !value_is_weight(node->inputs[i]))
            return false;
        if (node->inputs[i])
            work += (double)fact_count(rule->inputs[i]) * (double)orun_type_size(rule->inputs[i]->type);
    }
    budget += MOST_GROWTH * work;
    for (int i = 0; i < node->output_count; i++) {
        const struct fact *fact = rule_output(rule, i);
        size_t bytes = 0;
        if (fact && (fact->kind != ORUN_TENSOR || !fact->type || fact->type == ORUN_STRING ||
                     !tensor_checked_bytes(fact->type, &fact->shape, &bytes)))
            return false;
        budget -= (double)bytes;
        work += (double)bytes;
    }
    return budget >= 0 &&
           module_affords_folding(module, work + (node->op->flops ? node->op->flops(rule) : 0));
}

static bool evaluate(struct rewriter *rewriter, const struct rule *rule, struct pool *pool) {
    const struct node *node = rule->node;
    void **outputs = checked(rewriter, POOL_NEW(pool, void *, (size_t)node->output_count));
    for (int i = 0; outputs && i < node->output_count; i++)
        if (node->outputs[i])
            outputs[i] = checked(rewriter, value_make_constant(node->outputs[i], rule->outputs[i]->type,
                                                               &rule->outputs[i]->shape));
    orun_status status = rewriter->exhausted ? ORUN_ERROR_MEMORY : rewriter->evaluate(rule, outputs);
    rewriter->exhausted |= status == ORUN_ERROR_MEMORY;
    /* Any other error is for a run to report, if it comes this way. */
    for (int i = 0; status != ORUN_OK && i < node->output_count; i++)
        if (node->outputs[i])
            value_release_data(node->outputs[i]);
    return status == ORUN_OK;
}

static bool infer_in(struct rewriter *rewriter, struct node *node, bool fold, struct pool *pool) {
    size_t count = (size_t)node->input_count + (size_t)node->output_count;
    struct fact *facts = checked(rewriter, POOL_NEW(pool, struct fact, count));
    struct fact **places = checked(rewriter, POOL_NEW(pool, struct fact *, count));
    if (!facts || !places)
        return false;
    for (int i = 0; i < (int)count; i++) {
        facts[i] = node_input(node, i) ? node->inputs[i]->fact : fact_dyn();
        places[i] = i >= node->input_count || node->inputs[i] ? &facts[i] : NULL;
    }
    struct rule rule = {node, places, places + node->input_count, rewriter->module->symbols,
                        .pool = &rewriter->module->pool};
    orun_status status = rule_apply(&rule);
    rewriter->exhausted |= status == ORUN_ERROR_MEMORY;
    if (status != ORUN_OK)
        return false;
    if (fold)
        return worth_folding(rewriter->module, &rule) && evaluate(rewriter, &rule, pool);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->fact = *rule.outputs[i];
    return true;
}

bool rewrite_infer(struct rewriter *rewriter, struct node *node, bool fold) {
    struct pool pool = {.allocator = rewriter->module->pool.allocator};
    bool done = infer_in(rewriter, node, fold, &pool);
    pool_release(&pool);
    return done;
}

static bool insert(struct rewriter *rewriter, struct node *node) {
    node_insert(node, rewriter->root);
    if (node_check_signature(node, NULL) == ORUN_OK && rewrite_infer(rewriter, node, false))
        return true;
    node_remove(node);
    return false;
}

struct node *rewrite_copy(struct rewriter *rewriter, const struct node *node, input_changer *change) {
    struct graph *graph = rewriter->root->graph;
    struct node *copy =
        checked(rewriter, node_create(graph, node->op, node->opset, node->input_count, node->output_count));
    if (!copy)
        return NULL;
    copy->name = node->name;
    copy->attributes = node->attributes;
    copy->attribute_count = node->attribute_count;
    bool whole = true;
    for (int i = 0; i < node->input_count; i++) {
        node_set_input(copy, i, node->inputs[i] ? change(rewriter, node->inputs[i]) : NULL);
        whole &= !node->inputs[i] || copy->inputs[i];
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node_set_output(copy, i, checked(rewriter, value_create(graph, node->outputs[i]->name)));
    return insert(rewriter, copy) && whole && !rewriter->exhausted ? copy : NULL;
}

struct value *rewrite_add(struct rewriter *rewriter, const struct new_node *wanted) {
    struct node *root = rewriter->root;
    int opset = wanted->domain ? 1 : NEW_NODE_OPSET, count = NEW_NODE_INPUTS;
    const struct op *op =
        rewriter->module->find_op(wanted->domain ? wanted->domain : "", wanted->name, opset);
    while (count && !wanted->inputs[count - 1])
        count--;
    struct node *node = op ? checked(rewriter, node_create(root->graph, op, opset, count, 1)) : NULL;
    struct value *output =
        checked(rewriter, value_create(root->graph, root->outputs[0] ? root->outputs[0]->name : ""));
    if (!node || !output || rewriter->exhausted)
        return NULL;
    node->name = root->name;
    if (wanted->like) {
        node->name = wanted->like->name;
        node->attributes = wanted->like->attributes;
        node->attribute_count = wanted->like->attribute_count;
    }
    for (int i = 0; i < NEW_NODE_ATTRIBUTES && wanted->attributes[i].name; i++)
        rewriter->exhausted |= !attribute_set(node, wanted->attributes[i]);
    for (int i = 0; i < count; i++)
        node_set_input(node, i, wanted->inputs[i]);
    node_set_output(node, 0, output);
    return insert(rewriter, node) ? output : NULL;
}

struct value *rewrite_constant(struct rewriter *rewriter, orun_type type, const orun_shape *shape,
                               const void *data) {
    struct value *value = checked(rewriter, value_create(rewriter->root->graph, ""));
    void *elements = value ? checked(rewriter, value_make_constant(value, type, shape)) : NULL;
    if (elements && data)
        memcpy(elements, data, (size_t)shape_count(shape) * orun_type_size(type));
    return elements ? value : NULL;
}

struct value *rewrite_ints(struct rewriter *rewriter, const int64_t *ints, int count) {
    return rewrite_constant(rewriter, ORUN_INT64, &(orun_shape){1, {count}}, ints);
}

static const void *kept(struct rewriter *rewriter, const void *data, size_t size) {
    return checked(rewriter, pool_copy(&rewriter->module->pool, data, size));
}

struct attribute ints_attribute(struct rewriter *rewriter, const char *name, const int64_t *ints, int count) {
    return (struct attribute){name, ATTRIBUTE_INTS, (size_t)count,
                              .ints = kept(rewriter, ints, (size_t)count * sizeof *ints)};
}

struct attribute int_attribute(struct rewriter *rewriter, const char *name, int64_t number) {
    return (struct attribute){name, ATTRIBUTE_INT, 1, .ints = kept(rewriter, &number, sizeof number)};
}

struct attribute floats_attribute(struct rewriter *rewriter, const char *name, const float *floats,
                                  int count) {
    return (struct attribute){name, ATTRIBUTE_FLOATS, (size_t)count,
                              .floats = kept(rewriter, floats, (size_t)count * sizeof *floats)};
}

struct attribute float_attribute(struct rewriter *rewriter, const char *name, float number) {
    return (struct attribute){name, ATTRIBUTE_FLOAT, 1, .floats = kept(rewriter, &number, sizeof number)};
}

struct attribute string_attribute(struct rewriter *rewriter, const char *name, const char *text) {
    orun_string string = {text, strlen(text)};
    return (struct attribute){name, ATTRIBUTE_STRING, 1, .strings = kept(rewriter, &string, sizeof string)};
}

void rewrite_replace_output(struct rewriter *rewriter, int output, struct value *value) {
    struct value *old = node_output(rewriter->root, output);
    if (!value || !old || rewriter->exhausted)
        return;
    old->replacement = value;
    value->use_count += old->use_count;
    old->use_count = 0;
    rewriter->fired = true;
}

void rewrite_replace(struct rewriter *rewriter, struct value *value) {
    rewrite_replace_output(rewriter, 0, value);
}

void rewrite_inline(struct rewriter *rewriter, struct graph *subgraph) {
    struct node *root = rewriter->root;
    for (struct node *node; (node = subgraph->first);) {
        subgraph->first = node->next;
        node->graph = root->graph;
        node_insert(node, root);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                node->outputs[i]->graph = root->graph;
    }
    subgraph->last = NULL;
    rewriter->reinfer = true;
}

struct node *sole_producer(const struct rewriter *rewriter, const struct value *value) {
    return value && value->use_count == 1 && value->graph == rewriter->root->graph ? value->producer : NULL;
}

bool is_scalar(const struct value *value, double *number) {
    if (!value || !value_is_weight(value) || fact_count(&value->fact) != 1 ||
        !type_in(value->fact.type, FLOATS | INTEGERS))
        return false;
    *number = fact_real(&value->fact, 0);
    return true;
}

bool is_finite_weight(const struct value *value) {
    if (!value || !value_is_weight(value) || value->fact.type != ORUN_FLOAT32)
        return false;
    const float *elements = value->fact.data;
    bool finite = true;
    for (int64_t i = 0, count = fact_count(&value->fact); i < count; i++)
        finite &= isfinite(elements[i]) != 0;
    return finite;
}

bool node_named(const struct node *node, const char *name) {
    return node && node->op->lower && strcmp(node->op->name, name) == 0;
}

bool node_among(const struct node *node, const char *const *names) {
    while (*names && !node_is(node, *names))
        names++;
    return *names != NULL;
}

unsigned kept_axes(const struct node *reduction) {
    const struct attribute *attribute = attribute_find(reduction, "axes");
    const struct value *input = node_input(reduction, 1);
    int rank = reduction->inputs[0]->fact.shape.rank;
    int64_t count = attribute                         ? (int64_t)attribute->count
                    : input && value_is_weight(input) ? fact_count(&input->fact)
                                                      : 0;
    if (count > rank || !attribute_int(reduction, "keepdims", 1))
        return 0;
    unsigned axes = 0;
    for (int i = 0; i < count; i++) {
        int64_t axis = attribute ? attribute->ints[i] : fact_element(&input->fact, i);
        if (axis < -rank || axis >= rank)
            return 0;
        axes |= 1U << (axis < 0 ? axis + rank : axis);
    }
    return axes;
}

bool has_shape(const struct value *value, orun_shape shape) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == DIM_DYN)
            return false;
    return shape.rank >= 0 && shape_equal(&value->fact.shape, &shape);
}
