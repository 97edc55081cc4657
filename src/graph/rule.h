/* What an operator's shape rule works with.
 *
 * A rule states things that must hold, such as "these two dimensions are equal". Each statement makes the
 * facts on both sides more precise, or fails if they contradict it; so the same lines infer forwards and
 * backwards, and check real shapes. A rule returns ORUN_OK as soon as it can say no more. Element types are
 * already settled as far as the signature goes. Messages need not name the node or list its inputs: the
 * caller adds both. */
#ifndef GRAPH_RULE_H
#define GRAPH_RULE_H

#include "graph/op.h"

#include <inttypes.h>

/* What a failed statement found unequal, so that its caller can trace where each side came from. */
struct conflict {
    enum conflict_kind { CONFLICT_NONE, CONFLICT_TYPE, CONFLICT_RANK, CONFLICT_DIM } kind;
    int64_t sides[2];
};

struct rule {
    const struct node *node;
    struct fact **inputs;  /* NULL where one is left out; see also rule_input */
    struct fact **outputs; /* never NULL, even where the node leaves one out */
    struct symbols *symbols;
    bool may_bind;       /* false where the node might not run */
    const char *why_dyn; /* a rule may say why it leaves something Dyn: "it depends on the data" */
    struct pool *pool;   /* for symbolic elements, and for `kept` */
    orun_error *error;

    /* Infers a subgraph from facts about its inputs, and gives facts about its outputs. `*possible` is false
     * if it cannot run, which is an error only when it is reached; `error` then says why. NULL in a run. */
    orun_status (*infer_subgraph)(struct rule *rule, struct graph *graph, const struct fact *inputs,
                                  struct fact *outputs, bool *possible);
    void *context;
    const void *kept; /* what `infer` has worked out for `lower`, in the pool */
    struct conflict conflict;
};

#define RULE_FAIL(rule, ...) FAIL((rule)->error, ORUN_ERROR_MODEL, __VA_ARGS__)
#define RULE_UNSUPPORTED(rule, ...) FAIL((rule)->error, ORUN_ERROR_UNSUPPORTED, __VA_ARGS__)

/* RULE_FAIL, where two types, ranks or dimensions are to blame. */
#define RULE_CONFLICT(rule, kind, a, b, ...) \
    ((rule)->conflict = (struct conflict){kind, {a, b}}, RULE_FAIL(rule, __VA_ARGS__))

/* Starts a rule on facts of its own, which are Dyn and live in `pool`. Returns whether there was memory. */
bool rule_create(struct rule *rule, const struct node *node, struct pool *pool, orun_error *error);

/* Checks the types against the signature, then calls the operator's `infer`. */
orun_status rule_apply(struct rule *rule);

/* Puts the node in front of an error's message, and its inputs' facts behind it. */
void rule_explain(const struct rule *rule);

/* NULL if it is left out or past the last. */
static inline struct fact *rule_input(const struct rule *rule, int index) {
    return index < rule->node->input_count ? rule->inputs[index] : NULL;
}

/* NULL if it is left out or past the last. */
static inline struct fact *rule_output(const struct rule *rule, int index) {
    return node_output(rule->node, index) ? rule->outputs[index] : NULL;
}

/* For messages: "input 1" or "output 0". */
struct text rule_place(const struct rule *rule, const struct fact *fact);

/* Statements. Each does nothing for a NULL fact, so optional inputs and outputs need no test. An axis may be
 * negative, and a statement about one does nothing while the rank is Dyn. */
orun_status rule_kind(struct rule *rule, struct fact *fact, orun_kind kind); /* a tensor, sequence or map */
orun_status rule_type(struct rule *rule, struct fact *fact, orun_type type);
orun_status rule_rank(struct rule *rule, struct fact *fact, int64_t rank);
orun_status rule_min_rank(struct rule *rule, struct fact *fact, int rank);
orun_status rule_dim(struct rule *rule, struct fact *fact, int axis, int64_t dim);
orun_status rule_shape(struct rule *rule, struct fact *fact, const orun_shape *shape);
orun_status rule_fact(struct rule *rule, struct fact *fact, const struct fact *known);
orun_status rule_same_dim(struct rule *rule, struct fact *a, int a_axis, struct fact *b, int b_axis);
orun_status rule_same_shape(struct rule *rule, struct fact *a, struct fact *b);

/* Its type is the one that an int attribute numbers, or `fallback` if that is absent. */
orun_status rule_dtype(struct rule *rule, struct fact *fact, const char *attribute, orun_type fallback);

/* rank(b) = rank(a) + difference */
orun_status rule_ranks(struct rule *rule, struct fact *a, struct fact *b, int difference);

/* The dimensions [a_first, a_first + count) of `a` equal those of `b` from b_first. */
orun_status rule_same_dims(struct rule *rule, struct fact *a, int a_first, struct fact *b, int b_first,
                           int count);

/* It has exactly one element, whatever its rank: what exporters write for a scalar. */
orun_status rule_single(struct rule *rule, struct fact *fact);

/* `result` is the NumPy broadcast of the operands, NULLs aside, if the last `ignored` axes of each are left
 * out. */
orun_status rule_broadcast(struct rule *rule, struct fact *const *operands, int count, struct fact *result,
                           int ignored);

/* `fact` can be broadcast to the shape of `target`. */
orun_status rule_broadcasts_to(struct rule *rule, struct fact *fact, struct fact *target);

/* A whole rule: the first output has the shape of the first input. */
orun_status infer_same_shape(struct rule *rule);

/* Makes an axis non-negative, or fails if `rank` has no such axis. */
orun_status rule_axis(struct rule *rule, int64_t axis, int rank, int *normal);

/* Gives a shape of known rank a new axis, or fails if there is no room for one. */
orun_status rule_insert_axis(struct rule *rule, orun_shape *shape, int axis, int64_t dim);

/* A short list of integers, such as axes, pads or a shape. Its items are the dimensions of dim.h. */
struct ints {
    bool given;
    bool known; /* the count and every item are numbers */
    int count;  /* -1 if it is not known */
    int64_t at[MAX_ELEMENTS];
};

/* Reads a list that is an attribute in old opsets and an input in new ones. Pass NULL or -1 for a form that
 * does not exist. A list that is not given is known, and empty. */
orun_status rule_ints(struct rule *rule, const char *attribute, int input, struct ints *list);

/* A known list of axes as a set of bits. Fails if one is out of range or repeated. */
orun_status rule_axes(struct rule *rule, const struct ints *axes, int rank, unsigned *set);

/* Whether a fact can carry symbolic elements: a small tensor of integers or bools, of known shape. */
bool fact_carries_elements(const struct fact *fact);

/* States the elements of a fact that can carry them, and does nothing for any other. A number that the type
 * cannot hold becomes Dyn. A node whose outputs' elements all become numbers is never run. */
orun_status rule_elements(struct rule *rule, struct fact *fact, const int64_t *elements);

/* Makes a copy of a fact outlive the value that it is of: its `data` goes, or turns into elements. */
orun_status rule_detach(struct rule *rule, struct fact *copy);

#endif
