/* The steps of a support vector machine. */
#ifndef OPS_ML_SVM_KERNEL_H
#define OPS_ML_SVM_KERNEL_H

#include "kernels/clamp_size.h"
#include "kernels/svm.h"

enum similarity { SIMILARITY_LINEAR, SIMILARITY_POLY, SIMILARITY_RBF, SIMILARITY_SIGMOID };

enum svm_buffer { SVM_DECISIONS, SVM_X, SVM_PANELS, SVM_COEFFICIENTS, SVM_RHO, SVM_COUNTS, SVM_BUFFERS };

/* Gives each row a decision for each pair of classes, in the order (0,1), (0,2)... (1,2)..., or a single one
 * in a regressor, which has one class. The support vectors are in the order of their classes, and SVM_COUNTS
 * has the int64 number in each. A unit is a block of rows, with a float of scratch for each row and padded
 * vector.
 */
struct svm_parameters {
    int64_t rows, block, features, vectors, classes;
    int32_t similarity;
    float gamma, addend, degree;
};

static inline int64_t svm_padded(int64_t vectors) {
    return divide_up(vectors, SVM_PANEL) * SVM_PANEL;
}

static inline int64_t svm_pairs(int64_t classes) {
    return classes == 1 ? 1 : classes * (classes - 1) / 2;
}

extern const struct kernel svm_decide;

/* The scores of a linear model for one row. A unit is a score, and the parameters are the int64 number of
 * features. Buffers: the scores, the row, the coefficients, and the biases or NULL. */
extern const struct kernel score_one_row;

/* In both of these a unit is a row, the parameters are the int64 number of classes, and the first two buffers
 * are a float32 result for each class, and the decisions. This one counts the pairs that each class wins. */
extern const struct kernel svm_vote;

/* Estimates probabilities. Two more buffers hold the slope and the offset of each pair's sigmoid. */
extern const struct kernel svm_couple;

static inline size_t svm_couple_scratch(int64_t classes) {
    return clamp_size(classes * (classes + 2) * sizeof(double));
}

/* 1 for a float32 above zero, and otherwise -1. */
extern const struct kernel map_side;

#endif
