/* What the signal operators share. */
#ifndef OPS_SIGNAL_SIGNAL_H
#define OPS_SIGNAL_SIGNAL_H

#include "lower/lower.h"

/* Reads an input that is one integer, of at least `least`, as a dimension. It leaves `*count` as it is if the
 * input is left out. */
orun_status read_count(struct rule *rule, int input, const char *name, int64_t least, int64_t *count);

/* The size of one side of a spectrum. */
static inline int64_t one_side(struct symbols *symbols, int64_t length) {
    return dim_add(symbols, dim_divide(symbols, length, 2), 1);
}

#endif
