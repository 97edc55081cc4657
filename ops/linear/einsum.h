/* The equation of an Einsum. */
#ifndef OPS_LINEAR_EINSUM_H
#define OPS_LINEAR_EINSUM_H

#include "lower/lower.h"

/* A label names an axis. The first are for the axes of the ellipsis, and the letters follow in ASCII order.
 */
enum { FIRST_LETTER = MAX_RANK, LABELS = FIRST_LETTER + 2 * 26 };
_Static_assert(LABELS <= 64, "a set of labels is the bits of a uint64_t");

struct term {
    int rank;
    int8_t labels[MAX_RANK];
};

/* Gives a term for each input and then one for the output, in the rule's pool; or NULL while the rank of an
 * input with an ellipsis is unknown. It states the ranks of the others. */
orun_status read_equation(struct rule *rule, struct term **terms);

#endif
