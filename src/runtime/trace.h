/* The first half of making a plan: following real shapes through a stretch of nodes. */
#ifndef RUNTIME_TRACE_H
#define RUNTIME_TRACE_H

#include "runtime/plan.h"

enum origin { FROM_MODEL, FROM_SLOT, FROM_STRETCH };

/* A value that the stretch reads or makes. If its fact has `data`, it is a constant of the plan. */
struct traced {
    const struct value *value;
    enum origin origin;
    struct fact fact;
    bool written; /* the stretch makes it, and something after the stretch reads it */
    bool needed, has_view;
    size_t bytes; /* of a weight */
    int base;     /* of its slot in the plan */
    struct view view;
    struct home home;
};

/* Each fact of a traced node's rule is a part of one. */
static inline struct traced *traced_of(struct fact *fact) {
    return (struct traced *)((char *)fact - offsetof(struct traced, fact));
}

struct traced_node {
    struct rule rule; /* applied */
    bool needed;
};

struct trace {
    struct planner *planner;
    LIST(struct traced *) values;
    LIST(struct traced_node) nodes; /* those that did not fold into constants */
    int most_inputs, most_outputs;  /* of those */
    const struct node *stop;
    bool stop_is_direct;
    orun_error *error;
};

/* A planner has one trace at a time. What was in its pool is lost at the start. */
struct trace trace_start(struct planner *planner, orun_error *error);
void trace_end(const struct trace *trace);

/* Fills in a new trace, and the planner's `traced`. */
orun_status trace_stretch(struct trace *trace, const struct node *first);

/* Turns a traced stretch into a finished draft, whose buffers have no places yet. */
orun_status lower_stretch(struct trace *trace, struct draft *draft);

/* Applies a rule to real shapes. Its errors are the input's, as the model was accepted. */
orun_status rule_apply_at_run(struct rule *rule);

#endif
