/* A scan output: the slices that a body gives, turn by turn, stacked on new axes. */
#ifndef OPS_CONTROL_STACK_H
#define OPS_CONTROL_STACK_H

#include "ops/control/body.h"
#include "ops/sequence/slab.h"

struct stacking {
    int source, output; /* of the body, and of the node */
    int64_t axis;       /* where the new axes go; may be negative */
    orun_shape turns;   /* their sizes: the number of turns, after that of batches if there are any */
};

struct stack {
    struct stacking how;
    orun_value slice; /* the type and shape of each; the type is Dyn before the first */
    struct slabs slabs;
};

/* States a scan output. All slices must be alike, so what holds for the first holds for the rest. */
orun_status rule_stack(struct rule *rule, const struct body_facts *facts, const struct stacking *how);

/* These do nothing for an output that the node leaves out. */

/* Stores the body's output at a position, where `turns` is known from the start. With batches, positions
 * that get no slice are zero. */
orun_status stack_put(struct body *body, struct stack *stack, int64_t position);

/* Adds the body's output after the others, and counts it in `turns`. */
orun_status stack_push(struct body *body, struct stack *stack);

/* Completes the node's output. If there was no slice, inference says what one would have been like. */
orun_status stack_finish(struct body *body, struct stack *stack);

#endif
