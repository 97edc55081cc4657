/* The places in a tensor that indices pick, for the Gather and Scatter operators alike. */
#ifndef OPS_INDEX_SELECTION_H
#define OPS_INDEX_SELECTION_H

#include "lower/lower.h"
#include "ops/index/selection_kernel.h"

/* The place of each picked element is that in `places`, moved along `axis` by the one in `indices`. Both have
 * the shape of what is picked. Constant indices that are evenly spaced become strides of `places`. */
struct selection {
    struct view places, indices;
    struct indexed_axis axis;
    const struct kernel *gatherer;
    bool has_indices, constant;
};

/* A way of indexing, for the node being lowered, whose indices are its input 1. `shape` is that of what is
 * picked, and is not empty. */
typedef orun_status selector(struct lowering *lower, const struct view *data, const orun_shape *shape,
                             struct selection *selection);

selector select_slices;   /* as Gather does */
selector select_elements; /* as GatherElements does */
selector select_tuples;   /* as GatherND does */

/* As Gather does, for any views. */
orun_status select_along(struct lowering *lower, const struct view *data, const struct view *indices,
                         int axis, const orun_shape *shape, struct selection *selection);

/* As GatherElements does, for any views. The indices have the data's rank, and broadcast to `shape`. */
orun_status select_each(struct lowering *lower, const struct view *data, const struct view *indices, int axis,
                        const orun_shape *shape, struct selection *selection);

/* Whether `places` is all there is to it, and holds no place twice. False means "not proven". */
bool selection_is_distinct(const struct selection *selection);

/* The picked elements: a view of the data where that will do, and else a copy in the given layout. */
struct view gather_selection(struct lowering *lower, const struct selection *selection, struct layout layout);

/* Adds a step of scatter_kernel.h. `tallies` is NULL but for a mean. */
void scatter_selection(struct lowering *lower, const struct kernel *kernel, const struct selection *selection,
                       const struct view *updates, const struct view *tallies);

/* The types of indices that come in tuples. */
#define TUPLE_RULES(letter)      \
    {letter, TYPE(INT64), 11}, { \
        letter, TYPE(INT32), 29  \
    }

/* How the shapes of the data (input 0), the indices (input 1) and the picked elements relate. */
orun_status rule_select_elements(struct rule *rule, struct fact *picked);
orun_status rule_select_tuples(struct rule *rule, struct fact *picked);

#endif
