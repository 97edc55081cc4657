/* Stores each expression once, and does the arithmetic of polynomials. */
#include "graph/dim_store.h"

#include <string.h>

struct symbols *symbols_create(struct pool *pool) {
    struct symbols *symbols = POOL_NEW(pool, struct symbols, 1);
    if (symbols)
        symbols->pool = pool;
    return symbols;
}

bool symbols_exhausted(const struct symbols *symbols) {
    return symbols->exhausted;
}

/* Adds an expression, under `key` unless `table` is NULL. A NULL key is one that could not be allocated. */
static int64_t store(struct symbols *symbols, const struct expression *expression, struct table *table,
                     const void *key, size_t size) {
    struct expression *stored = pool_copy(symbols->pool, expression, sizeof *expression);
    if (stored && key && symbols->expressions.count < INT32_MAX &&
        LIST_PUSH(symbols->pool, symbols->expressions, stored)) {
        stored->dim = DIM_DYN + (int64_t)symbols->expressions.count;
        if (!table || table_put(table, symbols->pool, key, size, stored))
            return stored->dim;
    }
    symbols->exhausted = true;
    return DIM_DYN;
}

static struct expression symbol_named(const char *name) {
    /* No tensor that passes tensor_checked_bytes has a larger dimension. */
    return (struct expression){
        .form = FORM_SYMBOL, .weight = 1, .bounds = {0, INT64_MAX >> 12}, .name = name};
}

int64_t store_symbol(struct symbols *symbols, const char *name, size_t size) {
    const struct expression *found = table_get(&symbols->names, name, size);
    if (found)
        return found->dim;
    struct expression symbol = symbol_named(pool_string(symbols->pool, name, size));
    return store(symbols, &symbol, &symbols->names, symbol.name, size);
}

int64_t dim_symbol(struct symbols *symbols, const char *name) {
    return store_symbol(symbols, name, strlen(name));
}

const char *dim_name(const struct symbols *symbols, int64_t dim) {
    return dim_symbolic(dim) ? expression_of(symbols, dim)->name : NULL;
}

int64_t dim_fresh(struct symbols *symbols, int64_t symbol) {
    if (!dim_name(symbols, symbol))
        return DIM_DYN;
    struct expression fresh = symbol_named(dim_name(symbols, symbol));
    return store(symbols, &fresh, NULL, fresh.name, 0);
}

static int weight_of(const struct symbols *symbols, int64_t dim) {
    return dim_known(dim) ? 1 : expression_of(symbols, dim)->weight;
}

int64_t store_atom(struct symbols *symbols, enum form form, int64_t left, int64_t right) {
    if (left == DIM_DYN || right == DIM_DYN)
        return DIM_DYN;
    const int64_t key[] = {form, left, right};
    const struct expression *found = table_get(&symbols->atoms, key, sizeof key);
    if (found)
        return found->dim;
    struct expression atom = {.form = form,
                              .weight = weight_of(symbols, left) + weight_of(symbols, right),
                              .bounds = atom_bounds(symbols, form, left, right),
                              .left = left,
                              .right = right};
    if (atom.bounds.low == atom.bounds.high)
        return dim_from(atom.bounds.low);
    if (atom.weight > MAX_WEIGHT)
        return DIM_DYN;
    return store(symbols, &atom, &symbols->atoms, pool_copy(symbols->pool, key, sizeof key), sizeof key);
}

int64_t store_polynomial(struct symbols *symbols, const struct polynomial *polynomial) {
    const struct term *terms = polynomial->terms;
    if (polynomial->dyn)
        return DIM_DYN;
    if (!polynomial->count || !terms->degree)
        return dim_from(polynomial_constant(polynomial));
    if (polynomial->count == 1 && terms->degree == 1 && terms->coefficient == 1)
        return term_factor(terms, 0);
    _Static_assert(sizeof *terms == 8 + 4 * (1 + MAX_FACTORS), "terms are keys, so they have no padding");
    size_t size = (size_t)polynomial->count * sizeof *terms;
    const struct expression *found = table_get(&symbols->sums, terms, size);
    if (found)
        return found->dim;
    struct expression sum = {.form = FORM_SUM, .term_count = polynomial->count};
    for (const struct term *term = terms; term < terms + polynomial->count; term++) {
        sum.weight += term->coefficient != 1 || !term->degree;
        for (uint32_t i = 0; i < term->degree; i++)
            sum.weight += weight_of(symbols, term_factor(term, i));
    }
    if (sum.weight > MAX_WEIGHT)
        return DIM_DYN;
    sum.bounds = polynomial_bounds(symbols, polynomial);
    sum.terms = pool_copy(symbols->pool, terms, size);
    return store(symbols, &sum, &symbols->sums, sum.terms, size);
}

struct polynomial polynomial_of(const struct symbols *symbols, int64_t dim) {
    if (!dim_symbolic(dim))
        return (struct polynomial){.dyn = dim == DIM_DYN, .count = dim != 0, .terms = {{.coefficient = dim}}};
    const struct expression *expression = expression_of(symbols, dim);
    struct polynomial polynomial = {.count = 1, .terms = {{1, 1, {(uint32_t)(dim - DIM_DYN)}}}};
    if (expression->form == FORM_SUM) {
        polynomial.count = expression->term_count;
        memcpy(polynomial.terms, expression->terms, (size_t)polynomial.count * sizeof(struct term));
    }
    return polynomial;
}

static int compare_factors(const struct term *a, const struct term *b) {
    if (a->degree != b->degree)
        return a->degree > b->degree ? -1 : 1;
    for (uint32_t i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i] < b->factors[i] ? -1 : 1;
    return 0;
}

/* INT64_MIN counts as an overflow, so that every stored coefficient can be negated. */
static bool multiply_terms(const struct term *a, const struct term *b, struct term *product) {
    *product = (struct term){.degree = a->degree + b->degree};
    if (product->degree > MAX_FACTORS ||
        __builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient))
        return false;
    for (uint32_t i = 0, j = 0; i + j < product->degree;) {
        uint32_t *factor = &product->factors[i + j];
        bool from_a = j == b->degree || (i < a->degree && a->factors[i] < b->factors[j]);
        *factor = from_a ? a->factors[i++] : b->factors[j++];
    }
    return product->coefficient != INT64_MIN;
}

static bool add_term(struct polynomial *sum, const struct term *term) {
    struct term *at = sum->terms, *end = at + sum->count;
    while (at < end && compare_factors(at, term) < 0)
        at++;
    if (at < end && compare_factors(at, term) == 0) {
        if (__builtin_add_overflow(at->coefficient, term->coefficient, &at->coefficient) ||
            at->coefficient == INT64_MIN)
            return false;
        if (!at->coefficient)
            *sum = polynomial_without(sum, (int)(at - sum->terms));
    } else if (term->coefficient) {
        if (sum->count == MAX_TERMS)
            return false;
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = *term;
        sum->count++;
    }
    return true;
}

void polynomial_add_product(struct polynomial *sum, const struct polynomial *addend,
                            const struct term *multiplier) {
    sum->dyn |= addend->dyn;
    for (int i = 0; i < addend->count && !sum->dyn; i++) {
        struct term product;
        sum->dyn = !multiply_terms(&addend->terms[i], multiplier, &product) || !add_term(sum, &product);
    }
}

void polynomial_add(const struct symbols *symbols, struct polynomial *sum, int64_t dim, int64_t multiplier) {
    struct polynomial addend = polynomial_of(symbols, dim);
    polynomial_add_product(sum, &addend, &(struct term){.coefficient = multiplier});
}

struct polynomial polynomial_difference(const struct symbols *symbols, int64_t a, int64_t b) {
    struct polynomial difference = {0};
    polynomial_add(symbols, &difference, a, 1);
    polynomial_add(symbols, &difference, b, -1);
    return difference;
}

struct polynomial polynomial_without(const struct polynomial *polynomial, int term) {
    struct polynomial rest = *polynomial;
    rest.count--;
    for (int i = term; i < rest.count; i++)
        rest.terms[i] = rest.terms[i + 1];
    return rest;
}

int64_t polynomial_constant(const struct polynomial *polynomial) {
    int last = polynomial->count - 1;
    return last >= 0 && !polynomial->terms[last].degree ? polynomial->terms[last].coefficient : 0;
}

int64_t polynomial_gcd(const struct polynomial *polynomial, int64_t number) {
    for (int i = 0; i < polynomial->count && polynomial->terms[i].degree; i++) {
        for (int64_t other = polynomial->terms[i].coefficient; other;) {
            int64_t remainder = number % other;
            number = other;
            other = remainder;
        }
    }
    return number < 0 ? -number : number;
}
