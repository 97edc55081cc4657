/* The two ends of every model: rows of features go in, and scores and labels come out. */
#include "lower/elementwise.h"
#include "lower/softmax.h"
#include "ops/ml/ml.h"
#include "ops/ml/scores_kernel.h"

const struct type_rule feature_types[] = {{'T', FEATURE_TYPES, 1}, {'L', TYPE(INT64) | TYPE(STRING), 1}, {0}};

orun_status check_length(const orun_value *list, const char *name, int64_t length, orun_error *error) {
    if (list_length(list) == length)
        return ORUN_OK;
    return FAIL(error, ORUN_ERROR_MODEL, "the length of %s is %" PRId64 ", but must be %" PRId64, name,
                list_length(list), length);
}

orun_status read_labels(const struct node *node, orun_value *labels, orun_error *error) {
    bool short_name = op_attribute_type(node->op, "classlabels_ints") == ATTRIBUTE_INTS;
    const char *names =
        short_name ? "classlabels_ints classlabels_strings" : "classlabels_int64s classlabels_strings";
    return attribute_one_list(node, names, true, labels, error);
}

orun_status rule_rows(struct rule *rule) {
    struct fact *x = rule->inputs[0];
    return !fact_has_rank(x) || x->shape.rank == 1 ? ORUN_OK : rule_rank(rule, x, 2);
}

static orun_status rule_labels(struct rule *rule) {
    orun_value labels;
    TRY(read_labels(rule->node, &labels, rule->error));
    TRY(rule_type(rule, rule->outputs[0], labels.type));
    TRY(rule_rank(rule, rule->outputs[0], 1));
    return rule_same_dim(rule, rule->outputs[0], 0, rule->outputs[1], 0);
}

orun_status rule_scores(struct rule *rule, int64_t features, int64_t columns) {
    struct fact *x = rule->inputs[0], *scores = rule->outputs[is_classifier(rule->node)];
    enum transform transform;
    TRY(read_transform(rule->node, &transform, rule->error));
    TRY(rule_shape(rule, scores, &(orun_shape){2, {DIM_DYN, columns}}));
    TRY(rule_rows(rule));
    TRY(rule_dim(rule, x, -1, features));
    TRY(x->shape.rank == 1 ? rule_dim(rule, scores, 0, 1) : rule_same_dim(rule, x, 0, scores, 0));
    return is_classifier(rule->node) ? rule_labels(rule) : ORUN_OK;
}

struct view lower_list(struct lowering *lower, const char *name) {
    orun_value list = attribute_list(lower->node, name);
    return lower_held(lower, &list);
}

struct view lower_rows(struct lowering *lower, orun_type type) {
    struct view x = lower_dense(lower, lower_input(lower, 0), type);
    return x.shape.rank == 1 ? view_insert_axis(&x, 0, 1) : x;
}

orun_status read_transform(const struct node *node, enum transform *transform, orun_error *error) {
    int choice;
    if (op_attribute_type(node->op, "post_transform") == ATTRIBUTE_STRING) {
        TRY(attribute_choice(node, "post_transform", "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT", &choice,
                             error));
        *transform = choice;
        return ORUN_OK;
    }
    int64_t number = attribute_int(node, "post_transform", TRANSFORM_NONE);
    if (number < 0 || number > TRANSFORM_PROBIT)
        return FAIL(error, ORUN_ERROR_MODEL, "post_transform is %" PRId64 ", but must be from 0 to 4",
                    number);
    *transform = (enum transform)number;
    return ORUN_OK;
}

static struct view map_scores(struct lowering *lower, const struct kernel *kernel,
                              const struct view *scores) {
    struct view result = lower_new(lower, scores->type, &scores->shape);
    lower_map(lower,
              &(struct map_request){kernel, .operands = {{&result, ORUN_FLOAT64}, {scores, ORUN_FLOAT64}}});
    return result;
}

orun_status output_scores(struct lowering *lower, const struct view *scores) {
    enum transform transform;
    TRY(read_transform(lower->node, &transform, lower->rule->error));
    struct view result = *scores;
    if (transform == TRANSFORM_SOFTMAX_ZERO)
        result = map_scores(lower, &map_mask_zero, &result);
    if (transform == TRANSFORM_SOFTMAX || transform == TRANSFORM_SOFTMAX_ZERO)
        result = lower_softmax(lower, &result, 1);
    else if (transform == TRANSFORM_PROBIT)
        result = map_scores(lower, &map_probit, &result);
    else if (transform == TRANSFORM_LOGISTIC && result.type == ORUN_FLOAT64)
        result = map_scores(lower, &map_logistic, &result);
    else if (transform == TRANSFORM_LOGISTIC)
        result = lower_vector(lower, ORUN_FLOAT32, VECTOR_SIGMOID, &result, NULL, 0, 0);
    lower_output(lower, is_classifier(lower->node), &result);
    return ORUN_OK;
}

orun_status output_labels(struct lowering *lower, struct view *scores, float total) {
    orun_value labels;
    TRY(read_labels(lower->node, &labels, lower->rule->error));
    int64_t rows = scores->shape.dims[0], classes = list_length(&labels);
    bool single = scores->shape.dims[1] < classes;
    struct view names = lower_held(lower, &labels);
    struct view chosen = lower_new(lower, labels.type, &(orun_shape){1, {rows}});
    struct view all = single ? lower_new(lower, ORUN_FLOAT32, &(orun_shape){2, {rows, classes}}) : *scores;
    struct classify_parameters parameters = {classes, (int32_t)orun_type_size(labels.type), total};
    lower_step(lower, &(struct step_request){&classify,
                                             PARAMETERS(parameters),
                                             {&chosen, &names, &all, single ? scores : NULL},
                                             rows,
                                             .flops = 32.0 * (double)view_count(&all)});
    lower_output(lower, 0, &chosen);
    *scores = all;
    return ORUN_OK;
}

orun_status output_prediction(struct lowering *lower, struct view *scores, float total) {
    if (is_classifier(lower->node))
        TRY(output_labels(lower, scores, total));
    return output_scores(lower, scores);
}
