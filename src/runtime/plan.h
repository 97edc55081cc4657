/* A plan: the steps for a stretch of nodes, given the shapes that reach it.
 *
 * Most graphs are one stretch. A stretch ends early before a node that must compute directly, or whose shapes
 * depend on data that the stretch itself computes. Values pass from one to the next in slots. */
#ifndef RUNTIME_PLAN_H
#define RUNTIME_PLAN_H

#include "lower/draft.h"
#include "runtime/program.h"

/* Where a value lives while no plan holds it in its arena. */
struct slot {
    orun_value value;
    struct block storage;
    struct block callers; /* the caller's buffer, used in place of `storage` if it is set */
    bool from_shapes; /* it is small, and follows from shapes alone, so plans may treat it as a constant */
    bool roomy;       /* it has spare capacity along `axis`; see growth.h */
    int axis;
    const struct slot *past; /* of a roomy output: the input that it extends */
    bool inherits;           /* it is an output of an If, and takes over the memory of the branch's */
};

/* A slot that the plan reads, as it must be for the plan to apply; or one that it writes. */
struct crossing {
    size_t slot;
    orun_value value; /* the `data` of one that is read is NULL unless the elements matter too */
    bool from_shapes, roomy;
};

/* A buffer of a step: an offset from one of the plan's bases. */
struct address {
    int base;
    int64_t offset;
};

/* The first two bases. The slots that are read follow, then those written, then the constants. */
enum { BASE_NULL, BASE_ARENA, BASE_FIRST_SLOT };

struct planned_step {
    const struct kernel *kernel;
    const void *parameters;
    const struct address *addresses;
    int buffer_count;
    int64_t units;
    double flops, bytes;
    const struct node *node;
};

struct plan {
    struct pool pool;
    const struct node *stop; /* the first node after the stretch, or NULL */
    bool stop_is_direct;     /* that node must compute directly */
    bool fleeting;           /* it reads a growing cache, so it is not worth keeping once that has grown */
    size_t read_count, write_count, step_count;
    struct crossing *reads, *writes;
    struct planned_step *steps;
    char **bases;
    size_t arena_bytes, scratch_bytes;
};

/* What plans are made with. It keeps its memory from one to the next. */
struct planner {
    const struct program *program;
    const struct slot *slots;
    struct traced **traced; /* by value id; between plans, NULL for all but weights */
    struct pool pool;       /* for the plan in hand */
    struct pool lasting;
    bool seeks_seams;        /* see seams.h */
    uint64_t *digests;       /* by node position */
    uint64_t *streams, seed; /* see struct draft */
    /* The steps are for another machine, to run later: the program's `isa` only describes it, and no slot has
     * elements unless they follow from shapes. */
    bool for_target;
};

/* False if memory runs out. Release it in either case. */
bool planner_start(struct planner *planner, const struct program *program, const struct slot *slots,
                   orun_allocator allocator);
void planner_release(struct planner *planner);

/* Plans from `first` for as far as it can, from what the slots now hold. The plan lives in `memory`, an empty
 * pool that is no longer the caller's whatever happens. */
orun_status plan_create(struct planner *planner, const struct node *first, struct pool memory,
                        struct plan **plan, orun_error *error);
void plan_free(struct plan *plan);

#endif
