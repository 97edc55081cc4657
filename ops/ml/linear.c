/* LinearClassifier and LinearRegressor. */
#include "lower/matmul.h"
#include "ops/ml/ml.h"
#include "ops/ml/svm_kernel.h"

orun_status read_row_length(const struct node *node, const char *name, int64_t rows, int64_t *length,
                            orun_error *error) {
    int64_t count = attribute_list(node, name).shape.dims[0];
    if (rows < 1 || !count || count % rows)
        return FAIL(error, ORUN_ERROR_MODEL, "the %" PRId64 " %s do not make %" PRId64 " rows of features",
                    count, name, rows);
    *length = count / rows;
    return ORUN_OK;
}

static struct view pack_coefficients(struct lowering *lower, const struct view *coefficients,
                                     const void *recipe) {
    (void)recipe;
    struct view transposed = view_swap_axes(coefficients, 0, 1);
    return lower_panels(lower, &transposed, 0);
}

/* One long row takes as long as the coefficients take to read, which padded panels would add to. */
static struct view lower_one_row(struct lowering *lower, const struct view *x,
                                 const struct view *coefficients, const struct view *bias) {
    int64_t columns = coefficients->shape.dims[0], features = coefficients->shape.dims[1];
    struct view scores = lower_new(lower, ORUN_FLOAT32, &(orun_shape){2, {1, columns}});
    lower_step(lower, &(struct step_request){&score_one_row,
                                             PARAMETERS(features),
                                             {&scores, x, coefficients, view_count(bias) ? bias : NULL},
                                             columns,
                                             .flops = 2.0 * (double)view_count(coefficients)});
    return scores;
}

struct view lower_linear(struct lowering *lower, const char *bias_name) {
    enum { LONG_ROW = 512 };
    struct view x = lower_rows(lower, ORUN_FLOAT32), bias = lower_list(lower, bias_name);
    struct view coefficients = lower_list(lower, "coefficients");
    int64_t features = x.shape.dims[1], columns = view_count(&coefficients) / features;
    coefficients = lower_reshape(lower, &coefficients, &(orun_shape){2, {columns, features}});
    if (x.shape.dims[0] == 1 && features >= LONG_ROW && (!view_count(&bias) || view_count(&bias) == columns))
        return lower_one_row(lower, &x, &coefficients, &bias);
    struct view panels = lower_derived(lower, &coefficients, pack_coefficients, "", 0);
    return lower_matmul_packed(lower, &x, &panels, &(orun_shape){2, {features, columns}},
                               &(struct epilogue){.bias = view_count(&bias) ? &bias : NULL});
}

/* The scores that a row gets, and how many of them are computed: two classes may share one. */
static orun_status count_columns(const struct node *node, int64_t *given, int64_t *computed,
                                 orun_error *error) {
    orun_value labels, intercepts = attribute_list(node, "intercepts");
    *given = *computed = attribute_int(node, "targets", 1);
    if (is_classifier(node)) {
        TRY(read_labels(node, &labels, error));
        *given = list_length(&labels);
        *computed = *given == 2 && list_length(&intercepts) == 1 ? 1 : *given;
    }
    return list_length(&intercepts) ? check_length(&intercepts, "intercepts", *computed, error) : ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    int64_t given, computed, features;
    TRY(count_columns(rule->node, &given, &computed, rule->error));
    TRY(read_row_length(rule->node, "coefficients", computed, &features, rule->error));
    return rule_scores(rule, features, given);
}

static orun_status lower(struct lowering *lower) {
    struct view scores = lower_linear(lower, "intercepts");
    return output_prediction(lower, &scores, 0);
}

#define LINEAR \
    .domain = ML_DOMAIN, .since = 1, .inputs = "T", .types = feature_types, .infer = infer, .lower = lower

/* `multi_class` records how the model was trained. All that follows from it is in `post_transform`. */
const struct op op_linear_classifier = {
    .name = "LinearClassifier",
    LINEAR,
    .outputs = "Lf",
    .attributes = "classlabels_ints:ints classlabels_strings:strings coefficients:floats! intercepts:floats "
                  "multi_class:int post_transform:string",
};

const struct op op_linear_regressor = {
    .name = "LinearRegressor",
    LINEAR,
    .outputs = "f",
    .attributes = "coefficients:floats intercepts:floats post_transform:string targets:int",
};
