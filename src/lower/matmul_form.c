/* Chooses the form of B that makes the best use of the vectors, and derives it from the panels. */
#include "lower/matmul.h"

#include <math.h>

/* A core does two multiply-adds in a cycle, unless each needs a load of its own. */
static double multiply_cycles(int64_t steps, int64_t vectors) {
    return (double)(steps * vectors) * (vectors == 1 ? 0.66 : 0.52);
}

static double form_cycles(const struct isa *isa, const struct matrices *b, enum product_form form) {
    if (form == PRODUCT_PANELS)
        return multiply_cycles(b->tap_count * b->run, divide_up(b->columns, isa->lanes));
    if (form == PRODUCT_PAIRS) {
        int64_t halves = divide_up(2 * b->columns, isa->lanes);
        bool fits = halves % 2 && halves * isa->lanes < isa->gemm->panel;
        return fits ? multiply_cycles(b->tap_count * divide_up(b->run, 2), halves) + (double)halves
                    : INFINITY;
    }
    double vectors = (double)(b->tap_count * divide_up(b->run, isa->lanes)), columns = (double)b->columns;
    return b->columns < isa->lanes ? vectors * (0.5 + 0.5 * columns) + 1.5 * columns + 1 : INFINITY;
}

static enum product_form fastest_form(const struct isa *isa, const struct matrices *b) {
    enum product_form best = PRODUCT_PANELS;
    for (enum product_form form = PRODUCT_PAIRS; form <= PRODUCT_DOTS; form++)
        best = form_cycles(isa, b, form) < form_cycles(isa, b, best) ? form : best;
    return best;
}

double product_cycles(const struct isa *isa, const struct matrices *b) {
    return form_cycles(isa, b, fastest_form(isa, b));
}

/* Matrices of one panel each, as [count, tap, run, column]. */
static struct view unpacked(const struct isa *isa, const struct view *panels, const struct matrices *b) {
    orun_shape shape = {4, {b->count, b->tap_count, b->run, whole_vectors(isa, b->columns)}};
    struct view padded = {ORUN_FLOAT32, panels->buffer, panels->offset, shape, {0}};
    view_lay_out(&padded, layout_row_major());
    return view_slice(&padded, 3, 0, b->columns, 1);
}

static struct view as_matrices(struct view dense, int64_t count) {
    dense.shape = (orun_shape){2, {count, view_count(&dense) / count}};
    view_lay_out(&dense, layout_row_major());
    return dense;
}

static struct view derive_pairs(struct lowering *lower, const struct view *panels, const void *recipe) {
    const struct matrices *b = recipe;
    orun_shape shape = {
        5, {b->count, b->tap_count, divide_up(b->run, 2), whole_vectors(lower->isa, 2 * b->columns) / 2, 2}};
    struct view source = unpacked(lower->isa, panels, b), pairs = lower_new(lower, ORUN_FLOAT32, &shape);
    lower_zero(lower, &pairs);
    for (int side = 0; side < 2; side++) {
        struct view from = view_slice(&source, 2, side, divide_up(b->run - side, 2), 2),
                    to = view_select(&pairs, 4, side);
        to.shape = from.shape;
        lower_copy(lower, &to, &from);
    }
    return as_matrices(pairs, b->count);
}

static struct view derive_dots(struct lowering *lower, const struct view *panels, const void *recipe) {
    const struct matrices *b = recipe;
    orun_shape shape = {4, {b->count, b->columns, b->tap_count, whole_vectors(lower->isa, b->run)}};
    struct view source = unpacked(lower->isa, panels, b), from = view_transpose(&source, (int[]){0, 3, 1, 2});
    struct view dots = lower_new(lower, ORUN_FLOAT32, &shape), to = view_slice(&dots, 3, 0, b->run, 1);
    lower_zero(lower, &dots);
    lower_copy(lower, &to, &from);
    return as_matrices(dots, b->count);
}

bool lower_is_balanced(const struct lowering *lower, const struct view *panels) {
    const struct value *weight = node_input(lower->node, 1);
    return weight && weight->balanced && weight->fact.data == lower_constant_data(lower, panels);
}

enum product_form lower_choose_form(struct lowering *lower, struct view *panels, const struct matrices *b) {
    enum product_form form = lower_is_balanced(lower, panels) ? PRODUCT_CROSSED : fastest_form(lower->isa, b);
    int64_t floats = panels_size(lower->isa, b->tap_count * b->run, b->columns);
    *panels =
        (struct view){ORUN_FLOAT32, panels->buffer, panels->offset, {2, {b->count, floats}}, {floats, 1}};
    if (form == PRODUCT_PAIRS || form == PRODUCT_DOTS)
        *panels =
            lower_derived(lower, panels, form == PRODUCT_PAIRS ? derive_pairs : derive_dots, b, sizeof *b);
    return form;
}
