/* A fact: what is known of a value. */
#ifndef GRAPH_FACT_H
#define GRAPH_FACT_H

#include "base/tensor.h"
#include "graph/dim.h"

enum {
    RANK_DYN = -1,
    MAX_ELEMENTS = 32 /* that an integer tensor may have and still carry symbolic elements */
};

/* For a sequence, `type` and `shape` hold for each member. For a map or a sequence of maps, they describe one
 * mapped value. */
struct fact {
    orun_kind kind;          /* never ORUN_NONE */
    bool optional;           /* the value may be ORUN_NONE */
    orun_type type;          /* or ORUN_DYN_TYPE */
    orun_type key_type;      /* of a map or a sequence of maps; else ORUN_DYN_TYPE */
    orun_shape shape;        /* the rank may be RANK_DYN, and the dimensions are those of dim.h */
    const void *data;        /* the elements of a constant tensor, whose type and shape are then known */
    const int64_t *elements; /* of a small integer or bool tensor of known shape, as dimensions; or NULL */
};

static inline struct fact fact_dyn(void) {
    return (struct fact){.kind = ORUN_DYN_KIND, .shape.rank = RANK_DYN};
}

static inline bool fact_has_rank(const struct fact *fact) {
    return fact->shape.rank != RANK_DYN;
}

/* A dimension, counted from the end if `axis` is negative. Dyn if the rank is Dyn or has no such axis. */
static inline int64_t fact_dim(const struct fact *fact, int axis) {
    axis += axis < 0 ? fact->shape.rank : 0;
    return axis >= 0 && axis < fact->shape.rank ? fact->shape.dims[axis] : DIM_DYN;
}

/* A constant as a tensor. */
static inline orun_value fact_tensor(const struct fact *fact) {
    return (orun_value){.type = fact->type, .shape = fact->shape, .data = fact->data};
}

/* The kind, type and shape of a value, without its data. */
struct fact fact_of(const orun_value *value);

/* The number of elements, or -1 unless every dimension is a number. */
int64_t fact_count(const struct fact *fact);

/* An element of an integer or bool tensor, in row-major order: a number, an expression or Dyn. */
int64_t fact_element(const struct fact *fact, int64_t index);

/* An element of a constant of any real type. */
double fact_real(const struct fact *fact, int64_t index);

/* The product of the dimensions in [first, end). */
int64_t dim_product(struct symbols *symbols, const orun_shape *shape, int first, int end);

/* "float32[1,?,N]" */
void fact_print(const struct symbols *symbols, const struct fact *fact, struct printer *printer);
struct text fact_text(const struct symbols *symbols, const struct fact *fact);

/* "[1,?,N]" */
struct text shape_text(const struct symbols *symbols, const orun_shape *shape);

/* Read the text form of a fact, and a list of dimensions such as "1,?,N". */
orun_status fact_parse(struct symbols *symbols, const char *text, struct fact *fact, orun_error *error);
orun_status shape_parse(struct symbols *symbols, const char *text, orun_shape *shape, orun_error *error);

/* Whether the kind, the type, the rank or a dimension is Dyn. */
bool fact_has_dyn(const struct fact *fact);

/* Whether two facts say the same, elements aside. */
bool fact_equal(const struct fact *a, const struct fact *b);

/* Substitutes the bindings in a shape. Returns whether that changed it. */
bool shape_resolve(struct symbols *symbols, orun_shape *shape);

/* Moves a shape among other symbols. Each symbol becomes the one of its name, and other expressions Dyn. With
 * NULL for `to`, only numbers remain. */
void shape_adopt(struct symbols *to, const struct symbols *from, orun_shape *shape);

/* Given that both hold, makes `fact` say all that `other` says. Returns false, with `fact` unchanged, if they
 * are inconsistent. `bind` is as for dim_meet. */
bool fact_meet(struct symbols *symbols, struct fact *fact, const struct fact *other, bool bind);

/* Given that one of them holds, makes `fact` say only what both say. */
void fact_join(struct fact *fact, const struct fact *other);

/* What the public API hands out. */
struct orun_fact {
    struct fact fact;
    struct symbols *symbols;
};

#endif
