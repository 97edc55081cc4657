/* What Compress and Unique share: both keep some slices of their first input along `axis`, or without that
 * attribute, some of its elements. */
#ifndef OPS_SEARCH_SLICES_H
#define OPS_SEARCH_SLICES_H

#include "graph/host.h"

/* The input as [outer, count, inner], where `count` is that of the slices. They are dimensions. */
struct slices {
    int axis; /* of the first output */
    int64_t outer, count, inner;
};

/* States the shape of the first output, but for the number of slices that it keeps. */
orun_status rule_slices(struct rule *rule, struct slices *slices);

/* Makes the first output of the slices at `kept` positions. */
orun_status keep_slices(struct host *host, const struct slices *slices, const int64_t *positions,
                        int64_t kept);

#endif
