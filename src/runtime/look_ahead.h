/* Brings the graph into cache ahead of a trace, as a run leaves none of it there. */
#ifndef RUNTIME_LOOK_AHEAD_H
#define RUNTIME_LOOK_AHEAD_H

#include "runtime/plan.h"

/* Call it for each node in turn, just before that is traced. */
void look_ahead(const struct planner *planner, const struct node *node);

#endif
