/* What the rewrites of narrow numbers share. */
#ifndef OPTIMIZE_NARROW_H
#define OPTIMIZE_NARROW_H

#include "optimize/rewrite.h"

/* A float16 or bfloat16 value in float32. Any other, or NULL, stays as it is. */
struct value *widen_half(struct rewriter *rewriter, struct value *input);

/* Replaces an output of the root with a value that may be float32 where the output is narrower. */
void replace_with_wide(struct rewriter *rewriter, int output, struct value *wide);

/* Whether a node widens a weight for nothing but products that can take it narrow, and so must not be folded.
 */
bool widens_for_products(const struct node *node);

#endif
