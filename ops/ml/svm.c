/* SVMClassifier and SVMRegressor. Without support vectors, each is a linear model. */
#include "kernels/clamp_size.h"
#include "lower/elementwise.h"
#include "ops/ml/ml.h"
#include "ops/ml/svm_kernel.h"

static orun_status count_vectors(const struct node *node, struct svm_parameters *svm, orun_error *error) {
    orun_value labels,
        counts = attribute_list(node, is_classifier(node) ? "vectors_per_class" : "n_supports");
    svm->classes = 1;
    if (is_classifier(node)) {
        TRY(read_labels(node, &labels, error));
        svm->classes = list_length(&labels);
    }
    for (int64_t i = 0; i < list_length(&counts); i++) {
        int64_t count = tensor_int(&counts, i);
        if (count < 0 || __builtin_add_overflow(svm->vectors, count, &svm->vectors))
            return FAIL(error, ORUN_ERROR_MODEL, "there cannot be %" PRId64 " support vectors", count);
    }
    if (svm->vectors && is_classifier(node) && svm->classes < 2)
        return FAIL(error, ORUN_ERROR_MODEL, "support vectors need at least two classes");
    return svm->vectors ? check_length(&counts, "vectors_per_class", svm->classes, error) : ORUN_OK;
}

static orun_status read_similarity(const struct node *node, struct svm_parameters *svm, orun_error *error) {
    int similarity;
    TRY(attribute_choice(node, "kernel_type", "LINEAR POLY RBF SIGMOID", &similarity, error));
    svm->similarity = similarity;
    orun_value parameters = attribute_list(node, "kernel_params");
    if (!list_length(&parameters))
        return ORUN_OK;
    TRY(check_length(&parameters, "kernel_params", 3, error));
    const float *three = parameters.data;
    svm->gamma = three[0];
    svm->addend = three[1];
    svm->degree = three[2];
    return ORUN_OK;
}

static bool gives_probabilities(const struct node *node) {
    return attribute_list(node, "prob_a").shape.dims[0] || attribute_list(node, "prob_b").shape.dims[0];
}

static orun_status check_attribute_length(const struct node *node, const char *name, int64_t length,
                                          orun_error *error) {
    orun_value list = attribute_list(node, name);
    return check_length(&list, name, length, error);
}

/* Reads all but the sizes of the input. */
static orun_status read_svm(const struct node *node, struct svm_parameters *svm, orun_error *error) {
    *svm = (struct svm_parameters){0};
    TRY(count_vectors(node, svm, error));
    TRY(read_similarity(node, svm, error));
    if (!svm->vectors) {
        if (attribute_list(node, "rho").shape.dims[0] != svm->classes)
            TRY(check_attribute_length(node, "rho", 1, error));
        return read_row_length(node, "coefficients", svm->classes, &svm->features, error);
    }
    TRY(read_row_length(node, "support_vectors", svm->vectors, &svm->features, error));
    TRY(check_attribute_length(node, "rho", svm_pairs(svm->classes), error));
    TRY(check_attribute_length(node, "coefficients", max_i64(svm->classes - 1, 1) * svm->vectors, error));
    if (!gives_probabilities(node))
        return ORUN_OK;
    TRY(check_attribute_length(node, "prob_a", svm_pairs(svm->classes), error));
    return check_attribute_length(node, "prob_b", svm_pairs(svm->classes), error);
}

static orun_status infer(struct rule *rule) {
    struct svm_parameters svm;
    TRY(read_svm(rule->node, &svm, rule->error));
    bool by_pair = svm.vectors && svm.classes > 2 && !gives_probabilities(rule->node);
    return rule_scores(rule, svm.features, by_pair ? svm_pairs(svm.classes) : svm.classes);
}

static struct view pack_vectors(struct lowering *lower, const struct view *vectors, const void *recipe) {
    (void)recipe;
    int64_t count = vectors->shape.dims[0], features = vectors->shape.dims[1], padded = svm_padded(count);
    struct view rows = lower_new(lower, ORUN_FLOAT32, &(orun_shape){2, {padded, features}});
    struct view used = view_slice(&rows, 0, 0, count, 1),
                padding = view_slice(&rows, 0, count, padded - count, 1);
    lower_copy(lower, &used, vectors);
    lower_zero(lower, &padding);
    struct view panels =
        lower_reshape(lower, &rows, &(orun_shape){3, {padded / SVM_PANEL, SVM_PANEL, features}});
    panels = view_swap_axes(&panels, 1, 2);
    return lower_dense(lower, &panels, ORUN_FLOAT32);
}

static struct view lower_decisions(struct lowering *lower, struct svm_parameters *svm) {
    enum { BLOCK = 16 };
    int64_t padded = svm_padded(svm->vectors);
    struct view x = lower_rows(lower, ORUN_FLOAT32), vectors = lower_list(lower, "support_vectors");
    vectors = lower_reshape(lower, &vectors, &(orun_shape){2, {svm->vectors, svm->features}});
    struct view panels = lower_derived(lower, &vectors, pack_vectors, "", 0);
    struct view coefficients = lower_list(lower, "coefficients"), rho = lower_list(lower, "rho");
    struct view counts = lower_list(lower, is_classifier(lower->node) ? "vectors_per_class" : "n_supports");
    svm->rows = x.shape.dims[0];
    svm->block = min_i64(svm->rows, BLOCK);
    struct view decisions =
        lower_new(lower, ORUN_FLOAT32, &(orun_shape){2, {svm->rows, svm_pairs(svm->classes)}});
    lower_step(lower, &(struct step_request){&svm_decide,
                                             PARAMETERS(*svm),
                                             {&decisions, &x, &panels, &coefficients, &rho, &counts},
                                             divide_up(svm->rows, svm->block),
                                             clamp_size(svm->block * padded * sizeof(float)),
                                             .flops = 3.0 * (double)svm->rows *
                                                      (double)(padded * (svm->features + svm->classes))});
    return decisions;
}

/* The label goes by the votes of the pairs, even where the probabilities would say otherwise. */
static orun_status output_votes(struct lowering *lower, int64_t classes, const struct view *decisions) {
    enum { FLOPS_PER_VOTE = 50, FLOPS_PER_COUPLE = 1000 };
    const orun_shape shape = {2, {decisions->shape.dims[0], classes}};
    struct view votes = lower_new(lower, ORUN_FLOAT32, &shape), scores = *decisions;
    lower_step(lower, &(struct step_request){&svm_vote,
                                             PARAMETERS(classes),
                                             {&votes, decisions},
                                             shape.dims[0],
                                             .flops = FLOPS_PER_VOTE * (double)view_count(decisions)});
    if (gives_probabilities(lower->node)) {
        struct view slopes = lower_list(lower, "prob_a"), offsets = lower_list(lower, "prob_b");
        scores = lower_new(lower, ORUN_FLOAT32, &shape);
        lower_step(lower, &(struct step_request){&svm_couple,
                                                 PARAMETERS(classes),
                                                 {&scores, decisions, &slopes, &offsets},
                                                 shape.dims[0],
                                                 svm_couple_scratch(classes),
                                                 .flops = FLOPS_PER_COUPLE * (double)view_count(decisions)});
    } else if (classes == 2) {
        static const float signs[] = {-1, 1};
        struct view factors = lower_held(lower, &(orun_value){ORUN_FLOAT32, {1, {2}}, .data = signs});
        scores = lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, decisions, &factors, 0, 0);
    }
    TRY(output_labels(lower, &votes, 0));
    return output_scores(lower, &scores);
}

static orun_status lower(struct lowering *lower) {
    struct svm_parameters svm;
    TRY(read_svm(lower->node, &svm, lower->rule->error));
    struct view scores = svm.vectors ? lower_decisions(lower, &svm) : lower_linear(lower, "rho");
    if (svm.vectors && is_classifier(lower->node))
        return output_votes(lower, svm.classes, &scores);
    if (!attribute_int(lower->node, "one_class", 0))
        return output_prediction(lower, &scores, 0);
    struct view sides = lower_new(lower, ORUN_FLOAT32, &scores.shape);
    lower_map(lower, &(struct map_request){&map_side, .operands = {{.view = &sides}, {.view = &scores}}});
    return output_scores(lower, &sides);
}

#define SVM \
    .domain = ML_DOMAIN, .since = 1, .inputs = "T", .types = feature_types, .infer = infer, .lower = lower
#define SVM_ATTRIBUTES                                                                              \
    "coefficients:floats kernel_params:floats kernel_type:string post_transform:string rho:floats " \
    "support_vectors:floats "

const struct op op_svm_classifier = {
    .name = "SVMClassifier",
    SVM,
    .outputs = "Lf",
    .attributes =
        SVM_ATTRIBUTES "classlabels_ints:ints classlabels_strings:strings prob_a:floats prob_b:floats "
                       "vectors_per_class:ints",
};

const struct op op_svm_regressor = {
    .name = "SVMRegressor",
    SVM,
    .outputs = "f",
    .attributes = SVM_ATTRIBUTES "n_supports:int one_class:int",
};
