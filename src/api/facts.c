/* The public functions on facts, which <onnxrun/facts.h> describes. */
#include "graph/fact.h"

#include <onnxrun/facts.h>

struct orun_scope {
    struct pool pool;
    struct symbols *symbols;
};

orun_status orun_scope_create(const orun_allocator *allocator, orun_scope **scope, orun_error *error) {
    struct pool pool = {.allocator = allocator_or_default(allocator)};
    *scope = POOL_NEW(&pool, orun_scope, 1);
    if (!*scope)
        return FAIL_MEMORY(error);
    (*scope)->pool = pool;
    (*scope)->symbols = symbols_create(&(*scope)->pool);
    if ((*scope)->symbols)
        return ORUN_OK;
    orun_scope_free(*scope);
    *scope = NULL;
    return FAIL_MEMORY(error);
}

void orun_scope_free(orun_scope *scope) {
    if (scope)
        pool_release(&scope->pool);
}

static orun_status hand_out(orun_scope *scope, const struct fact *fact, const orun_fact **result,
                            orun_error *error) {
    if (!symbols_exhausted(scope->symbols))
        *result = pool_copy(&scope->pool, &(orun_fact){*fact, scope->symbols}, sizeof(orun_fact));
    return *result ? ORUN_OK : FAIL_MEMORY(error);
}

orun_status orun_fact_parse(orun_scope *scope, const char *text, const orun_fact **fact, orun_error *error) {
    struct fact parsed;
    *fact = NULL;
    TRY(fact_parse(scope->symbols, text, &parsed, error));
    return hand_out(scope, &parsed, fact, error);
}

static struct fact resolved(const orun_fact *fact) {
    struct fact copy = fact->fact;
    shape_resolve(fact->symbols, &copy.shape);
    return copy;
}

static int64_t resolved_dim(const orun_fact *fact, int axis) {
    return dim_resolve(fact->symbols, fact_dim(&fact->fact, axis));
}

size_t orun_fact_print(const orun_fact *fact, char *text, size_t size) {
    struct printer printer = {text, size, 0};
    struct fact copy = resolved(fact);
    fact_print(fact->symbols, &copy, &printer);
    return printer.length;
}

orun_kind orun_fact_kind(const orun_fact *fact) {
    return fact->fact.kind;
}

bool orun_fact_optional(const orun_fact *fact) {
    return fact->fact.optional;
}

orun_type orun_fact_type(const orun_fact *fact) {
    return fact->fact.type;
}

orun_type orun_fact_key_type(const orun_fact *fact) {
    return fact->fact.key_type;
}

int orun_fact_rank(const orun_fact *fact) {
    return fact->fact.shape.rank;
}

int64_t orun_fact_dim(const orun_fact *fact, int axis) {
    int64_t dim = resolved_dim(fact, axis);
    return dim_known(dim) ? dim : -1;
}

size_t orun_fact_print_dim(const orun_fact *fact, int axis, char *text, size_t size) {
    struct printer printer = {text, size, 0};
    dim_print(fact->symbols, resolved_dim(fact, axis), &printer);
    return printer.length;
}

bool orun_fact_consistent(const orun_fact *a, const orun_fact *b) {
    struct fact meet = a->fact;
    return a->symbols == b->symbols && fact_meet(a->symbols, &meet, &b->fact, false);
}

bool orun_fact_more_precise(const orun_fact *a, const orun_fact *b) {
    if (a->symbols != b->symbols)
        return false;
    /* `a` says all that `b` says if what both say is still `b`. */
    struct fact left = resolved(a), right = resolved(b), join = right;
    fact_join(&join, &left);
    if (right.kind == ORUN_DYN_KIND) {
        if (right.optional && left.kind == ORUN_DYN_KIND && !left.optional)
            return false;
        join.optional = right.optional;
    }
    return fact_equal(&join, &right);
}

orun_status orun_fact_meet(orun_scope *scope, const orun_fact *a, const orun_fact *b, const orun_fact **meet,
                           orun_error *error) {
    bool foreign = a->symbols != scope->symbols || b->symbols != scope->symbols;
    struct fact left = resolved(a), right = resolved(b);
    *meet = NULL;
    if (foreign)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "both facts must have been made in this scope");
    if (!fact_meet(scope->symbols, &left, &right, true))
        return FAIL(error, ORUN_ERROR_MODEL, "%s and %s are inconsistent",
                    fact_text(scope->symbols, &left).chars, fact_text(scope->symbols, &right).chars);
    return hand_out(scope, &left, meet, error);
}
