/* How expressions are kept, for the dim*.c files alone.
 *
 * An expression is an atom (a symbol, a quotient, a minimum or a maximum) or a polynomial over atoms. Each is
 * stored once, and its dimension is DIM_DYN plus its position in the store. */
#ifndef GRAPH_DIM_STORE_H
#define GRAPH_DIM_STORE_H

#include "base/table.h"
#include "base/tensor.h"
#include "graph/dim.h"

enum {
    MAX_FACTORS = 5,
    MAX_TERMS = 8,
    MAX_WEIGHT = 48 /* numbers and symbols in a printed expression; this also bounds recursion over one */
};

struct term {
    int64_t coefficient;
    uint32_t degree;
    uint32_t factors[MAX_FACTORS]; /* positions of atoms, ascending; the rest are 0 */
};

/* Terms have coefficients other than 0, and are in graded lexicographic order, so a constant comes last. */
struct polynomial {
    bool dyn; /* an operand was Dyn, or something overflowed */
    int count;
    struct term terms[MAX_TERMS];
};

/* Inclusive. INT64_MIN and INT64_MAX stand for no bound. */
struct bounds {
    int64_t low, high;
};

enum form { FORM_SYMBOL, FORM_SUM, FORM_QUOTIENT, FORM_MIN, FORM_MAX };

struct expression {
    int64_t dim;
    enum form form;
    int weight;
    struct bounds bounds;
    const char *name;    /* of a symbol */
    int64_t left, right; /* of a quotient, a minimum or a maximum */
    const struct term *terms;
    int term_count;
    size_t binding; /* the number of the binding that equates it with `bound_to`, or 0 */
    int64_t bound_to;
    int64_t resolved; /* a cache, good while `epoch` is that of the symbols */
    size_t epoch;
};

struct symbols {
    struct pool *pool;
    bool exhausted;
    LIST(struct expression *) expressions; /* positions count from 1 */
    struct table names, sums, atoms;
    LIST(struct expression *) bindings;
    size_t epoch; /* changes whenever the bindings do */
};

static inline bool dim_symbolic(int64_t dim) {
    return !dim_known(dim) && dim != DIM_DYN;
}

/* `dim` must be symbolic. */
static inline struct expression *expression_of(const struct symbols *symbols, int64_t dim) {
    return symbols->expressions.items[dim - DIM_DYN - 1];
}

static inline int64_t term_factor(const struct term *term, uint32_t index) {
    return DIM_DYN + term->factors[index];
}

/* The atom that a term is a plain multiple of, or NULL. */
static inline const struct expression *term_atom(const struct symbols *symbols, const struct term *term) {
    return term->degree == 1 ? expression_of(symbols, term_factor(term, 0)) : NULL;
}

/* For b > 0. */
static inline int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

/* Stores an atom as it is given, with no simplifying. */
int64_t store_atom(struct symbols *symbols, enum form form, int64_t left, int64_t right);
int64_t store_polynomial(struct symbols *symbols, const struct polynomial *polynomial);

/* dim_symbol, for a name with no terminator. */
int64_t store_symbol(struct symbols *symbols, const char *name, size_t size);

struct polynomial polynomial_of(const struct symbols *symbols, int64_t dim);

/* sum += addend * multiplier */
void polynomial_add_product(struct polynomial *sum, const struct polynomial *addend,
                            const struct term *multiplier);

/* sum += dim * multiplier */
void polynomial_add(const struct symbols *symbols, struct polynomial *sum, int64_t dim, int64_t multiplier);

struct polynomial polynomial_difference(const struct symbols *symbols, int64_t a, int64_t b);
struct polynomial polynomial_without(const struct polynomial *polynomial, int term);
int64_t polynomial_constant(const struct polynomial *polynomial);

/* The greatest common divisor of `number` and every coefficient but the constant's. */
int64_t polynomial_gcd(const struct polynomial *polynomial, int64_t number);

struct bounds polynomial_bounds(const struct symbols *symbols, const struct polynomial *polynomial);
struct bounds atom_bounds(const struct symbols *symbols, enum form form, int64_t left, int64_t right);

#endif
