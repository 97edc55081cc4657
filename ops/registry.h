/* The operators in this build. */
#ifndef OPS_REGISTRY_H
#define OPS_REGISTRY_H

#include "graph/op.h"

/* NULL past the last. */
const struct op *registry_at(size_t index);

/* An op_finder. */
const struct op *registry_find(const char *domain, const char *name, int opset);

#endif
