/* Copies between views, either as steps of a plan or on the spot, so that an operator's `lower` and `run` can
 * be the same code. */
#ifndef OPS_MOVEMENT_COPIER_H
#define OPS_MOVEMENT_COPIER_H

#include "graph/host.h"
#include "lower/lower.h"

enum { COPIER_BUFFERS = 3 };

/* Start it with `lower` or with `host`. */
struct copier {
    struct lowering *lower;
    struct host *host;
    int buffer_count;
    char *buffers[COPIER_BUFFERS];
};

/* For a host: a view of a tensor, and one of its first output, in the shape that the rule has found. */
struct view copier_view(struct copier *copier, const orun_value *tensor);
orun_status copier_output(struct copier *copier, struct view *view);

/* As lower_copy, but of one type. The views may share a buffer, but no element. */
void copier_copy(const struct copier *copier, const struct view *to, const struct view *from);

#endif
