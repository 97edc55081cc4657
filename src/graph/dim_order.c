/* What can be proven of the order of dimensions, and the operations that rest on it. */
#include "graph/dim_store.h"

static const struct bounds unbounded = {INT64_MIN, INT64_MAX};

static struct bounds bounds_of(const struct symbols *symbols, int64_t dim) {
    if (dim_symbolic(dim))
        return expression_of(symbols, dim)->bounds;
    return dim == DIM_DYN ? unbounded : (struct bounds){dim, dim};
}

static bool infinite(int64_t bound) {
    return bound == INT64_MIN || bound == INT64_MAX;
}

static int64_t multiply_limits(int64_t a, int64_t b) {
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product) || (product && (infinite(a) || infinite(b))))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

static struct bounds multiply_bounds(struct bounds a, struct bounds b) {
    struct bounds product = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t limit = multiply_limits(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        product = (struct bounds){min_i64(product.low, limit), max_i64(product.high, limit)};
    }
    return product;
}

/* `none` is the lack of a bound on this side. */
static int64_t add_limits(int64_t a, int64_t b, int64_t none) {
    return a == none || b == none || __builtin_add_overflow(a, b, &a) ? none : a;
}

struct bounds polynomial_bounds(const struct symbols *symbols, const struct polynomial *polynomial) {
    struct bounds sum = {0, 0};
    if (polynomial->dyn)
        return unbounded;
    for (const struct term *term = polynomial->terms; term < polynomial->terms + polynomial->count; term++) {
        struct bounds product = {term->coefficient, term->coefficient};
        for (uint32_t i = 0; i < term->degree; i++)
            product = multiply_bounds(product, bounds_of(symbols, term_factor(term, i)));
        sum.low = add_limits(sum.low, product.low, INT64_MIN);
        sum.high = add_limits(sum.high, product.high, INT64_MAX);
    }
    return sum;
}

struct bounds atom_bounds(const struct symbols *symbols, enum form form, int64_t left, int64_t right) {
    struct bounds a = bounds_of(symbols, left), b = bounds_of(symbols, right);
    if (form == FORM_MIN)
        return (struct bounds){min_i64(a.low, b.low), min_i64(a.high, b.high)};
    if (form == FORM_MAX)
        return (struct bounds){max_i64(a.low, b.low), max_i64(a.high, b.high)};
    if (dim_known(right))
        return (struct bounds){a.low == INT64_MIN ? a.low : floor_divide(a.low, right),
                               a.high == INT64_MAX ? a.high : floor_divide(a.high, right)};
    return b.low >= 0 ? (struct bounds){min_i64(a.low, 0), max_i64(a.high, 0)} : unbounded;
}

/* How a term can be taken apart in a proof, from the way that loses most to the way that loses nothing. */
enum split { SPLIT_NONE, SPLIT_ROUNDING, SPLIT_EITHER, SPLIT_BOTH };

static enum split split_of(const struct symbols *symbols, const struct term *term) {
    const struct expression *atom = term_atom(symbols, term);
    if (!atom || atom->form == FORM_SYMBOL)
        return SPLIT_NONE;
    if (atom->form == FORM_QUOTIENT)
        return dim_known(atom->right) ? SPLIT_ROUNDING : SPLIT_NONE;
    return (atom->form == FORM_MAX) == (term->coefficient > 0) ? SPLIT_EITHER : SPLIT_BOTH;
}

/* Where the bounds do not show it, this takes apart one atom, at most `depth` times over. */
static bool never_negative(const struct symbols *symbols, const struct polynomial *sum, int depth) {
    struct bounds bounds = polynomial_bounds(symbols, sum);
    if (bounds.low >= 0 || bounds.high < 0 || sum->dyn || !depth)
        return bounds.low >= 0;
    int best = 0; /* on a tie the last, as it may contain the others */
    for (int i = 1; i < sum->count; i++)
        if (split_of(symbols, &sum->terms[i]) >= split_of(symbols, &sum->terms[best]))
            best = i;
    enum split split = split_of(symbols, &sum->terms[best]);
    if (split == SPLIT_NONE)
        return false;
    const struct expression *atom = term_atom(symbols, &sum->terms[best]);
    int64_t coefficient = sum->terms[best].coefficient;
    struct polynomial rest = polynomial_without(sum, best), other = {0};
    if (split == SPLIT_ROUNDING) {
        /* x - (d-1) <= d * (x/d) <= x, and an integer s is at least 0 if d*s + d-1 is. */
        polynomial_add_product(&other, &rest, &(struct term){.coefficient = atom->right});
        polynomial_add(symbols, &other, atom->left, coefficient);
        polynomial_add(symbols, &other, atom->right - 1, coefficient > 0 ? 1 - coefficient : 1);
        return never_negative(symbols, &other, depth - 1);
    }
    other = rest;
    polynomial_add(symbols, &rest, atom->left, coefficient);
    polynomial_add(symbols, &other, atom->right, coefficient);
    if (split == SPLIT_EITHER)
        return never_negative(symbols, &rest, depth - 1) || never_negative(symbols, &other, depth - 1);
    return never_negative(symbols, &rest, depth - 1) && never_negative(symbols, &other, depth - 1);
}

/* Whether a + margin <= b. */
static bool below(const struct symbols *symbols, int64_t a, int64_t b, int64_t margin) {
    enum { DEPTH = 6 };
    struct polynomial gap = polynomial_difference(symbols, b, a);
    polynomial_add(symbols, &gap, margin, -1);
    return never_negative(symbols, &gap, DEPTH);
}

bool dim_at_most(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_known(a) && dim_known(b))
        return a <= b;
    if (a == DIM_DYN || b == DIM_DYN)
        return false;
    return bounds_of(symbols, a).high <= bounds_of(symbols, b).low || below(symbols, a, b, 0);
}

bool dim_differ(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_known(a) && dim_known(b))
        return a != b;
    struct polynomial gap = polynomial_difference(symbols, a, b);
    if (gap.dyn || a == b)
        return false;
    int64_t step = polynomial_gcd(&gap, 0);
    return (step && polynomial_constant(&gap) % step) || below(symbols, a, b, 1) || below(symbols, b, a, 1);
}

/* Whether the minimum or maximum of the two is always `a`. */
static bool wins(struct symbols *symbols, enum form form, int64_t a, int64_t b) {
    return form == FORM_MIN ? dim_at_most(symbols, a, b) : dim_at_most(symbols, b, a);
}

static const struct expression *atom_of(const struct symbols *symbols, int64_t dim, enum form form) {
    return dim_symbolic(dim) && expression_of(symbols, dim)->form == form ? expression_of(symbols, dim)
                                                                          : NULL;
}

static int64_t extreme(struct symbols *symbols, enum form form, int64_t a, int64_t b) {
    if (a == DIM_DYN || b == DIM_DYN)
        return DIM_DYN;
    const int64_t pair[] = {a, b};
    for (int i = 0; i < 2; i++)
        if (wins(symbols, form, pair[i], pair[!i]))
            return pair[i];
    for (int i = 0; i < 2; i++) {
        const struct expression *nested = atom_of(symbols, pair[i], form);
        if (nested && wins(symbols, form, pair[!i], nested->right))
            return extreme(symbols, form, nested->left, pair[!i]);
        if (nested && wins(symbols, form, pair[!i], nested->left))
            return extreme(symbols, form, nested->right, pair[!i]);
    }
    bool swap = dim_known(a) || (!dim_known(b) && b < a);
    return store_atom(symbols, form, pair[swap], pair[!swap]);
}

int64_t dim_min(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_known(a) && dim_known(b) ? min_i64(a, b) : extreme(symbols, FORM_MIN, a, b);
}

int64_t dim_max(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_known(a) && dim_known(b) ? max_i64(a, b) : extreme(symbols, FORM_MAX, a, b);
}

/* Whether `a` is 1 only if `b` is, so that broadcasting never stretches it. */
static bool never_stretched(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_differ(symbols, a, 1))
        return true;
    /* min(a,1) <= b <= a, as when `b` is `a` clamped to some positive size. */
    return dim_at_most(symbols, b, a) && dim_at_most(symbols, dim_min(symbols, a, 1), b);
}

int64_t dim_broadcast(struct symbols *symbols, int64_t a, int64_t b) {
    if (a == b || b == 1)
        return a;
    if (a == 1 || dim_known(b))
        return b;
    if (never_stretched(symbols, a, b))
        return a;
    return never_stretched(symbols, b, a) ? b : DIM_DYN;
}
