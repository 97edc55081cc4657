/* Activations, as the fused operators name them. */
#ifndef OPTIMIZE_ACTIVATION_H
#define OPTIMIZE_ACTIVATION_H

#include "optimize/rewrite.h"

struct named_activation {
    const char *name;
    int count; /* of parameters */
    float parameters[2];
};

/* Whether a node applies a function with constant parameters to its first input. `node` may be NULL. */
bool activation_of(const struct node *node, struct named_activation *activation);

/* Gives a node the attributes that name an activation, adds it, and replaces the root with it. */
void replace_with_activated(struct rewriter *rewriter, struct new_node node,
                            struct named_activation activation);

#endif
