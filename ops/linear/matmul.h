/* The shape rule of MatMul, which its quantized forms share. */
#ifndef OPS_LINEAR_MATMUL_H
#define OPS_LINEAR_MATMUL_H

#include "lower/matmul.h"

/* y = a b, as numpy.matmul has it: a vector counts as a matrix, whose added axis the result drops. */
orun_status infer_matmul(struct rule *rule, struct fact *a, struct fact *b, struct fact *y);

/* Of a product whose first input is A. */
double matmul_flops(const struct rule *rule);

/* A vector as a matrix: one row if it is on the left, and else one column. */
struct view as_matrix(const struct view *operand, bool left);

/* Packs the second input into panels, if it is a constant that they suit. */
orun_status prepare_matmul(struct preparation *preparation, weight_packer *packer);

#endif
