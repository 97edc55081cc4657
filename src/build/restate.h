/* What standard.c and upgrade.c share as they restate one node of a clone. */
#ifndef BUILD_RESTATE_H
#define BUILD_RESTATE_H

#include "build/standard.h"

struct restating {
    const struct module *original;
    struct node *node;
    int opset; /* of the node's domain, in the file to be written */
    orun_error *error;
};

/* standard.c */

/* What inference found of a value, in the original. */
const struct fact *known_fact(const struct restating *restating, const struct value *value);

/* A new weight, converted to `type`. */
orun_status restate_constant(const struct restating *restating, orun_value tensor, orun_type type,
                             struct value **constant);

/* Puts a new node in front, whose `result` is a new value. `second` may be NULL. */
orun_status restate_before(const struct restating *restating, const char *op, struct value *first,
                           struct value *second, struct value **result);

/* Has the node's first output pass through a new node, `added`, before anything reads it. */
orun_status restate_after(const struct restating *restating, const char *op, struct value *second,
                          struct node **added);

orun_status restate_int(const struct restating *restating, struct node *node, const char *name,
                        int64_t number);

/* upgrade.c */

/* The node's opset, or the later one that first has all that it takes to state the node. */
int opset_needed(const struct restating *restating);

/* Gives the node the same meaning in the file's opset, or fails. */
orun_status upgrade_node(const struct restating *restating);

#endif
