/* The operators that rescale, repair, pick and join numeric features. */
#include "lower/elementwise.h"
#include "lower/reduce.h"
#include "lower/softmax.h"
#include "ops/index/selection.h"
#include "ops/ml/features_kernel.h"
#include "ops/ml/ml.h"

/* A list has one element for all the features, or one for each. */
static orun_status rule_per_feature(struct rule *rule, const orun_value *list) {
    if (list_length(list) <= 1)
        return ORUN_OK;
    TRY(rule_min_rank(rule, rule->inputs[0], 1));
    return rule_dim(rule, rule->inputs[0], -1, list_length(list));
}

/* Such a list, to be broadcast to an input of any rank. */
static struct view lower_per_feature(struct lowering *lower, const char *name, double fallback) {
    orun_value list = attribute_list(lower->node, name);
    list.shape.rank = list_length(&list) > 1;
    return list_length(&list) ? lower_held(lower, &list) : lower_scalar(lower, ORUN_FLOAT32, fallback);
}

/* Makes the output a map of the input and up to two more operands, all computed in one type. */
static orun_status output_map(struct lowering *lower, const struct kernel *kernel, orun_type computed,
                              const struct view *b, const struct view *c) {
    struct view y = lower_new_like(lower, lower_type(lower, 0), lower_shape(lower, 0), lower->inputs, 1);
    lower_map(lower,
              &(struct map_request){
                  kernel,
                  .operands = {{&y, computed}, {lower->inputs[0], computed}, {b, computed}, {c, computed}}});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status infer_scaler(struct rule *rule) {
    orun_value offset = attribute_list(rule->node, "offset"), scale = attribute_list(rule->node, "scale");
    TRY(rule_per_feature(rule, &offset));
    TRY(rule_per_feature(rule, &scale));
    return infer_same_shape(rule);
}

static orun_status lower_scaler(struct lowering *lower) {
    struct view offset = lower_per_feature(lower, "offset", 0), scale = lower_per_feature(lower, "scale", 1);
    if (lower->inputs[0]->type != ORUN_FLOAT32)
        return output_map(lower, &map_rescale, ORUN_FLOAT64, &offset, &scale);
    struct view y = lower_vector(lower, ORUN_FLOAT32, VECTOR_SUBTRACT, lower->inputs[0], &offset, 0, 0);
    y = lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, &y, &scale, 0, 0);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_binarizer(struct lowering *lower) {
    struct view threshold = lower_per_feature(lower, "threshold", 0);
    return lower->inputs[0]->type == ORUN_FLOAT32
               ? output_map(lower, &map_binarize_float32, ORUN_FLOAT32, &threshold, NULL)
               : output_map(lower, &map_binarize_float64, ORUN_FLOAT64, &threshold, NULL);
}

static orun_status infer_imputer(struct rule *rule) {
    orun_value imputed;
    orun_type type = rule->inputs[0]->type;
    TRY(attribute_one_list(rule->node, "imputed_value_floats imputed_value_int64s", true, &imputed,
                           rule->error));
    if (type && type_in(type, FLOATS) != type_in(imputed.type, FLOATS))
        return RULE_FAIL(rule, "the input is %s, but the imputed values are %s", orun_type_name(type),
                         orun_type_name(imputed.type));
    TRY(rule_per_feature(rule, &imputed));
    return infer_same_shape(rule);
}

static orun_status lower_imputer(struct lowering *lower) {
    orun_type type = type_for_compute(lower->inputs[0]->type);
    bool whole = type == ORUN_INT64;
    struct view replaced =
        lower_per_feature(lower, whole ? "replaced_value_int64" : "replaced_value_float", 0);
    struct view imputed =
        lower_per_feature(lower, whole ? "imputed_value_int64s" : "imputed_value_floats", 0);
    const struct kernel *kernel = whole                  ? &map_impute_int64
                                  : type == ORUN_FLOAT32 ? &map_impute_float32
                                                         : &map_impute_float64;
    return output_map(lower, kernel, type, &replaced, &imputed);
}

enum norm { NORM_MAX, NORM_L1, NORM_L2 };

static orun_status read_norm(struct rule *rule, int *norm) {
    return attribute_choice(rule->node, "norm", "MAX L1 L2", norm, rule->error);
}

static orun_status infer_normalizer(struct rule *rule) {
    int norm;
    TRY(read_norm(rule, &norm));
    TRY(infer_same_shape(rule));
    return rule_rows(rule);
}

static orun_status lower_normalizer(struct lowering *lower) {
    int norm;
    TRY(read_norm(lower->rule, &norm));
    orun_type type = lower->inputs[0]->type == ORUN_FLOAT32 ? ORUN_FLOAT32 : ORUN_FLOAT64;
    struct view x = lower_as_type(lower, lower->inputs[0], type);
    unsigned last = 1U << (x.shape.rank - 1);
    if (norm == NORM_MAX) {
        struct view highest = lower_reduce(lower, REDUCE_MAX, &x, last);
        const struct kernel *divide =
            type == ORUN_FLOAT32 ? &map_divide_unless_zero_float32 : &map_divide_unless_zero;
        return output_map(lower, divide, type, &highest, NULL);
    }
    struct view y = lower_normalize(
        lower, &(struct normalize_request){norm == NORM_L1 ? NORMALIZE_L1 : NORMALIZE_L2, &x, .axes = last});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* A single row becomes a matrix, as converters expect, though the specification does not say so. */
static orun_status infer_extractor(struct rule *rule) {
    struct fact *x = rule->inputs[0], *indices = rule->inputs[1], *y = rule->outputs[0];
    TRY(rule_min_rank(rule, x, 1));
    if (!fact_has_rank(x))
        return ORUN_OK;
    TRY(rule_rank(rule, y, max_i64(x->shape.rank, 2)));
    TRY(x->shape.rank == 1 ? rule_dim(rule, y, 0, 1) : rule_same_dims(rule, x, 0, y, 0, x->shape.rank - 1));
    if (!fact_has_rank(indices))
        return ORUN_OK;
    return rule_dim(rule, y, -1, dim_product(rule->symbols, &indices->shape, 0, indices->shape.rank));
}

static orun_status lower_extractor(struct lowering *lower) {
    const struct view *x = lower->inputs[0];
    struct view rows = x->shape.rank == 1 ? view_insert_axis(x, 0, 1) : *x;
    struct view indices =
        lower_reshape(lower, lower->inputs[1], &(orun_shape){1, {view_count(lower->inputs[1])}});
    struct selection selection;
    TRY(select_along(lower, &rows, &indices, rows.shape.rank - 1, lower_shape(lower, 0), &selection));
    struct view y = gather_selection(lower, &selection, layout_row_major());
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* The columns that an input gets: it is cut to them, or padded with zeros. */
static int64_t vectorizer_width(const struct rule *rule, int input) {
    orun_value widths = attribute_list(rule->node, "inputdimensions");
    const orun_shape *shape = &rule->inputs[input]->shape;
    if (list_length(&widths))
        return tensor_int(&widths, input);
    return shape->rank < 1 ? DIM_DYN : dim_product(rule->symbols, shape, shape->rank > 1, shape->rank);
}

static orun_status infer_vectorizer(struct rule *rule) {
    struct fact *y = rule->outputs[0];
    orun_value widths = attribute_list(rule->node, "inputdimensions");
    if (list_length(&widths))
        TRY(check_length(&widths, "inputdimensions", rule->node->input_count, rule->error));
    TRY(rule_rank(rule, y, 2));
    int64_t total = 0;
    for (int i = 0; i < rule->node->input_count; i++) {
        struct fact *x = rule->inputs[i];
        if (list_length(&widths) && tensor_int(&widths, i) < 0)
            return RULE_FAIL(rule, "inputdimensions must not be negative");
        TRY(rule_min_rank(rule, x, 1));
        TRY(x->shape.rank == 1 ? rule_dim(rule, y, 0, 1) : rule_same_dim(rule, x, 0, y, 0));
        total = dim_add(rule->symbols, total, vectorizer_width(rule, i));
    }
    return rule_dim(rule, y, 1, total);
}

static orun_status lower_vectorizer(struct lowering *lower) {
    struct view y = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, 0));
    int64_t rows = y.shape.dims[0], start = 0;
    for (int i = 0; i < lower->node->input_count; i++) {
        int64_t width = vectorizer_width(lower->rule, i), columns = view_count(lower->inputs[i]) / rows;
        int64_t kept = min_i64(width, columns);
        struct view to = view_slice(&y, 1, start, kept, 1),
                    padding = view_slice(&y, 1, start + kept, width - kept, 1);
        if (kept) {
            struct view x = lower_reshape(lower, lower->inputs[i], &(orun_shape){2, {rows, columns}});
            x = view_slice(&x, 1, 0, kept, 1);
            lower_copy(lower, &to, &x);
        }
        lower_zero(lower, &padding);
        start += width;
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define ON_FEATURES .domain = ML_DOMAIN, .since = 1, .types = feature_types

const struct op op_scaler = {
    .name = "Scaler",
    ON_FEATURES,
    .inputs = "T",
    .outputs = "f",
    .attributes = "offset:floats scale:floats",
    .infer = infer_scaler,
    .lower = lower_scaler,
};

const struct op op_binarizer = {
    .name = "Binarizer",
    ON_FEATURES,
    .inputs = "T",
    .outputs = "T",
    .attributes = "threshold:float",
    .infer = infer_same_shape,
    .lower = lower_binarizer,
};

const struct op op_imputer = {
    .name = "Imputer",
    ON_FEATURES,
    .inputs = "T",
    .outputs = "T",
    .attributes = "imputed_value_floats:floats imputed_value_int64s:ints replaced_value_float:float "
                  "replaced_value_int64:int",
    .infer = infer_imputer,
    .lower = lower_imputer,
};

const struct op op_normalizer = {
    .name = "Normalizer",
    ON_FEATURES,
    .inputs = "T",
    .outputs = "f",
    .attributes = "norm:string",
    .infer = infer_normalizer,
    .lower = lower_normalizer,
};

const struct op op_feature_vectorizer = {
    .name = "FeatureVectorizer",
    ON_FEATURES,
    .inputs = "T*",
    .outputs = "f",
    .attributes = "inputdimensions:ints",
    .infer = infer_vectorizer,
    .lower = lower_vectorizer,
};

const struct op op_array_feature_extractor = {
    .domain = ML_DOMAIN,
    .name = "ArrayFeatureExtractor",
    .since = 1,
    .inputs = "Tl",
    .outputs = "T",
    .types = TYPES({'T', FEATURE_TYPES | TYPE(STRING), 1}),
    .infer = infer_extractor,
    .lower = lower_extractor,
};
