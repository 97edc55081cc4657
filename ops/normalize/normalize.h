/* What the normalization operators share. */
#ifndef OPS_NORMALIZE_NORMALIZE_H
#define OPS_NORMALIZE_NORMALIZE_H

#include "lower/softmax.h"

static inline float read_epsilon(const struct node *node) {
    return attribute_float(node, "epsilon", 1e-5F);
}

/* The type that the attribute `stash_type` names, which must be a float. */
orun_status read_stash_type(struct rule *rule, orun_type *type);

/* The type to normalize the first input in: never narrower than float32, itself or the stash type. */
orun_status choose_computed_type(struct rule *rule, orun_type *type);

/* Adds axes of size 1 to a view that starts with the channels, so that it broadcasts to [N, C, ...]. */
struct view along_channels(const struct view *view, int rank);

double normalization_flops(const struct rule *rule);

#endif
