/* Checks the lists that describe trees, and feeds them to a grower. */
#include "ops/ml/tree_lists.h"

#include "base/sort.h"
#include "kernels/convert.h"
#include "ops/ml/ml.h"

#include <stdlib.h>

orun_status read_reals(struct grower *grower, const struct node *node, const char *names, orun_value *list) {
    TRY(attribute_one_list(node, names, false, list, grower->error));
    if (list->type && !type_in(list->type, FLOATS | INTEGERS))
        return GROWER_FAIL(grower, "%s must hold numbers, not %s", names, orun_type_name(list->type));
    double *reals = POOL_NEW(&grower->pool, double, (size_t)list_length(list));
    if (!reals)
        return FAIL_MEMORY(grower->error);
    if (list->type)
        convert(ORUN_FLOAT64, reals, list->type, list->data, list_length(list));
    list->type = ORUN_FLOAT64;
    list->data = reals;
    return ORUN_OK;
}

/* Lists of one length, and the first thing that was wrong with any. */
struct lists {
    struct grower *grower;
    const struct node *node;
    int64_t length;
    orun_status status;
};

static struct lists lists_like(struct grower *grower, const struct node *node, const char *name) {
    struct lists lists = {grower, node, attribute_list(node, name).shape.dims[0], ORUN_OK};
    if (lists.length > MOST_FOREST_ITEMS)
        lists.status = FAIL(grower->error, ORUN_ERROR_LIMIT, "%s is too long", name);
    return lists;
}

static const void *list_items(struct lists *lists, const char *name) {
    orun_value list = attribute_list(lists->node, name);
    if (lists->status == ORUN_OK)
        lists->status = check_length(&list, name, lists->length, lists->grower->error);
    return list.data;
}

static const double *list_reals(struct lists *lists, const char *names) {
    orun_value list = {0};
    if (lists->status == ORUN_OK)
        lists->status = read_reals(lists->grower, lists->node, names, &list);
    if (lists->status == ORUN_OK)
        lists->status = check_length(&list, names, lists->length, lists->grower->error);
    return list.data;
}

/* The lists of branches that both encodings have. */
struct branches {
    const int64_t *features, *if_true, *if_false, *nan_is_true;
    const double *splits;
};

static struct branches list_branches(struct lists *lists, const char *splits) {
    const char *missing = "nodes_missing_value_tracks_true";
    struct branches branches = {.features = list_items(lists, "nodes_featureids")};
    branches.if_true = list_items(lists, "nodes_truenodeids");
    branches.if_false = list_items(lists, "nodes_falsenodeids");
    branches.splits = list_reals(lists, splits);
    if (attribute_list(lists->node, missing).shape.dims[0])
        branches.nan_is_true = list_items(lists, missing);
    return branches;
}

static struct branch branch_at(const struct branches *branches, int64_t index, enum branch_mode mode) {
    return (struct branch){mode, branches->features[index], &branches->splits[index], 1,
                           .nan_is_true = branches->nan_is_true && branches->nan_is_true[index]};
}

static orun_status place_at(const struct lists *lists, bool is_leaf, int64_t position, int32_t *place) {
    if (position < 0 || position >= lists->length)
        return GROWER_FAIL(lists->grower, "there is no %s %" PRId64, is_leaf ? "leaf" : "node", position);
    *place = (int32_t)(is_leaf ? ~position : position);
    return ORUN_OK;
}

/* Takes the next set from the front of the members. A NaN ends each. */
static orun_status take_set(struct grower *grower, orun_value *members, struct branch *branch) {
    if (list_length(members) <= 0)
        return GROWER_FAIL(grower, "membership_values has too few sets");
    branch->values = members->data;
    branch->value_count = 0;
    while (branch->value_count < list_length(members) && !isnan(branch->values[branch->value_count]))
        branch->value_count++;
    int64_t taken = min_i64(branch->value_count + 1, list_length(members));
    members->data = branch->values + taken;
    members->shape.dims[0] -= taken;
    return ORUN_OK;
}

orun_status grow_by_position(struct grower *grower, const struct node *node) {
    struct lists lists[] = {lists_like(grower, node, "nodes_modes"),
                            lists_like(grower, node, "leaf_weights")};
    struct lists *nodes = &lists[false], *leaves = &lists[true];
    struct branches branches = list_branches(nodes, "nodes_splits");
    const double *modes = list_reals(nodes, "nodes_modes");
    const int64_t *true_leaves = list_items(nodes, "nodes_trueleafs");
    const int64_t *false_leaves = list_items(nodes, "nodes_falseleafs");
    TRY(nodes->status);
    const double *weights = list_reals(leaves, "leaf_weights");
    const int64_t *targets = list_items(leaves, "leaf_targetids");
    TRY(leaves->status);
    orun_value members, roots = attribute_list(node, "tree_roots");
    TRY(read_reals(grower, node, "membership_values", &members));
    TRY(grower_start(grower, nodes->length, leaves->length));
    for (int64_t i = 0; i < nodes->length; i++) {
        if (!(modes[i] >= 0 && modes[i] <= BRANCH_MEMBER))
            return GROWER_FAIL(grower, "nodes_modes holds %g, but a mode is from 0 to 6", modes[i]);
        struct branch branch = branch_at(&branches, i, (enum branch_mode)modes[i]);
        if (branch.mode == BRANCH_MEMBER)
            TRY(take_set(grower, &members, &branch));
        TRY(place_at(&lists[!!true_leaves[i]], true_leaves[i], branches.if_true[i], &branch.if_true));
        TRY(place_at(&lists[!!false_leaves[i]], false_leaves[i], branches.if_false[i], &branch.if_false));
        TRY(grower_set_branch(grower, i, &branch));
    }
    for (int64_t i = 0; i < leaves->length; i++)
        TRY(grower_add_vote(grower, i, targets[i], weights[i]));
    for (int64_t i = 0; i < list_length(&roots); i++) {
        int32_t root;
        TRY(place_at(nodes, false, tensor_int(&roots, i), &root));
        grower_add_root(grower, root);
    }
    return ORUN_OK;
}

/* A node of the older encoding. */
struct named_node {
    int64_t tree, id;
    int32_t position; /* in the lists */
    int32_t place;
};

/* The nodes, in the order of their ids. */
struct directory {
    struct grower *grower;
    struct named_node *nodes;
    size_t count;
};

static int compare_ids(const void *left, const void *right) {
    const struct named_node *a = left, *b = right;
    return a->tree != b->tree ? (a->tree > b->tree) - (a->tree < b->tree) : (a->id > b->id) - (a->id < b->id);
}

static orun_status find_node(const struct directory *directory, int64_t tree, int64_t id, int32_t *place) {
    struct named_node wanted = {.tree = tree, .id = id};
    const struct named_node *found =
        bsearch(&wanted, directory->nodes, directory->count, sizeof wanted, compare_ids);
    if (!found)
        return GROWER_FAIL(directory->grower, "tree %" PRId64 " has no node %" PRId64, tree, id);
    *place = found->place;
    return ORUN_OK;
}

/* Numbers the branches and the leaves, and starts the grower with them. */
static orun_status list_nodes(struct lists *lists, const orun_string *modes, struct directory *directory) {
    const int64_t *trees = list_items(lists, "nodes_treeids"), *ids = list_items(lists, "nodes_nodeids");
    TRY(lists->status);
    struct named_node *nodes = POOL_NEW(&lists->grower->pool, struct named_node, 2 * (size_t)lists->length);
    if (!nodes)
        return FAIL_MEMORY(lists->grower->error);
    int32_t branches = 0, leaves = 0;
    bool sorted = true;
    for (int32_t i = 0; i < lists->length; i++) {
        bool is_leaf = strcmp(modes[i].data, "LEAF") == 0;
        nodes[i] = (struct named_node){trees[i], ids[i], i, is_leaf ? ~leaves++ : branches++};
        sorted = sorted && (!i || compare_ids(&nodes[i - 1], &nodes[i]) < 0);
    }
    *directory = (struct directory){lists->grower, nodes, (size_t)lists->length};
    if (!sorted)
        merge_sort(nodes, nodes + directory->count, directory->count, sizeof *nodes, compare_ids);
    return grower_start(lists->grower, branches, leaves);
}

/* The root of a tree is the node that is listed first. */
static orun_status add_roots(const struct directory *directory) {
    const struct named_node *end = directory->nodes + directory->count;
    for (const struct named_node *each = directory->nodes; each < end; each++) {
        const struct named_node *root = each;
        for (; each + 1 < end && each[1].tree == each->tree; each++) {
            if (each[1].id == each->id)
                return GROWER_FAIL(directory->grower, "tree %" PRId64 " has node %" PRId64 " twice",
                                   each->tree, each->id);
            root = each[1].position < root->position ? each + 1 : root;
        }
        grower_add_root(directory->grower, root->place);
    }
    return ORUN_OK;
}

static orun_status read_mode(struct grower *grower, const char *name, enum branch_mode *mode) {
    static const char names[][12] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                     "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    for (*mode = 0; *mode < COUNT_OF(names); ++*mode)
        if (strcmp(name, names[*mode]) == 0)
            return ORUN_OK;
    return GROWER_FAIL(grower, "nodes_modes holds %s, which is no mode", quote(name).chars);
}

static orun_status add_votes(const struct directory *directory, const struct node *node) {
    static const char *const names[][4] = {
        {"target_treeids", "target_nodeids", "target_ids", "target_weights target_weights_as_tensor"},
        {"class_treeids", "class_nodeids", "class_ids", "class_weights class_weights_as_tensor"}};
    const char *const *name = names[is_classifier(node)];
    struct lists votes = lists_like(directory->grower, node, name[0]);
    const int64_t *trees = list_items(&votes, name[0]), *ids = list_items(&votes, name[1]);
    const int64_t *targets = list_items(&votes, name[2]);
    const double *weights = list_reals(&votes, name[3]);
    TRY(votes.status);
    for (int64_t i = 0; i < votes.length; i++) {
        int32_t place;
        TRY(find_node(directory, trees[i], ids[i], &place));
        if (place < 0) /* old converters give branches votes too, which no walk ends at */
            TRY(grower_add_vote(directory->grower, ~place, targets[i], weights[i]));
    }
    return ORUN_OK;
}

orun_status grow_by_id(struct grower *grower, const struct node *node) {
    struct lists nodes = lists_like(grower, node, "nodes_modes");
    const orun_string *modes = list_items(&nodes, "nodes_modes");
    struct branches branches = list_branches(&nodes, "nodes_values nodes_values_as_tensor");
    struct directory directory;
    TRY(list_nodes(&nodes, modes, &directory));
    TRY(add_roots(&directory));
    for (const struct named_node *each = directory.nodes; each < directory.nodes + directory.count; each++) {
        if (each->place < 0)
            continue;
        enum branch_mode mode;
        TRY(read_mode(grower, modes[each->position].data, &mode));
        struct branch branch = branch_at(&branches, each->position, mode);
        TRY(find_node(&directory, each->tree, branches.if_true[each->position], &branch.if_true));
        TRY(find_node(&directory, each->tree, branches.if_false[each->position], &branch.if_false));
        TRY(grower_set_branch(grower, each->place, &branch));
    }
    return add_votes(&directory, node);
}
