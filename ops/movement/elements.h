/* Passes symbolic elements through operators that only move them. Each function does nothing unless something
 * is known of the elements of `x`, and `y` can carry its own. */
#ifndef OPS_MOVEMENT_ELEMENTS_H
#define OPS_MOVEMENT_ELEMENTS_H

#include "lower/lower.h"

/* Whether there is anything to pass. If so, both shapes are numbers. */
bool elements_can_pass(const struct fact *x, const struct fact *y);

/* A row-major view of a fact whose shape is numbers, in no buffer. */
struct view view_of_fact(const struct fact *fact);

/* `y` has the elements of `x`, in the same order. */
orun_status pass_elements(struct rule *rule, const struct fact *x, struct fact *y);

/* `y` has the elements that a view picks, which is made from view_of_fact(x). */
orun_status pass_viewed_elements(struct rule *rule, const struct fact *x, const struct view *view,
                                 struct fact *y);

#endif
