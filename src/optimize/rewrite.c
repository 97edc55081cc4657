/* The means by which rewrites add nodes and weights, and replace values. */
#include "optimize/rewrite.h"

#include <string.h>

static void *checked(struct rewriter *rewriter, void *memory) {
    rewriter->exhausted |= !memory;
    return memory;
}

bool rewrite_apply_rule(struct rewriter *rewriter, const struct node *node, struct pool *scratch,
                        struct rule *rule) {
    if (!rule_create(rule, node, scratch, NULL)) {
        rewriter->exhausted = true;
        return false;
    }
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            *rule->inputs[i] = node->inputs[i]->fact;
    rule->symbols = rewriter->module->symbols;
    rule->pool = &rewriter->module->pool; /* the outputs' elements outlive the rule */
    orun_status status = rule_apply(rule);
    rewriter->exhausted |= status == ORUN_ERROR_MEMORY;
    return status == ORUN_OK;
}

static bool infer_outputs(struct rewriter *rewriter, struct node *node) {
    struct pool scratch = {.allocator = rewriter->module->pool.allocator};
    struct rule rule;
    bool holds = rewrite_apply_rule(rewriter, node, &scratch, &rule);
    for (int i = 0; holds && i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->fact = *rule.outputs[i];
    pool_release(&scratch);
    return holds;
}

static bool insert(struct rewriter *rewriter, struct node *node) {
    node_insert(node, rewriter->root);
    if (node_check_signature(node, NULL) == ORUN_OK && infer_outputs(rewriter, node))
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
