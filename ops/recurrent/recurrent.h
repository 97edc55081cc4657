/* What the files of LSTM, GRU and RNN share. An operator's `data` is its enum cell_kind. */
#ifndef OPS_RECURRENT_RECURRENT_H
#define OPS_RECURRENT_RECURRENT_H

#include "kernels/recurrent.h"
#include "lower/lower.h"

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };
enum { Y, FINAL_H, FINAL_C };

/* DynamicQuantizeLSTM has W and R as bytes, with their last two axes swapped. */
static inline bool has_byte_weights(const struct node *node) {
    return node->op->domain != NULL;
}

/* The input that is the scale of its W or R. The zero point follows. */
static inline int scale_input(int weight) {
    return PEEPHOLES + 1 + 2 * (weight - W);
}

static inline int node_kind(const struct node *node) {
    return attribute_int(node, "linear_before_reset", 0) ? CELL_LINEAR_GRU
                                                         : *(const enum cell_kind *)node->op->data;
}

static inline int node_gates(const struct node *node) {
    return cell_gates(node_kind(node));
}

/* Reads the attributes into a cell for each direction. */
orun_status read_cells(struct rule *rule, struct cell cells[2], int64_t *directions);

orun_status prepare_recurrent(struct preparation *preparation);
orun_status lower_recurrent(struct lowering *lower);

#endif
