/* The narrow weights of a MatMulNBits or a NarrowLinear: what they are, and their packing into strips. */
#ifndef OPS_NARROW_WEIGHTS_H
#define OPS_NARROW_WEIGHTS_H

#include "kernels/narrow.h"
#include "lower/lower.h"

enum narrow_part { PART_CODES, PART_SCALES, PART_ZEROS, PART_COUNT };

/* Where an operator has its inputs. This is its `data`. */
struct narrow_inputs {
    int parts[PART_COUNT], bias, residual;
};

/* With this attribute, codes are packed into bytes as MatMulNBits has them. Without it they are a matrix. */
static inline bool has_packed_codes(const struct node *node) {
    return attribute_find(node, "K") != NULL;
}

static inline int64_t packed_bits(const struct node *node) {
    return attribute_int(node, "bits", 4);
}

/* The length of the axis that is summed over. */
int64_t narrow_depth(const struct node *node);

/* Checks the attributes and, as far as it is known, the size of a part. `fact` may be NULL. */
orun_status check_narrow_part(const struct node *node, enum narrow_part part, const struct fact *fact,
                              orun_error *error);

orun_status prepare_narrow_weights(struct preparation *preparation);

/* Gives the strips of each part that the node has. */
struct narrow_format lower_narrow_weights(struct lowering *lower, struct view strips[PART_COUNT]);

#endif
