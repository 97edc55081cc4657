/* Derives promotion from the edges of the lattice. */
#include "base/promotion.h"

enum { SET_BITS = 8 * sizeof(type_set) };

_Static_assert(ORUN_TYPE_COUNT <= ORUN_WEAK_INT, "the weak types have numbers of their own");

/* The types just above each. */
static const type_set edges[SET_BITS] = {
    [ORUN_BOOL] = TYPE(WEAK_INT),
    [ORUN_WEAK_INT] = TYPE(UINT8) | TYPE(INT8),
    [ORUN_UINT8] = TYPE(UINT16) | TYPE(INT16),
    [ORUN_UINT16] = TYPE(UINT32) | TYPE(INT32),
    [ORUN_UINT32] = TYPE(UINT64) | TYPE(INT64),
    [ORUN_UINT64] = TYPE(WEAK_FLOAT),
    [ORUN_INT8] = TYPE(INT16),
    [ORUN_INT16] = TYPE(INT32),
    [ORUN_INT32] = TYPE(INT64),
    [ORUN_INT64] = TYPE(WEAK_FLOAT),
    [ORUN_WEAK_FLOAT] = TYPE(BFLOAT16) | TYPE(FLOAT16),
    [ORUN_BFLOAT16] = TYPE(FLOAT32),
    [ORUN_FLOAT16] = TYPE(FLOAT32),
    [ORUN_FLOAT32] = TYPE(FLOAT64) | TYPE(COMPLEX64),
    [ORUN_FLOAT64] = TYPE(COMPLEX128),
    [ORUN_COMPLEX64] = TYPE(COMPLEX128),
};

static orun_type first_of(type_set types) {
    return (orun_type)__builtin_ctz(types);
}

type_set types_above(orun_type type) {
    type_set above = (type_set)1 << type;
    for (type_set visited = 0; visited != above;) {
        orun_type next = first_of(above & ~visited);
        visited |= (type_set)1 << next;
        above |= edges[next];
    }
    return above;
}

static const char *name_of(orun_type type) {
    return type == ORUN_WEAK_INT     ? "an integer literal"
           : type == ORUN_WEAK_FLOAT ? "a float literal"
                                     : orun_type_name(type);
}

orun_status types_bound(type_set types, orun_type *bound, orun_error *error) {
    *bound = first_of(types);
    type_set common = types_above(*bound);
    for (type_set rest = types & (types - 1); rest; rest &= rest - 1) {
        common &= types_above(first_of(rest));
        if (!common)
            return FAIL(error, ORUN_ERROR_ARGUMENT, "%s and %s have no common type; cast one of them",
                        name_of(*bound), name_of(first_of(rest)));
    }
    /* The least is the one that no edge from another leads to. */
    type_set higher = 0;
    for (type_set rest = common; rest; rest &= rest - 1)
        higher |= edges[first_of(rest)];
    *bound = first_of(common & ~higher);
    return ORUN_OK;
}

orun_type type_made_strong(orun_type type, type_set preferred) {
    if (!type_in(type, WEAK_TYPES))
        return type;
    orun_type usual = type == ORUN_WEAK_INT ? ORUN_INT32 : ORUN_FLOAT32;
    type_set choices = preferred & types_above(type);
    if (!choices || type_in(usual, choices))
        return usual;
    return type_in(ORUN_INT64, choices) ? ORUN_INT64 : first_of(choices);
}

orun_status orun_result_type(const orun_type *types, size_t count, orun_type *result, orun_error *error) {
    type_set set = count ? 0 : TYPE(FLOAT32);
    *result = ORUN_DYN_TYPE;
    for (size_t i = 0; i < count; i++) {
        if (!type_valid(types[i]) && types[i] != ORUN_WEAK_INT && types[i] != ORUN_WEAK_FLOAT)
            return FAIL(error, ORUN_ERROR_ARGUMENT, "type %zu is %d, which is no element type", i,
                        (int)types[i]);
        set |= (type_set)1 << types[i];
    }
    orun_type bound;
    TRY(types_bound(set, &bound, error));
    *result = type_made_strong(bound, 0);
    return ORUN_OK;
}
