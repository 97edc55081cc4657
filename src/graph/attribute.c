/* Reading and setting attributes. */
#include "graph/graph.h"

#include <string.h>

const struct attribute *attribute_find(const struct node *node, const char *name) {
    for (int i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].name[0] == name[0] && strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t attribute_int(const struct node *node, const char *name, int64_t fallback) {
    const struct attribute *attribute = attribute_find(node, name);
    return attribute ? attribute->ints[0] : fallback;
}

float attribute_float(const struct node *node, const char *name, float fallback) {
    const struct attribute *attribute = attribute_find(node, name);
    return attribute ? attribute->floats[0] : fallback;
}

const char *attribute_string(const struct node *node, const char *name, const char *fallback) {
    const struct attribute *attribute = attribute_find(node, name);
    return attribute ? attribute->strings[0].data : fallback;
}

struct graph *attribute_graph(const struct node *node, const char *name) {
    const struct attribute *attribute = attribute_find(node, name);
    return attribute ? attribute->graph : NULL;
}

static orun_value as_list(const struct attribute *attribute) {
    orun_value list = {.shape = {1, {attribute ? (int64_t)attribute->count : 0}}};
    switch (attribute ? attribute->type : ATTRIBUTE_OTHER) {
    case ATTRIBUTE_INT:
    case ATTRIBUTE_INTS:
        return (orun_value){ORUN_INT64, list.shape, .data = attribute->ints};
    case ATTRIBUTE_FLOAT:
    case ATTRIBUTE_FLOATS:
        return (orun_value){ORUN_FLOAT32, list.shape, .data = attribute->floats};
    case ATTRIBUTE_STRING:
    case ATTRIBUTE_STRINGS:
        return (orun_value){ORUN_STRING, list.shape, .data = attribute->strings};
    case ATTRIBUTE_TENSOR:
        list = *attribute->tensor;
        list.shape = (orun_shape){1, {shape_count(&list.shape)}};
        return list;
    default:
        return list;
    }
}

orun_value attribute_list(const struct node *node, const char *name) {
    return as_list(attribute_find(node, name));
}

static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at += length)
        if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

orun_status attribute_one_list(const struct node *node, const char *names, bool required, orun_value *list,
                               orun_error *error) {
    int found = 0;
    *list = as_list(NULL);
    for (int i = 0; i < node->attribute_count; i++) {
        orun_value candidate = as_list(&node->attributes[i]);
        if (candidate.shape.dims[0] && is_among(node->attributes[i].name, names)) {
            *list = candidate;
            found++;
        }
    }
    if (found > 1 || (required && !found))
        return FAIL(error, ORUN_ERROR_MODEL, "%s one of these attributes must have elements: %s",
                    found ? "only" : "exactly", names);
    return ORUN_OK;
}

orun_status attribute_choice(const struct node *node, const char *name, const char *choices, int *choice,
                             orun_error *error) {
    const char *given = attribute_string(node, name, "");
    *choice = 0;
    if (!given[0])
        return ORUN_OK;
    for (const char *at = choices; *at; at += *at == ' ', ++*choice) {
        const char *rest = given;
        for (; *at != ' ' && *at && *at == *rest; at++)
            rest++;
        if (!*rest && (*at == ' ' || !*at))
            return ORUN_OK;
        while (*at && *at != ' ')
            at++;
    }
    return FAIL(error, ORUN_ERROR_MODEL, "attribute '%s' is %s, but must be one of: %s", name,
                quote(given).chars, choices);
}

bool attribute_set(struct node *node, struct attribute attribute) {
    /* Nodes may share an array, so it is never changed in place. */
    struct attribute *attributes =
        POOL_NEW(&node->graph->module->pool, struct attribute, (size_t)node->attribute_count + 1);
    if (!attributes)
        return false;
    int count = 0;
    for (int i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, attribute.name) != 0)
            attributes[count++] = node->attributes[i];
    attributes[count++] = attribute;
    node->attributes = attributes;
    node->attribute_count = count;
    return true;
}
