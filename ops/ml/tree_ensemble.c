/* TreeEnsemble, and the TreeEnsembleClassifier and TreeEnsembleRegressor that it replaces. */
#include "ops/ml/ml.h"
#include "ops/ml/tree_lists.h"

struct ensemble {
    struct forest forest;
    float total; /* see output_labels */
};

static bool lists_by_position(const struct node *node) {
    return node->op->since >= 5;
}

static int64_t highest_id(const struct node *node, const char *name) {
    orun_value ids = attribute_list(node, name);
    int64_t highest = 0;
    for (int64_t i = 0; i < list_length(&ids); i++)
        highest = max_i64(highest, tensor_int(&ids, i));
    return min_i64(highest, MOST_TARGETS);
}

static orun_status count_targets(const struct node *node, int32_t *targets, orun_error *error) {
    int64_t count = attribute_int(node, "n_targets", 0);
    if (is_classifier(node)) {
        orun_value labels;
        TRY(read_labels(node, &labels, error));
        count = list_length(&labels);
    } else if (!attribute_find(node, "n_targets")) {
        count = highest_id(node, lists_by_position(node) ? "leaf_targetids" : "target_ids") + 1;
    }
    if (count < 1 || count > MOST_TARGETS)
        return FAIL(error, ORUN_ERROR_MODEL, "there are %" PRId64 " targets, but must be from 1 to %d", count,
                    MOST_TARGETS);
    *targets = (int32_t)count;
    return ORUN_OK;
}

static orun_status read_aggregate(const struct node *node, enum aggregate *aggregate, orun_error *error) {
    if (!lists_by_position(node)) {
        int choice;
        TRY(attribute_choice(node, "aggregate_function", "SUM AVERAGE MIN MAX", &choice, error));
        *aggregate =
            (enum aggregate[]){AGGREGATE_SUM, AGGREGATE_AVERAGE, AGGREGATE_MIN, AGGREGATE_MAX}[choice];
        return ORUN_OK;
    }
    int64_t number = attribute_int(node, "aggregate_function", AGGREGATE_SUM);
    if (number < 0 || number > AGGREGATE_MAX)
        return FAIL(error, ORUN_ERROR_MODEL, "aggregate_function is %" PRId64 ", but must be from 0 to 3",
                    number);
    *aggregate = (enum aggregate)number;
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    int32_t targets;
    TRY(count_targets(rule->node, &targets, rule->error));
    return rule_scores(rule, DIM_DYN, targets);
}

/* The single score of two classes is a probability, unless it can be negative or is yet to be made one. */
static orun_status read_total(struct grower *grower, const struct node *node, float *total) {
    enum transform transform;
    TRY(read_transform(node, &transform, grower->error));
    bool is_probability = transform == TRANSFORM_NONE || transform == TRANSFORM_PROBIT;
    for (size_t i = 0; i < grower->votes.count; i++)
        is_probability &= grower->votes.items[i].weight >= 0;
    *total = is_probability;
    return ORUN_OK;
}

static orun_status grow(struct grower *grower, const struct node *node, struct pool *pool,
                        struct ensemble *ensemble) {
    orun_value base;
    TRY(count_targets(node, &grower->targets, grower->error));
    TRY(read_aggregate(node, &grower->aggregate, grower->error));
    TRY(read_reals(grower, node, "base_values base_values_as_tensor", &base));
    /* Converters write a binary classifier as votes for class 0 alone, and mean the score of class 1. */
    if (is_classifier(node) && grower->targets == 2 && highest_id(node, "class_ids") == 0) {
        grower->targets = 1;
        base.shape.dims[0] -= list_length(&base) == 2;
    }
    if (list_length(&base))
        TRY(check_length(&base, "base_values", grower->targets, grower->error));
    TRY(lists_by_position(node) ? grow_by_position(grower, node) : grow_by_id(grower, node));
    TRY(read_total(grower, node, &ensemble->total));
    return grower_finish(grower, &base, pool, &ensemble->forest);
}

static orun_status prepare(struct preparation *preparation) {
    struct ensemble *ensemble = POOL_NEW(preparation->pool, struct ensemble, 1);
    if (!ensemble)
        return FAIL_MEMORY(preparation->error);
    preparation->node->prepared = ensemble;
    struct grower grower = {{.allocator = preparation->pool->allocator}, .error = preparation->error};
    orun_status status = grow(&grower, preparation->node, preparation->pool, ensemble);
    pool_release(&grower.pool);
    return status;
}

static orun_status lower(struct lowering *lower) {
    const void *prepared;
    TRY(lower_prepared(lower, &prepared));
    const struct ensemble *ensemble = prepared;
    struct view scores;
    TRY(lower_forest(lower, &ensemble->forest,
                     type_for_compute(lower_type(lower, is_classifier(lower->node))), &scores));
    return output_prediction(lower, &scores, ensemble->total);
}

#define ENSEMBLE .domain = ML_DOMAIN, .inputs = "T", .infer = infer, .prepare = prepare, .lower = lower

/* The hit rates are a hint for speed, which a walk without branches has no use for. */
#define NODES_BY_ID                                                                                         \
    "base_values:floats base_values_as_tensor:tensor nodes_falsenodeids:ints nodes_featureids:ints "        \
    "nodes_hitrates:floats nodes_hitrates_as_tensor:tensor nodes_missing_value_tracks_true:ints "           \
    "nodes_modes:strings nodes_nodeids:ints nodes_treeids:ints nodes_truenodeids:ints nodes_values:floats " \
    "nodes_values_as_tensor:tensor post_transform:string "

const struct op op_tree_ensemble = {
    .name = "TreeEnsemble",
    .since = 5,
    ENSEMBLE,
    .outputs = "T",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = "aggregate_function:int leaf_targetids:ints! leaf_weights:tensor! membership_values:tensor "
                  "n_targets:int nodes_falseleafs:ints! nodes_falsenodeids:ints! nodes_featureids:ints! "
                  "nodes_hitrates:tensor nodes_missing_value_tracks_true:ints nodes_modes:tensor! "
                  "nodes_splits:tensor! nodes_trueleafs:ints! nodes_truenodeids:ints! post_transform:int "
                  "tree_roots:ints!",
};

const struct op op_tree_ensemble_classifier = {
    .name = "TreeEnsembleClassifier",
    .since = 1,
    ENSEMBLE,
    .outputs = "Lf",
    .types = feature_types,
    .attributes =
        NODES_BY_ID "class_ids:ints class_nodeids:ints class_treeids:ints class_weights:floats "
                    "class_weights_as_tensor:tensor classlabels_int64s:ints classlabels_strings:strings",
};

const struct op op_tree_ensemble_regressor = {
    .name = "TreeEnsembleRegressor",
    .since = 1,
    ENSEMBLE,
    .outputs = "f",
    .types = feature_types,
    .attributes = NODES_BY_ID "aggregate_function:string n_targets:int target_ids:ints target_nodeids:ints "
                              "target_treeids:ints target_weights:floats target_weights_as_tensor:tensor",
};
