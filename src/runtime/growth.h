/* Caches that grow in place. Such a tensor is "roomy": it lies row-major in a larger shape, which has spare
 * capacity along one axis and follows from its own shape alone. */
#ifndef RUNTIME_GROWTH_H
#define RUNTIME_GROWTH_H

#include "runtime/plan.h"

/* Has an output of the main graph grow in place, if it is an input with more added, and if all that read
 * either can cope with their sharing a roomy block. Under an If, that may hold of only one branch. */
void let_cache_grow(struct slot *slots, const struct value *input, const struct value *output);

/* Gives the result of a branch to the slot of the If's output, as it lies. */
void slot_inherit(struct slot *heir, struct slot *result);

/* The shape that a tensor of a checked shape takes up in a slot. */
orun_shape slot_room(const struct slot *slot, const orun_shape *shape);

/* Whether a result of this shape fits where the slot's past already lies. */
bool slot_grows_in_place(const struct slot *slot, const orun_shape *shape);

/* Makes the roomy tensor in a slot dense, within its own memory. */
void slot_pack(struct slot *slot);

#endif
