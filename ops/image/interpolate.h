/* What Resize and GridSample share: which types can be interpolated, and how. */
#ifndef OPS_IMAGE_INTERPOLATE_H
#define OPS_IMAGE_INTERPOLATE_H

#include "lower/lower.h"

/* Fails for strings, which have nothing between them. */
orun_status rule_interpolates(struct rule *rule, const struct fact *fact);

/* Bytes, bools and narrow floats are interpolated in float32, other integers in float64, and the rest as they
 * are. */
orun_type interpolated_type(orun_type type);

/* The type of each of the one or two real numbers in an element of an interpolated type. */
orun_type component_type(orun_type type);

/* Sets the first output. Integers and bools get the nearest value that their type holds. */
void output_interpolated(struct lowering *lower, const struct view *result);

#endif
