/* Type promotion: the common type of operands that differ. docs/making-models.md gives the lattice. */
#ifndef ONNXRUN_PROMOTION_H
#define ONNXRUN_PROMOTION_H

#include <onnxrun/core.h>

/* The types of bare literals, which yield to a tensor's: float16 + 1.5 is float16. No tensor has them. */
#define ORUN_WEAK_INT ((orun_type)30)
#define ORUN_WEAK_FLOAT ((orun_type)31)

/* The least type that is at least each of `types`, in whatever order they come. If that is still weak, the
 * result is int32 or float32, and no types at all give float32. Strings, float8 and the types narrower than a
 * byte mix with no other, which is an error. */
ORUN_API orun_status orun_result_type(const orun_type *types, size_t count, orun_type *result,
                                      orun_error *error);

#endif
