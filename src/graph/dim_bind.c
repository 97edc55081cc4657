/* Learns from equations between dimensions, and substitutes what was learnt.
 *
 * A symbol may be bound to an expression of other, unbound symbols, and any expression to a number. So no
 * binding leads back to itself. */
#include "graph/dim_store.h"

/* Of recursion through expressions and chains of bindings. */
enum { MAX_DEPTH = 64 };

size_t symbols_binding_count(const struct symbols *symbols) {
    return symbols ? symbols->bindings.count : 0;
}

void symbols_unbind(struct symbols *symbols, size_t count) {
    for (; symbols_binding_count(symbols) > count; symbols->epoch++)
        symbols->bindings.items[--symbols->bindings.count]->binding = 0;
}

size_t dim_binding(const struct symbols *symbols, int64_t dim) {
    return dim_symbolic(dim) ? expression_of(symbols, dim)->binding : 0;
}

/* The same arithmetic as in an expression, on what `map` makes of its operands. */
static int64_t rebuild(struct symbols *symbols, const struct expression *expression, dim_map *map,
                       void *context) {
    if (expression->form == FORM_SYMBOL)
        return expression->dim;
    if (expression->form != FORM_SUM) {
        int64_t left = map(context, expression->left), right = map(context, expression->right);
        if (expression->form == FORM_QUOTIENT)
            return dim_divide(symbols, left, right);
        return expression->form == FORM_MIN ? dim_min(symbols, left, right) : dim_max(symbols, left, right);
    }
    int64_t sum = 0;
    for (int i = 0; i < expression->term_count; i++) {
        const struct term *term = &expression->terms[i];
        int64_t product = dim_from(term->coefficient);
        for (uint32_t j = 0; j < term->degree; j++)
            product = dim_multiply(symbols, product, map(context, term_factor(term, j)));
        sum = dim_add(symbols, sum, product);
    }
    return sum;
}

struct substitution {
    struct symbols *symbols;
    int depth;
};

/* Dyn where the result cannot be expressed. */
static int64_t substitute_within(void *context, int64_t dim) {
    struct substitution inner = *(const struct substitution *)context;
    struct symbols *symbols = inner.symbols;
    if (!dim_symbolic(dim) || !symbols->bindings.count)
        return dim;
    struct expression *expression = expression_of(symbols, dim);
    if (expression->epoch == symbols->epoch)
        return expression->resolved;
    if (inner.depth++ == MAX_DEPTH)
        return DIM_DYN;
    int64_t resolved = expression->binding ? substitute_within(&inner, expression->bound_to)
                                           : rebuild(symbols, expression, substitute_within, &inner);
    if (dim_binding(symbols, resolved))
        resolved = expression_of(symbols, resolved)->bound_to;
    expression->epoch = symbols->epoch;
    expression->resolved = resolved;
    return resolved;
}

static int64_t substitute(struct symbols *symbols, int64_t dim) {
    return substitute_within(&(struct substitution){symbols, 0}, dim);
}

int64_t dim_resolve(struct symbols *symbols, int64_t dim) {
    int64_t resolved = substitute(symbols, dim);
    return resolved == DIM_DYN ? dim : resolved;
}

struct evaluation {
    const struct symbols *symbols;
    dim_map *size_of;
    void *context;
};

static int64_t evaluate(void *context, int64_t dim) {
    const struct evaluation *evaluation = context;
    if (!dim_symbolic(dim))
        return dim;
    const struct expression *expression = expression_of(evaluation->symbols, dim);
    return expression->form == FORM_SYMBOL ? evaluation->size_of(evaluation->context, dim)
                                           : rebuild(NULL, expression, evaluate, context);
}

int64_t dim_evaluate(const struct symbols *symbols, int64_t dim, dim_map *size_of, void *context) {
    return evaluate(&(struct evaluation){symbols, size_of, context}, dim);
}

static bool mentions(const struct symbols *symbols, int64_t dim, int64_t symbol) {
    if (!dim_symbolic(dim) || dim == symbol)
        return dim == symbol;
    const struct expression *expression = expression_of(symbols, dim);
    for (int i = 0; i < expression->term_count; i++)
        for (uint32_t j = 0; j < expression->terms[i].degree; j++)
            if (mentions(symbols, term_factor(&expression->terms[i], j), symbol))
                return true;
    return mentions(symbols, expression->left, symbol) || mentions(symbols, expression->right, symbol);
}

static void bind_to(struct symbols *symbols, int64_t dim, int64_t value) {
    struct expression *expression = expression_of(symbols, dim);
    if (!LIST_PUSH(symbols->pool, symbols->bindings, expression)) {
        symbols->exhausted = true;
        return;
    }
    expression->binding = symbols->bindings.count;
    expression->bound_to = value;
    symbols->epoch++;
}

/* Solves a = b for a symbol, the newest if there is a choice. The solution must be a size whatever the other
 * symbols are, so that S+1 = T binds T, and nothing known of S is lost. */
static bool solve_for_symbol(struct symbols *symbols, int64_t a, int64_t b) {
    struct polynomial gap = polynomial_difference(symbols, a, b);
    for (int i = gap.count - 1; i >= 0 && !gap.dyn; i--) {
        const struct expression *symbol = term_atom(symbols, &gap.terms[i]);
        if (!symbol || symbol->form != FORM_SYMBOL)
            continue;
        struct polynomial others = polynomial_without(&gap, i);
        int64_t rest = store_polynomial(symbols, &others), divisor = dim_from(-gap.terms[i].coefficient);
        int64_t value = dim_divide(symbols, rest, divisor);
        if (dim_at_most(symbols, 0, value) && dim_multiply(symbols, value, divisor) == rest &&
            !mentions(symbols, value, symbol->dim)) {
            bind_to(symbols, symbol->dim, value);
            return true;
        }
    }
    return false;
}

static void learn(struct symbols *symbols, int64_t a, int64_t b) {
    a = substitute(symbols, a);
    b = substitute(symbols, b);
    if (a == DIM_DYN || b == DIM_DYN || solve_for_symbol(symbols, a, b))
        return;
    if (dim_known(a) != dim_known(b))
        bind_to(symbols, dim_known(a) ? b : a, dim_known(a) ? a : b);
}

bool dim_meet(struct symbols *symbols, int64_t a, int64_t b, bool bind, int64_t *meet) {
    if (a == b || a == DIM_DYN || b == DIM_DYN) {
        *meet = a == DIM_DYN ? b : a;
        return true;
    }
    a = dim_resolve(symbols, a);
    b = dim_resolve(symbols, b);
    if (dim_differ(symbols, a, b))
        return false;
    if (bind && a != b)
        learn(symbols, a, b);
    *meet = dim_known(b) ? b : dim_resolve(symbols, a);
    return true;
}
