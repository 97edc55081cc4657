/* A node's attributes. Their names and types are checked against the operator when the node is made, so
 * reading one cannot fail. */
#ifndef GRAPH_ATTRIBUTE_H
#define GRAPH_ATTRIBUTE_H

#include "graph/fact.h"

struct node;

enum attribute_type {
    ATTRIBUTE_INT,
    ATTRIBUTE_INTS,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_STRING,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_TENSOR, /* sparse ones too, made dense */
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_TYPE,
    ATTRIBUTE_OTHER /* lists of tensors, graphs or types, which no operator takes */
};

/* A single int, float or string is a list of one. */
struct attribute {
    const char *name;
    enum attribute_type type;
    size_t count;
    union {
        const int64_t *ints;
        const float *floats;
        const orun_string *strings; /* each is also terminated */
        const orun_value *tensor;
        struct graph *graph;
        const struct fact *fact;
    };
};

/* NULL if it is absent. */
const struct attribute *attribute_find(const struct node *node, const char *name);

int64_t attribute_int(const struct node *node, const char *name, int64_t fallback);
float attribute_float(const struct node *node, const char *name, float fallback);
const char *attribute_string(const struct node *node, const char *name, const char *fallback);

/* NULL if it is absent. */
struct graph *attribute_graph(const struct node *node, const char *name);

/* The elements of a list or a tensor, as a tensor of one axis. It is empty and untyped if they are absent. */
orun_value attribute_list(const struct node *node, const char *name);

/* The same for whichever has elements, of attributes that exclude each other: "keys_floats keys_strings". If
 * none has, that is an error only if one is `required`. */
orun_status attribute_one_list(const struct node *node, const char *names, bool required, orun_value *list,
                               orun_error *error);

/* The position of a string attribute among `choices`, such as "constant reflect edge". The first is the
 * default, and any other string is an error that lists them. */
orun_status attribute_choice(const struct node *node, const char *name, const char *choices, int *choice,
                             orun_error *error);

/* Adds or replaces an attribute; what it points to is not copied. Returns whether there was memory. */
bool attribute_set(struct node *node, struct attribute attribute);

#endif
