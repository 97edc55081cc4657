/* Keeps a growing state from costing a whole plan in each run.
 *
 * A decoder's shapes change with each token, but only around its attention. So the planner remembers what
 * each node saw when it was last traced, and ends a stretch where nodes that see the same again meet nodes
 * that do not. The plans of the former then keep applying. Where the seams fall affects only speed. */
#ifndef RUNTIME_SEAMS_H
#define RUNTIME_SEAMS_H

#include "runtime/trace.h"

/* What a stretch has passed so far. Start it zeroed. */
struct seams {
    const struct node *last;
    size_t earliest; /* the position from which no large value would cross */
    bool has_work, has_change;
    bool has_changed_work; /* after which the change is likely to be over */
};

/* Whether the stretch should end before a node. If not, the node counts as passed. */
bool seam_before(struct seams *seams, const struct planner *planner, const struct node *node);

#endif
