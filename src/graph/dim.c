/* Sums, products and quotients of dimensions. Each takes numbers first, as planning has nothing else. */
#include "graph/dim_store.h"

static int64_t add_multiple(struct symbols *symbols, int64_t a, int64_t b, int64_t multiplier) {
    struct polynomial sum = {0};
    polynomial_add(symbols, &sum, a, 1);
    polynomial_add(symbols, &sum, b, multiplier);
    return store_polynomial(symbols, &sum);
}

int64_t dim_add(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_known(a) && dim_known(b))
        return __builtin_add_overflow(a, b, &a) ? DIM_DYN : dim_from(a);
    return add_multiple(symbols, a, b, 1);
}

int64_t dim_subtract(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_known(a) && dim_known(b))
        return __builtin_sub_overflow(a, b, &a) ? DIM_DYN : dim_from(a);
    return add_multiple(symbols, a, b, -1);
}

static int64_t multiply_expressions(struct symbols *symbols, int64_t a, int64_t b) {
    struct polynomial left = polynomial_of(symbols, a), right = polynomial_of(symbols, b);
    struct polynomial product = {.dyn = left.dyn || right.dyn};
    for (int i = 0; i < right.count; i++)
        polynomial_add_product(&product, &left, &right.terms[i]);
    return store_polynomial(symbols, &product);
}

int64_t dim_multiply(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_known(a) && dim_known(b))
        return __builtin_mul_overflow(a, b, &a) ? DIM_DYN : dim_from(a);
    return multiply_expressions(symbols, a, b);
}

/* (x/d + rest) / divisor is (x + d*rest) / (d*divisor). Dyn if the dividend is not of that form. */
static int64_t collapse_quotients(struct symbols *symbols, const struct polynomial *dividend,
                                  int64_t divisor) {
    for (int i = 0; i < dividend->count; i++) {
        const struct expression *inner = term_atom(symbols, &dividend->terms[i]);
        if (!inner || inner->form != FORM_QUOTIENT || !dim_known(inner->right) ||
            dividend->terms[i].coefficient != 1)
            continue;
        struct polynomial rest = polynomial_without(dividend, i),
                          merged = polynomial_of(symbols, inner->left);
        polynomial_add_product(&merged, &rest, &(struct term){.coefficient = inner->right});
        return dim_divide(symbols, store_polynomial(symbols, &merged),
                          dim_multiply(symbols, inner->right, divisor));
    }
    return DIM_DYN;
}

/* Whole multiples of the divisor come out, so the quotient that remains has coefficients in [0, divisor),
 * with no factor in common. */
static int64_t divide_by_number(struct symbols *symbols, int64_t dividend, int64_t divisor) {
    struct polynomial all = polynomial_of(symbols, dividend), whole = {0}, rest = {0};
    for (int i = 0; i < all.count; i++) {
        struct term term = all.terms[i];
        int64_t remainder = term.coefficient % divisor;
        term.coefficient = floor_divide(term.coefficient, divisor);
        if (term.coefficient)
            whole.terms[whole.count++] = term;
        term.coefficient = remainder < 0 ? remainder + divisor : remainder;
        if (term.coefficient)
            rest.terms[rest.count++] = term;
    }
    int64_t common = polynomial_gcd(&rest, divisor);
    if (common == divisor)
        return store_polynomial(symbols, &whole);
    divisor /= common;
    for (int i = 0; i < rest.count; i++)
        rest.terms[i].coefficient /= common;
    rest.count -= !rest.terms[rest.count - 1].coefficient; /* only the constant can round to 0 */
    int64_t quotient = collapse_quotients(symbols, &rest, divisor);
    if (quotient == DIM_DYN)
        quotient = store_atom(symbols, FORM_QUOTIENT, store_polynomial(symbols, &rest), divisor);
    polynomial_add(symbols, &whole, quotient, 1);
    return store_polynomial(symbols, &whole);
}

static bool divide_terms(const struct term *a, const struct term *b, struct term *quotient) {
    *quotient = (struct term){.coefficient = a->coefficient / b->coefficient};
    uint32_t matched = 0;
    for (uint32_t i = 0; i < a->degree; i++) {
        if (matched < b->degree && a->factors[i] == b->factors[matched])
            matched++;
        else
            quotient->factors[quotient->degree++] = a->factors[i];
    }
    return matched == b->degree && a->coefficient % b->coefficient == 0;
}

/* Long division by the divisor less its numeric factor, which then divides what comes out. Dyn if that leaves
 * a remainder. */
static int64_t divide_exactly(struct symbols *symbols, int64_t a, int64_t b) {
    struct polynomial rest = polynomial_of(symbols, a), divisor = polynomial_of(symbols, b), quotient = {0};
    int64_t content = polynomial_gcd(&divisor, polynomial_constant(&divisor));
    for (int i = 0; i < divisor.count; i++)
        divisor.terms[i].coefficient /= content;
    while (rest.count) {
        struct term term;
        if (rest.dyn || quotient.count == MAX_TERMS || rest.terms->coefficient == INT64_MIN ||
            !divide_terms(rest.terms, divisor.terms, &term))
            return DIM_DYN;
        quotient.terms[quotient.count++] = term;
        term.coefficient = -term.coefficient;
        polynomial_add_product(&rest, &divisor, &term);
    }
    return rest.dyn ? DIM_DYN : dim_divide(symbols, store_polynomial(symbols, &quotient), content);
}

int64_t dim_divide(struct symbols *symbols, int64_t a, int64_t b) {
    if (a == DIM_DYN || b == DIM_DYN || b == 0)
        return DIM_DYN;
    if (!dim_known(b)) {
        int64_t exact = divide_exactly(symbols, a, b);
        return exact != DIM_DYN ? exact : store_atom(symbols, FORM_QUOTIENT, a, b);
    }
    if (b < 0)
        return dim_divide(symbols, dim_subtract(symbols, 0, a), dim_subtract(symbols, 0, b));
    return dim_known(a) ? floor_divide(a, b) : divide_by_number(symbols, a, b);
}

int64_t dim_divide_up(struct symbols *symbols, int64_t a, int64_t b) {
    if (dim_known(b) && b > 0 && dim_known(a))
        return a / b + (a % b > 0);
    if (dim_known(b) && b > 0)
        return dim_divide(symbols, dim_add(symbols, a, b - 1), b);
    return dim_subtract(symbols, 0, dim_divide(symbols, dim_subtract(symbols, 0, a), b));
}
