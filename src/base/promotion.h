/* The lattice of element types. Sets here may hold the two weak types. */
#ifndef BASE_PROMOTION_H
#define BASE_PROMOTION_H

#include "base/types.h"

#include <onnxrun/promotion.h>

#define WEAK_TYPES (TYPE(WEAK_INT) | TYPE(WEAK_FLOAT))

/* A type, and all that it can be promoted to. */
type_set types_above(orun_type type);

/* The least upper bound of a set that is not empty. It may be weak. */
orun_status types_bound(type_set types, orun_type *bound, orun_error *error);

/* What a weak type becomes: int32 or float32 if that is `preferred`, else a type above it that is, else int32
 * or float32 after all. Any other type stays. */
orun_type type_made_strong(orun_type type, type_set preferred);

#endif
