/* Turns branches of every kind into tests of one kind, and lays each tree out level by level. */
#include "ops/ml/forest.h"

#include "base/sort.h"
#include "kernels/clamp_size.h"
#include "ops/ml/ml.h"

#define GROWER_PUSH(grower, list, ...) \
    ((grower)->exhausted |=            \
     (grower)->list.count == INT32_MAX || !LIST_PUSH(&(grower)->pool, (grower)->list, __VA_ARGS__))

orun_status grower_start(struct grower *grower, int64_t branches, int64_t leaves) {
    for (int64_t i = 0; i < branches && !grower->exhausted; i++)
        GROWER_PUSH(grower, tests, (struct forest_node){.key = 0});
    grower->leaves = (int32_t)leaves + 1; /* the last is for idle lanes */
    for (int64_t i = 0; i < grower->leaves && !grower->exhausted; i++)
        GROWER_PUSH(grower, votes, (struct forest_vote){.target = grower->targets});
    return grower->exhausted ? FAIL_MEMORY(grower->error) : ORUN_OK;
}

void grower_add_root(struct grower *grower, int32_t place) {
    GROWER_PUSH(grower, roots, place);
}

orun_status grower_add_vote(struct grower *grower, int64_t leaf, int64_t target, double weight) {
    if (target < 0 || target >= grower->targets)
        return GROWER_FAIL(grower, "a leaf votes for target %" PRId64 ", but there are %" PRId32, target,
                           grower->targets);
    if (weight == 0 && grower->aggregate <= AGGREGATE_SUM)
        return ORUN_OK;
    struct forest_vote *first = &grower->votes.items[leaf], vote = {weight, (int32_t)target, first->next};
    if (first->target == grower->targets) {
        *first = vote;
    } else {
        first->next = (int32_t)grower->votes.count;
        GROWER_PUSH(grower, votes, vote);
    }
    return ORUN_OK;
}

/* The offset in a record of a feature's key, or of its negation. */
static uint32_t find_key(struct grower *grower, int64_t feature, bool negated) {
    int32_t pair[] = {(int32_t)feature, (int32_t)grower->columns.count};
    int32_t *found = table_get(&grower->column_numbers, pair, sizeof *pair);
    if (!found) {
        found = pool_copy(&grower->pool, pair, sizeof pair);
        grower->exhausted |=
            !found || !table_put(&grower->column_numbers, &grower->pool, found, sizeof *found, found);
        GROWER_PUSH(grower, columns, pair[0]);
    }
    return found ? (uint32_t)(forest_keys_at(found[1]) + negated * FOREST_LANES) : 0;
}

static struct forest_node test_order(struct grower *grower, const struct branch *branch) {
    bool true_above = branch->mode == BRANCH_GT || branch->mode == BRANCH_GTE;
    bool equal_above = branch->mode == BRANCH_LT || branch->mode == BRANCH_GTE;
    bool negated = branch->nan_is_true == true_above;
    int64_t threshold = forest_key(branch->values[0]) - equal_above;
    struct forest_node test = {{negated ? ~threshold : threshold},
                               .key = find_key(grower, branch->feature, negated)};
    test.next[!branch->nan_is_true] = branch->if_true;
    test.next[branch->nan_is_true] = branch->if_false;
    return test;
}

/* Adds a binary search among sorted keys, and returns its place. `ends` says where it ends, if it fails and
 * if it succeeds. */
static int32_t add_search(struct grower *grower, const struct forest_node *ends, const int64_t *keys,
                          int64_t count) {
    if (!count)
        return ends->next[0];
    int64_t middle = count / 2;
    int32_t below = add_search(grower, ends, keys, middle);
    int32_t above = add_search(grower, ends, keys + middle + 1, count - middle - 1);
    int32_t first = (int32_t)grower->tests.count;
    GROWER_PUSH(grower, tests,
                (struct forest_node){{keys[middle] - 1}, {below, first + 1}, .key = ends->key});
    GROWER_PUSH(grower, tests,
                (struct forest_node){{keys[middle]}, {ends->next[1], above}, .key = ends->key});
    return first;
}

static int compare_keys(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Equality is membership in a set of one, and a comparison with NaN is membership in the empty set. */
static struct forest_node test_membership(struct grower *grower, const struct branch *branch) {
    int64_t *keys = POOL_NEW(&grower->pool, int64_t, 2 * (size_t)branch->value_count), count = 0;
    grower->exhausted |= !keys;
    for (int64_t i = 0; keys && i < branch->value_count; i++)
        if (!isnan(branch->values[i]))
            keys[count++] = forest_key(branch->values[i]);
    if (count)
        merge_sort(keys, keys + count, (size_t)count, sizeof *keys, compare_keys);
    struct forest_node ends = {.key = find_key(grower, branch->feature, false)};
    ends.next[branch->mode != BRANCH_NEQ] = branch->if_true;
    ends.next[branch->mode == BRANCH_NEQ] = branch->if_false;
    int32_t if_nan = branch->nan_is_true ? branch->if_true : branch->if_false;
    return (struct forest_node){{KEY_NAN}, {if_nan, add_search(grower, &ends, keys, count)}, .key = ends.key};
}

orun_status grower_set_branch(struct grower *grower, int64_t index, const struct branch *branch) {
    if (branch->feature < 0 || branch->feature > INT32_MAX)
        return GROWER_FAIL(grower, "a branch reads feature %" PRId64 ", which is out of range",
                           branch->feature);
    bool ordered = branch->mode <= BRANCH_GT && !isnan(branch->values[0]);
    struct forest_node test = ordered ? test_order(grower, branch) : test_membership(grower, branch);
    grower->tests.items[index] = test;
    return ORUN_OK;
}

/* The tests that can be reached, in their new order. */
struct layout_pass {
    const struct forest_node *from;
    int32_t *moved; /* one more than the new index of each, or 0 */
    struct forest_node *tests;
    int32_t *parents; /* how many tests lead to each new one */
    int32_t count;
};

static int32_t move_test(struct layout_pass *pass, int32_t place) {
    if (place >= 0 && !pass->moved[place]) {
        pass->tests[pass->count] = pass->from[place];
        pass->moved[place] = ++pass->count;
    }
    return place < 0 ? place : pass->moved[place] - 1;
}

static void lay_out_tree(struct layout_pass *pass, int32_t *root) {
    int32_t at = pass->count;
    for (*root = move_test(pass, *root); at < pass->count; at++) {
        for (int side = 0; side < 2; side++) {
            int32_t next = pass->tests[at].next[side] = move_test(pass, pass->tests[at].next[side]);
            if (next >= 0)
                pass->parents[next]++;
        }
    }
}

/* Tests may be shared. So it takes away those that nothing leads to, and sees whether any are left. */
static bool has_cycle(struct layout_pass *pass) {
    int32_t *queue = pass->moved, queued = 0;
    for (int32_t i = 0; i < pass->count; i++)
        if (!pass->parents[i])
            queue[queued++] = i;
    for (int32_t i = 0; i < queued; i++) {
        for (int side = 0; side < 2; side++) {
            int32_t next = pass->tests[queue[i]].next[side];
            if (next >= 0 && !--pass->parents[next])
                queue[queued++] = next;
        }
    }
    return queued < pass->count;
}

/* Every array is made of words of 4 or 8 bytes. */
static orun_value array_of(const void *items, size_t bytes) {
    return (orun_value){ORUN_INT32, {1, {(int64_t)(bytes / sizeof(int32_t))}}, .data = items};
}

static orun_value keep_array(struct grower *grower, struct pool *pool, const void *items, size_t bytes) {
    const void *copy = pool_copy(pool, items, bytes);
    grower->exhausted |= !copy;
    return array_of(copy, bytes);
}

#define KEEP_LIST(list) keep_array(grower, pool, (list).items, (list).count * sizeof *(list).items)

static void lay_out_leaves(const struct grower *grower, struct forest_node *nodes) {
    for (int32_t i = 0; i < grower->leaves; i++) {
        struct forest_vote first = grower->votes.items[i];
        nodes[~i] =
            (struct forest_node){.weight = first.weight, {~i, ~i}, .target = first.next ? ~i : first.target};
    }
}

/* Making a key costs about as much as it saves in one test. Lanes wait for the longest walk, which is deeper
 * than a balanced tree. */
static bool reads_few_keys(const struct forest_parameters *forest) {
    double depth = 1.5 * log2(1 + forest->leaves / fmax(forest->trees, 1));
    return forest->trees * depth < forest->columns;
}

/* The bound is the number with the least key above the threshold. Past infinity it is NaN, which nothing
 * reaches. */
static void test_feature(const struct grower *grower, struct forest_node *test) {
    int64_t key = max_i64(test->threshold + 1, forest_key(-INFINITY)), size = key < 0 ? -key : key;
    double bound;
    memcpy(&bound, &size, sizeof bound);
    test->bound = key < 0 ? -bound : bound;
    test->sign = test->key & FOREST_LANES ? UINT32_C(1) << 31 : 0;
    test->feature = (uint32_t)grower->columns.items[test->key / forest_keys_at(1)];
}

orun_status grower_finish(struct grower *grower, const orun_value *base, struct pool *pool,
                          struct forest *forest) {
    size_t tests = grower->tests.count, leaves = (size_t)grower->leaves, trees = grower->roots.count;
    while (grower->roots.count % FOREST_LANES && !grower->exhausted)
        grower_add_root(grower, -grower->leaves);
    struct forest_node *nodes = POOL_NEW(pool, struct forest_node, leaves + tests);
    struct layout_pass pass = {grower->tests.items, .moved = POOL_NEW(&grower->pool, int32_t, tests),
                               .parents = POOL_NEW(&grower->pool, int32_t, tests)};
    double *addends = POOL_NEW(pool, double, (size_t)grower->targets);
    if (grower->exhausted || !nodes || !pass.moved || !pass.parents || !addends)
        return FAIL_MEMORY(grower->error);
    pass.tests = nodes + leaves;
    lay_out_leaves(grower, pass.tests);
    for (size_t i = 0; i < trees; i++)
        lay_out_tree(&pass, &grower->roots.items[i]);
    if (has_cycle(&pass))
        return GROWER_FAIL(grower, "a branch leads back to itself");
    for (int64_t i = 0; i < list_length(base); i++)
        addends[i] = tensor_real(base, i);
    if (grower->votes.count == leaves) /* the leaves hold them all */
        grower->votes.count = 0;
    *forest = (struct forest){
        .parameters = {.columns = (int32_t)grower->columns.count,
                       .trees = (int32_t)trees,
                       .targets = grower->targets,
                       .leaves = grower->leaves,
                       .aggregate = (uint8_t)grower->aggregate,
                       .plain_sum = grower->targets == 1 && !grower->votes.count &&
                                    grower->aggregate <= AGGREGATE_SUM},
        .arrays = {[FOREST_COLUMNS] = KEEP_LIST(grower->columns),
                   [FOREST_ROOTS] = KEEP_LIST(grower->roots),
                   [FOREST_NODES] = array_of(nodes, (leaves + (size_t)pass.count) * sizeof *nodes),
                   [FOREST_VOTES] = KEEP_LIST(grower->votes),
                   [FOREST_BASE] = array_of(addends, (size_t)grower->targets * sizeof *addends)}};
    if (reads_few_keys(&forest->parameters)) {
        for (int32_t i = 0; i < pass.count; i++)
            test_feature(grower, &pass.tests[i]);
        forest->parameters.reads_x = true;
        forest->parameters.columns = 0;
    }
    for (size_t i = 0; i < grower->columns.count; i++)
        forest->least_features = max_i64(forest->least_features, grower->columns.items[i] + 1LL);
    return grower->exhausted ? FAIL_MEMORY(grower->error) : ORUN_OK;
}

/* As many groups of rows as keep what the walks read in the cache, but no more than leave several blocks for
 * threads. */
static int64_t count_groups(const struct forest_parameters *forest) {
    enum { CACHED_WORDS = 16 << 10, BLOCKS = 4 };
    int64_t words = forest_record_words(forest) + (forest->reads_x ? forest->features * FOREST_LANES : 0);
    return max_i64(1, min_i64(CACHED_WORDS / words, forest->rows / FOREST_LANES / BLOCKS));
}

orun_status lower_forest(struct lowering *lower, const struct forest *forest, orun_type type,
                         struct view *scores) {
    enum { FLOPS_PER_WALK = 400 };
    struct forest_parameters parameters = forest->parameters;
    parameters.wide_x = type_for_compute(lower_input(lower, 0)->type) != ORUN_FLOAT32;
    parameters.wide_scores = type == ORUN_FLOAT64;
    struct view views[FOREST_BUFFERS];
    views[FOREST_X] = lower_rows(lower, parameters.wide_x ? ORUN_FLOAT64 : ORUN_FLOAT32);
    parameters.rows = views[FOREST_X].shape.dims[0];
    parameters.features = views[FOREST_X].shape.dims[1];
    if (parameters.features < forest->least_features)
        return LOWER_FAIL(lower, "the trees read feature %" PRId64 ", but a row has only %" PRId64,
                          forest->least_features - 1, parameters.features);
    int64_t groups = count_groups(&parameters);
    parameters.block = groups * FOREST_LANES;
    *scores = views[FOREST_SCORES] =
        lower_new(lower, type, &(orun_shape){2, {parameters.rows, parameters.targets}});
    struct step_request step = {
        &forest_evaluate, PARAMETERS(parameters), .units = divide_up(parameters.rows, parameters.block),
        .scratch_bytes = clamp_size(groups * forest_record_words(&parameters) * sizeof(union forest_word)),
        .flops = (double)parameters.rows * parameters.trees * FLOPS_PER_WALK};
    for (int i = 0; i < FOREST_BUFFERS; i++) {
        if (i >= FOREST_COLUMNS)
            views[i] = lower_held(lower, &forest->arrays[i]);
        step.buffers[i] = &views[i];
    }
    lower_step(lower, &step);
    return ORUN_OK;
}
