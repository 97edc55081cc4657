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
    bool needed, has_view;
    size_t bytes; /* of a weight */
    int base;     /* of its slot in the plan */
    struct view view;
    struct home home;
};

struct traced_node {
    struct rule rule; /* applied */
    bool needed;
};

struct trace {
    struct planner *planner;
    LIST(struct traced *) values;
    LIST(struct traced_node) nodes; /* those that did not fold into constants */
    const struct node *stop;
    bool stop_is_direct;
    orun_error *error;
};

/* Fills in a trace that has only its planner and error, and the planner's `traced`. */
orun_status trace_stretch(struct trace *trace, const struct node *first);

/* Turns a traced stretch into a finished draft, whose buffers have no places yet. */
orun_status lower_stretch(struct trace *trace, struct draft *draft);

/* Whether anything after the stretch reads a value that it makes. */
bool trace_writes(const struct trace *trace, const struct traced *traced);

/* Applies a rule to real shapes. Its errors are the input's, as the model was accepted. */
orun_status rule_apply_at_run(struct rule *rule);

#endif
