/* A script while it is being written: where each value is, and what is known of it. */
#ifndef CODEGEN_AUTHOR_H
#define CODEGEN_AUTHOR_H

#include "codegen/script.h"
#include "runtime/plan.h"

/* A row-major tensor. It has `data` if its elements are known now. */
struct held {
    orun_value tensor;
    struct place place;
};

struct whereabouts {
    struct place place;
    struct region *destination; /* where it must be made, or NULL */
    bool known;                 /* its elements were, when it was last traced */
};

struct author {
    struct job *job;
    struct script *script;
    struct planner planner;
    struct slot *slots;         /* by value id */
    struct whereabouts *values; /* by value id */
    struct region **streams;    /* by node position */
    struct table constants;     /* from bytes to regions */
    int loop_count, unrolled_turns;
    const struct value *wanted; /* after a failure that knowing its elements might avoid */
    orun_error *error;
};

/* Fails at a node that cannot be compiled. `wanted` may be NULL. */
orun_status refuse(struct author *author, const struct node *node, const struct value *wanted,
                   const char *format, ...) PRINTF_LIKE(4);

struct region *new_region(struct author *author, enum region_kind kind, size_t bytes);

/* Memory for a tensor like this one: in `region`, or in a new one if that is NULL. */
struct held hold_new(struct author *author, struct region *region, const orun_value *like);

/* The elements are copied. */
struct held hold_constant(struct author *author, const orun_value *tensor);

struct held held_value(struct author *author, const struct value *value);

/* Makes a value a tensor that is already somewhere, with a copy if the value has a destination elsewhere. */
void deliver(struct author *author, const struct value *value, struct held held);

/* The places are copied. */
void add_statement(struct author *author, struct statement statement);
void add_copy(struct author *author, const struct node *node, struct place to, const struct held *from);

/* Adds the statements of a graph whose inputs have been delivered. */
orun_status add_graph(struct author *author, const struct graph *graph);

/* Applies the rule of a node with subgraphs to the real shapes, as a session does before it runs one. */
orun_status check_operands(struct author *author, const struct node *node);

orun_status add_if(struct author *author, const struct node *node);
orun_status add_loop(struct author *author, const struct node *node);
orun_status add_scan(struct author *author, const struct node *node);

#endif
