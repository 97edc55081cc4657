/* A plan while it is being made: buffers that have no place yet, and the steps that use them. */
#ifndef LOWER_DRAFT_H
#define LOWER_DRAFT_H

#include "lower/lower.h"

enum storage {
    STORAGE_ARENA,
    STORAGE_WEIGHT, /* a constant that outlives the plan */
    STORAGE_TABLE,  /* a constant that the plan must copy */
    STORAGE_STATE,  /* a node's random stream, which lasts from run to run */
    STORAGE_SLOT    /* a value that lives outside the plan: an input, an output, or one between plans */
};

struct buffer {
    enum storage storage;
    size_t bytes;
    const void *data;          /* of a constant */
    size_t slot;               /* the id of its value */
    int first_step, last_step; /* that use it, or -1 */
    size_t offset;             /* in the arena */
};

struct buffer_place {
    int buffer;     /* -1 for NULL */
    int64_t offset; /* in bytes */
};

struct step {
    const struct kernel *kernel;
    const void *parameters;
    size_t parameter_bytes;
    int buffer_count;
    struct buffer_place *places;
    int64_t units;
    size_t scratch_bytes;
    double flops, bytes;
    const struct node *node;
};

/* Where a value would best be written: in a part of a larger one, if there is a `whole`. */
struct home {
    const struct fact *fact;
    struct home *whole;
    int axis;
    int64_t start;
    const struct view *view; /* once it is placed */
};

/* The head of a list that only grows, and that threads share: the forms derived from one node's weights. */
typedef _Atomic(struct derived *) derived_list;

void derived_free(derived_list *list);

struct draft {
    struct pool *pool;
    const struct isa *isa;
    bool optimized;
    derived_list *derived;   /* by the position of a node; NULL if there is no model to keep them in */
    uint64_t *streams, seed; /* the session's; the former by the position of a node, and 0 at first */
    LIST(struct buffer) buffers;
    LIST(struct step) steps;
    uint64_t table_bytes; /* asked for so far; past the limit, the draft is exhausted */
    bool exhausted;
};

/* A lowering with no rule and no inputs, to add steps with. */
static inline struct lowering draft_lowering(struct draft *draft, const struct node *node) {
    return (struct lowering){
        .node = node, .isa = draft->isa, .draft = draft, .pool = draft->pool, .optimized = draft->optimized};
}

/* Returns its index. */
int draft_add_buffer(struct draft *draft, const struct buffer *buffer);

/* Adds a buffer, sized for a tensor, and returns a row-major view of it. */
struct view draft_buffer(struct draft *draft, struct buffer buffer, orun_type type, const orun_shape *shape);

/* Lowers the node of an applied rule. `outputs` has room for a view of each, and `homes` may be NULL. */
orun_status draft_node(struct draft *draft, struct rule *rule, const struct view *const *inputs,
                       struct view *outputs, struct home *const *homes);

/* Makes the view's elements end up row-major in `target`, without a copy where the steps can write there. */
void draft_export(struct draft *draft, const struct node *node, const struct view *view,
                  struct buffer target);

/* Turns what lower_vector noted into steps, neighbours into one if `fuse`, and finds the buffers' lifetimes.
 * Call it once, last. */
orun_status draft_finish(struct draft *draft, bool fuse, orun_error *error);

/* Gives each arena buffer an offset, sharing space between those that are never live together. */
orun_status draft_place(struct draft *draft, size_t *arena_bytes, orun_error *error);

/* Runs a finished draft that has no slots, on the calling thread. */
orun_status draft_run(struct draft *draft, orun_error *error);

/* "an index is out of range" */
const char *fault_text(enum fault fault);

/* For draft_finish. */
void draft_find_lifetimes(struct draft *draft);
void draft_build_chains(struct draft *draft, bool fuse);
void draft_build_pipelines(struct draft *draft);

#endif
