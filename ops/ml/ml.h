/* What the operators of ai.onnx.ml share: lists in attributes, rows of features, and scores. */
#ifndef OPS_ML_ML_H
#define OPS_ML_ML_H

#include "lower/lower.h"

#define ML_DOMAIN "ai.onnx.ml"
#define FEATURE_TYPES (TYPE(FLOAT32) | TYPE(FLOAT64) | INDEX_TYPES)

/* For a descriptor with the input T and, in a classifier, the labels L. */
extern const struct type_rule feature_types[];

/* A classifier has labels for its first output and scores for its second; a regressor has only scores. */
static inline bool is_classifier(const struct node *node) {
    return node->op->outputs[1];
}

static inline int64_t list_length(const orun_value *list) {
    return list->shape.dims[0];
}

/* Fails unless a list has so many elements. */
orun_status check_length(const orun_value *list, const char *name, int64_t length, orun_error *error);

/* Reads the labels of the classes, which are integers or strings. */
orun_status read_labels(const struct node *node, orun_value *labels, orun_error *error);

/* The first input is a matrix of rows, or one row alone. */
orun_status rule_rows(struct rule *rule);

/* The rule of a classifier or a regressor, whose rows have so many features and get so many scores. */
orun_status rule_scores(struct rule *rule, int64_t features, int64_t columns);

/* The input as a dense matrix. */
struct view lower_rows(struct lowering *lower, orun_type type);

/* Numbered as in TreeEnsemble. */
enum transform {
    TRANSFORM_NONE,
    TRANSFORM_SOFTMAX,
    TRANSFORM_LOGISTIC,
    TRANSFORM_SOFTMAX_ZERO,
    TRANSFORM_PROBIT
};

/* Reads `post_transform`, which is a name or a number. */
orun_status read_transform(const struct node *node, enum transform *transform, orun_error *error);

/* Makes the output of a matrix of scores, after the node's `post_transform`. */
orun_status output_scores(struct lowering *lower, const struct view *scores);

/* Makes the output of the label of each row's highest score. The scores are dense float32. Where two labels
 * have a single score it is the second's, and `scores` gains a column for the first's: `total` minus that. */
orun_status output_labels(struct lowering *lower, struct view *scores, float total);

/* Makes whichever of those two outputs the operator has. */
orun_status output_prediction(struct lowering *lower, struct view *scores, float total);

/* An attribute's list, which may be empty. */
struct view lower_list(struct lowering *lower, const char *name);

/* The scores of a linear model, whose `coefficients` have a row for each. Its bias may be absent. */
struct view lower_linear(struct lowering *lower, const char *bias_name);

/* The length of the rows, when an attribute is a matrix with so many of them. */
orun_status read_row_length(const struct node *node, const char *name, int64_t rows, int64_t *length,
                            orun_error *error);

#endif
