/* Einsum. Diagonals and transposes are views; the rest is sums, and products of two factors at a time. */
#include "ops/linear/einsum.h"

#include "lower/matmul.h"
#include "lower/reduce.h"
#include "ops/elementwise/elementwise.h"

/* Each label's size is the broadcast of the axes that have it. */
static orun_status rule_sizes(struct rule *rule, const struct term *terms, int64_t *sizes) {
    for (int label = 0; label < LABELS; label++)
        sizes[label] = 1;
    for (int i = 0; i < rule->node->input_count; i++) {
        struct fact *input = rule->inputs[i];
        for (int axis = 0; axis < terms[i].rank; axis++) {
            for (int other = 0; other < axis; other++)
                if (terms[i].labels[other] == terms[i].labels[axis])
                    TRY(rule_same_dim(rule, input, other, input, axis));
            int64_t *size = &sizes[terms[i].labels[axis]], own = fact_dim(input, axis);
            if (dim_known(own) && own != 1 && dim_known(*size) && *size != 1)
                TRY(rule_dim(rule, input, axis, *size));
            *size = dim_broadcast(rule->symbols, *size, own);
        }
    }
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct term *terms;
    int64_t sizes[LABELS];
    TRY(read_equation(rule, &terms));
    if (!terms)
        return ORUN_OK;
    TRY(rule_sizes(rule, terms, sizes));
    const struct term *output = &terms[rule->node->input_count];
    TRY(rule_rank(rule, rule->outputs[0], output->rank));
    for (int axis = 0; axis < output->rank; axis++)
        TRY(rule_dim(rule, rule->outputs[0], axis, sizes[output->labels[axis]]));
    return ORUN_OK;
}

typedef uint64_t label_set;

/* A tensor whose axes have different labels, and sizes above 1. */
struct factor {
    struct view view;
    struct term term;
    label_set labels;
    bool is_weight;
};

static int axis_of(const struct term *term, int label) {
    int axis = 0;
    while (axis < term->rank && term->labels[axis] != label)
        axis++;
    return axis;
}

/* Drops the axes of size 1, takes diagonals, and puts the axes in the order of memory. */
static struct factor make_factor(const struct view *view, const struct term *term) {
    struct factor factor = {.view = {view->type, view->buffer, view->offset, {0}, {0}}};
    struct layout layout = layout_of(view);
    for (int i = 0; i < term->rank; i++) {
        int axis = (int)layout.axes[i], at = axis_of(&factor.term, term->labels[axis]);
        if (view->shape.dims[axis] == 1)
            continue;
        factor.term.labels[at] = term->labels[axis];
        factor.view.shape.dims[at] = view->shape.dims[axis];
        factor.view.strides[at] += view->strides[axis];
        factor.view.shape.rank = factor.term.rank += at == factor.term.rank;
        factor.labels |= (label_set)1 << term->labels[axis];
    }
    return factor;
}

/* With the axes of a term, of size 1 where the factor lacks them. */
static struct view arrange(const struct factor *factor, const struct term *term) {
    struct view view = factor->view;
    view.shape.rank = term->rank;
    for (int axis = 0; axis < term->rank; axis++) {
        int own = axis_of(&factor->term, term->labels[axis]);
        view.shape.dims[axis] = own < factor->term.rank ? factor->view.shape.dims[own] : 1;
        view.strides[axis] = own < factor->term.rank ? factor->view.strides[own] : 0;
    }
    return view;
}

/* Appends those of a factor's labels that are in a set, and returns the product of their sizes. */
static int64_t append(struct term *term, const struct factor *factor, label_set wanted) {
    int64_t count = 1;
    for (int axis = 0; axis < factor->term.rank; axis++) {
        if (wanted >> factor->term.labels[axis] & 1) {
            term->labels[term->rank++] = factor->term.labels[axis];
            count *= factor->view.shape.dims[axis];
        }
    }
    return count;
}

static struct factor sum_away(struct lowering *lower, const struct factor *factor, label_set kept) {
    unsigned axes = 0;
    for (int axis = 0; axis < factor->term.rank; axis++)
        axes |= (unsigned)!(kept >> factor->term.labels[axis] & 1) << axis;
    if (!axes)
        return *factor;
    struct view sum = lower_reduce(lower, REDUCE_SUM, &factor->view, axes);
    sum = lower_as_type(lower, &sum, type_for_compute(factor->view.type));
    return make_factor(&sum, &factor->term);
}

/* A factor as [batch..., rows, columns]. The axes of the batch stay apart if there is room, to spare a copy.
 */
static struct view as_matrices(struct lowering *lower, const struct factor *factor, const struct term *term,
                               int batch_rank, int64_t rows, int64_t columns) {
    struct view view = arrange(factor, term);
    orun_shape shape = view.shape;
    if (batch_rank + 2 >= MAX_RANK)
        shape = (orun_shape){1, {shape_product(&shape, 0, batch_rank)}};
    else
        shape.rank = batch_rank;
    shape.dims[shape.rank++] = rows;
    shape.dims[shape.rank++] = columns;
    return lower_reshape(lower, &view, &shape);
}

/* A weight_deriver, whose recipe is the sizes and strides of what it packs. */
static struct view pack(struct lowering *lower, const struct view *b, const void *recipe) {
    (void)recipe;
    return lower_panels(lower, b, b->shape.rank - 2);
}

static struct view multiply(struct lowering *lower, const struct view *a, const struct view *b,
                            bool is_weight) {
    if (!is_weight || type_for_compute(b->type) != ORUN_FLOAT32)
        return lower_matmul(lower, a, b, NULL);
    int64_t recipe[MAX_RANK][2] = {{0}};
    for (int axis = 0; axis < b->shape.rank; axis++) {
        recipe[axis][0] = b->shape.dims[axis];
        recipe[axis][1] = b->strides[axis];
    }
    struct view panels = lower_derived(lower, b, pack, recipe, sizeof recipe);
    return lower_matmul_packed(lower, a, &panels, &b->shape, &(struct epilogue){0});
}

/* The right factor is packed. A weight is packed only once, and a vector costs less than a transposed matrix.
 */
static bool belongs_right(const struct factor *a, const struct factor *b, label_set summed) {
    if (a->is_weight || b->is_weight)
        return !b->is_weight;
    return !(a->labels & ~b->labels) && b->labels & ~a->labels &&
           summed >> b->term.labels[b->term.rank - 1] & 1;
}

/* The labels of the rows, or of the columns, that are better taken as a batch, since merging them with the
 * innermost would cost a copy. */
static label_set scattered_labels(const struct factor *a, label_set rows, int64_t enough) {
    int64_t merged = 1, stride = 0;
    for (int axis = a->term.rank - 1; axis >= 0; axis--) {
        label_set label = (label_set)1 << a->term.labels[axis];
        if (!(rows & label))
            continue;
        if (merged > 1 && a->view.strides[axis] != stride)
            return merged >= enough ? rows : 0;
        rows &= ~label;
        merged *= a->view.shape.dims[axis];
        stride = a->view.strides[axis] * a->view.shape.dims[axis];
    }
    return 0;
}

/* The product, summed over the shared labels that are not kept. */
static struct factor contract(struct lowering *lower, const struct factor *a, const struct factor *b,
                              label_set kept) {
    label_set shared = a->labels & b->labels, summed = shared & ~kept;
    if (summed && belongs_right(a, b, summed))
        return contract(lower, b, a, kept);
    struct term term = {0};
    enum { ENOUGH_ROWS = 8, ENOUGH_COLUMNS = 32 };
    label_set batch = shared & kept;
    if (summed && a->term.rank + 2 < MAX_RANK)
        batch |= scattered_labels(a, a->labels & ~shared, ENOUGH_ROWS);
    if (summed && !b->is_weight && a->term.rank + b->term.rank + 2 < MAX_RANK)
        batch |= scattered_labels(b, b->labels & ~shared, ENOUGH_COLUMNS);
    append(&term, a, batch);
    append(&term, b, batch & ~shared);
    struct term left = term, right = term;
    int batch_rank = term.rank;
    int64_t rows = append(&term, a, ~(shared | batch)), columns = append(&term, b, ~(shared | batch));
    if (rows * columns == 1) /* dot products are no work for matrices */
        term = a->term;
    struct view x = arrange(a, &term), y = arrange(b, &term), product;
    if (!summed || rows * columns == 1) {
        product = lower_loops(lower, &multiply_loops, type_for_compute(x.type), &x, &y);
        struct factor terms = make_factor(&product, &term);
        return sum_away(lower, &terms, kept);
    }
    orun_shape shape = shape_broadcast(&x.shape, &y.shape);
    append(&left, a, ~(shared | batch));
    append(&left, a, summed);
    int64_t depth = append(&right, a, summed);
    append(&right, b, ~(shared | batch));
    x = as_matrices(lower, a, &left, batch_rank, rows, depth);
    y = as_matrices(lower, b, &right, batch_rank, depth, columns);
    product = multiply(lower, &x, &y, b->is_weight);
    product = lower_reshape(lower, &product, &shape);
    return make_factor(&product, &term);
}

struct factors {
    struct factor *at;
    int count;
    label_set output;
    int64_t sizes[LABELS];
};

/* The labels that are still needed once two factors are gone. */
static label_set needed_without(const struct factors *factors, int first, int second) {
    label_set needed = factors->output;
    for (int i = 0; i < factors->count; i++)
        needed |= i == first || i == second ? 0 : factors->at[i].labels;
    return needed;
}

static double size_of(const struct factors *factors, label_set labels) {
    double size = 1;
    for (int label = 0; label < LABELS; label++)
        size *= labels >> label & 1 ? (double)factors->sizes[label] : 1;
    return size;
}

/* Finds the two factors whose product is the least work. Only the first few are tried, to bound the time. */
static void choose_pair(const struct factors *factors, int *first, int *second) {
    enum { MOST_TRIED = 8 };
    *first = 0;
    *second = 1;
    for (int j = 2; j < min_i64(factors->count, MOST_TRIED); j++) {
        for (int i = 0; i < j; i++) {
            if (size_of(factors, factors->at[i].labels | factors->at[j].labels) <
                size_of(factors, factors->at[*first].labels | factors->at[*second].labels)) {
                *first = i;
                *second = j;
            }
        }
    }
}

static orun_status contract_all(struct lowering *lower, struct factors *factors) {
    for (int i = 0; i < factors->count; i++)
        factors->at[i] = sum_away(lower, &factors->at[i], needed_without(factors, i, i));
    while (factors->count > 1) {
        int first, second;
        choose_pair(factors, &first, &second);
        struct factor *a = &factors->at[first], *b = &factors->at[second];
        label_set kept = needed_without(factors, first, second), labels = (a->labels | b->labels) & kept;
        if (__builtin_popcountll(labels) > MAX_RANK || size_of(factors, labels) > 0x1p48)
            return LOWER_UNSUPPORTED(lower, "a partial product is too large, or has more than %d axes",
                                     MAX_RANK);
        *a = contract(lower, a, b, kept);
        *b = factors->at[--factors->count];
    }
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    struct factors factors = {POOL_NEW(lower->pool, struct factor, (size_t)lower->node->input_count),
                              .count = lower->node->input_count};
    struct term *terms;
    if (!factors.at)
        return FAIL_MEMORY(lower->rule->error);
    TRY(read_equation(lower->rule, &terms));
    TRY(rule_sizes(lower->rule, terms, factors.sizes));
    const struct term *output = &terms[factors.count];
    for (int axis = 0; axis < output->rank; axis++)
        factors.output |= (label_set)1 << output->labels[axis];
    for (int i = 0; i < factors.count; i++) {
        if (!view_count(lower->inputs[i])) {
            struct view zeros = lower_new(lower, lower_type(lower, 0), lower_shape(lower, 0));
            lower_zero(lower, &zeros);
            lower_output(lower, 0, &zeros);
            return ORUN_OK;
        }
        factors.at[i] = make_factor(lower->inputs[i], &terms[i]);
        factors.at[i].is_weight = value_is_weight(lower->node->inputs[i]);
    }
    TRY(contract_all(lower, &factors));
    struct view y = arrange(&factors.at[0], output);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_einsum = {
    .name = "Einsum",
    .since = 12,
    .inputs = "T*",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 28), {'T', INTEGERS, 12}),
    .attributes = "equation:string!",
    .infer = infer,
    .lower = lower,
};
