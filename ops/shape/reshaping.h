/* What the operators share that take a shape as an input, or that change nothing but a shape. */
#ifndef OPS_SHAPE_RESHAPING_H
#define OPS_SHAPE_RESHAPING_H

#include "ops/movement/elements.h"

/* Reads a list that has an item for each axis of `fact`, as rule_ints does, and states that both ways. */
orun_status rule_list_per_axis(struct rule *rule, const char *attribute, int input, struct fact *fact,
                               struct ints *list);

/* The product of the dimensions [first, end) of `fact` is `product`. */
orun_status rule_product(struct rule *rule, struct fact *fact, int first, int end, int64_t product);

/* A whole `lower`: the first input in the shape of the first output. */
orun_status lower_as_reshape(struct lowering *lower);

#endif
