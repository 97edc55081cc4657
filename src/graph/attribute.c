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

orun_status attribute_choice(const struct node *node, const char *name, const char *choices, int *choice,
                             orun_error *error) {
    const char *given = attribute_string(node, name, "");
    *choice = 0;
    if (!given[0])
        return ORUN_OK;
    for (const char *word = choices; *word; ++*choice) {
        size_t length = strcspn(word, " ");
        if (strncmp(given, word, length) == 0 && !given[length])
            return ORUN_OK;
        word += length + (word[length] == ' ');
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
