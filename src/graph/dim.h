/* Dimensions, and the elements of small integer tensors: each is a number, Dyn, or a symbolic expression.
 *
 * All three are an int64_t, so one shape rule serves both analysis and planning, and a shape whose dimensions
 * are all numbers is an ordinary orun_shape. A narrow band of very negative values stands for Dyn and for the
 * expressions in a `struct symbols`. Expressions are canonical, so equal ones compare equal with ==. */
#ifndef GRAPH_DIM_H
#define GRAPH_DIM_H

#include "base/error.h"
#include "base/memory.h"

#define DIM_DYN (INT64_MIN + ((int64_t)1 << 40))

/* Whether it is a number. Only then may C's arithmetic and ordering be used on it. */
static inline bool dim_known(int64_t dim) {
    return ((uint64_t)dim - (uint64_t)DIM_DYN) >> 32 != 0;
}

/* A number from a tensor or an attribute, as a dimension. */
static inline int64_t dim_from(int64_t number) {
    return dim_known(number) ? number : DIM_DYN;
}

/* The symbols of a graph, their bindings, and the expressions over them. A symbol stands for a size, so it is
 * at least 0. Planning has numbers alone, and passes NULL. */
struct symbols;

/* It lives in the pool. NULL on failure. */
struct symbols *symbols_create(struct pool *pool);

/* Whether an allocation has ever failed in it, which gave Dyn in place of an expression. */
bool symbols_exhausted(const struct symbols *symbols);

/* The one symbol with this name, which is copied. */
int64_t dim_symbol(struct symbols *symbols, const char *name);

/* The name of a symbol. NULL for any other dimension. */
const char *dim_name(const struct symbols *symbols, int64_t dim);

/* A new symbol that prints as `symbol` does, but is unrelated to it. Dyn for anything but a symbol. */
int64_t dim_fresh(struct symbols *symbols, int64_t symbol);

/* These give Dyn for a Dyn operand, on overflow, on division by zero, and where the result would be too large
 * an expression. */
int64_t dim_add(struct symbols *symbols, int64_t a, int64_t b);
int64_t dim_subtract(struct symbols *symbols, int64_t a, int64_t b);
int64_t dim_multiply(struct symbols *symbols, int64_t a, int64_t b);
int64_t dim_divide(struct symbols *symbols, int64_t a, int64_t b); /* rounds down */
int64_t dim_divide_up(struct symbols *symbols, int64_t a, int64_t b);
int64_t dim_min(struct symbols *symbols, int64_t a, int64_t b);
int64_t dim_max(struct symbols *symbols, int64_t a, int64_t b);

/* The size that two sizes broadcast to, supposing that they do; Dyn if it could be either. */
int64_t dim_broadcast(struct symbols *symbols, int64_t a, int64_t b);

/* Whether a <= b, and whether a != b, whatever the symbols stand for. False means "not proven". */
bool dim_at_most(struct symbols *symbols, int64_t a, int64_t b);
bool dim_differ(struct symbols *symbols, int64_t a, int64_t b);

/* Given that a = b, sets `meet` to the more precise of them, `a` on a tie. Returns false if they cannot be
 * equal. With `bind`, the symbols remember what the equation says of them. */
bool dim_meet(struct symbols *symbols, int64_t a, int64_t b, bool bind, int64_t *meet);

/* With the bindings substituted; as it is, if that would give Dyn. */
int64_t dim_resolve(struct symbols *symbols, int64_t dim);

typedef int64_t dim_map(void *context, int64_t dim);

/* A number or Dyn, given one of those for each symbol. It changes nothing, so threads may share `symbols`. */
int64_t dim_evaluate(const struct symbols *symbols, int64_t dim, dim_map *size_of, void *context);

/* Bindings are numbered from 1, in the order that they were made. Unbinding keeps the first `count`. */
size_t symbols_binding_count(const struct symbols *symbols);
void symbols_unbind(struct symbols *symbols, size_t count);

/* The number of the binding that replaces the whole of `dim`, or 0. */
size_t dim_binding(const struct symbols *symbols, int64_t dim);

/* Reads what dim_print writes, and moves `*cursor` past it. On bad text it returns false, with `*cursor` at
 * the fault. */
bool dim_parse(struct symbols *symbols, const char **cursor, int64_t *dim);

/* Skips spaces, and then `token` if that comes next. */
bool parse_token(const char **cursor, const char *token);

/* "3", "?" or "(H+1)/2" */
void dim_print(const struct symbols *symbols, int64_t dim, struct printer *printer);
struct text dim_text(const struct symbols *symbols, int64_t dim);

#endif
