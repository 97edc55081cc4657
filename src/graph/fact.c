/* Reading facts, and combining them. */
#include "graph/fact.h"

struct fact fact_of(const orun_value *value) {
    if (value->kind == ORUN_TENSOR)
        return (struct fact){.type = value->type, .shape = value->shape};
    struct fact fact = fact_dyn();
    if (value->kind == ORUN_NONE) {
        fact.optional = true;
        return fact;
    }
    fact.type = value->type;
    if (value->kind == ORUN_MAP && value->count == 2) {
        fact.key_type = value->items[0].type;
        fact.type = value->items[1].type;
    }
    for (size_t i = 0; value->kind == ORUN_SEQUENCE && i < value->count; i++) {
        struct fact member = fact_of(&value->items[i]);
        if (i == 0)
            fact = member;
        fact_join(&fact, &member);
    }
    fact.kind = value->kind;
    return fact;
}

int64_t fact_count(const struct fact *fact) {
    return orun_shape_count(&fact->shape); /* whatever is not a number is negative */
}

int64_t fact_element(const struct fact *fact, int64_t index) {
    if ((!fact->data && !fact->elements) || index < 0 || index >= fact_count(fact))
        return DIM_DYN;
    if (!fact->data)
        return fact->elements[index];
    if (!type_in(fact->type, INTEGERS | INT4S | INT2S | TYPE(BOOL)))
        return DIM_DYN;
    orun_value tensor = fact_tensor(fact);
    int64_t element = tensor_int(&tensor, index);
    return fact->type == ORUN_UINT64 && element < 0 ? DIM_DYN : dim_from(element);
}

double fact_real(const struct fact *fact, int64_t index) {
    orun_value tensor = fact_tensor(fact);
    return tensor_real(&tensor, index);
}

int64_t dim_product(struct symbols *symbols, const orun_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) {
        if (shape->dims[axis] == 0)
            return 0;
        product = dim_multiply(symbols, product, shape->dims[axis]);
    }
    return product;
}

bool fact_has_dyn(const struct fact *fact) {
    for (int axis = 0; axis < fact->shape.rank; axis++)
        if (fact->shape.dims[axis] == DIM_DYN)
            return true;
    return fact->kind == ORUN_DYN_KIND || !fact->type || !fact_has_rank(fact);
}

bool fact_equal(const struct fact *a, const struct fact *b) {
    return a->kind == b->kind && a->optional == b->optional && a->type == b->type &&
           a->key_type == b->key_type && shape_equal(&a->shape, &b->shape);
}

bool shape_resolve(struct symbols *symbols, orun_shape *shape) {
    bool changed = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t resolved = dim_resolve(symbols, shape->dims[axis]);
        changed |= resolved != shape->dims[axis];
        shape->dims[axis] = resolved;
    }
    return changed;
}

void shape_adopt(struct symbols *to, const struct symbols *from, orun_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *name = to ? dim_name(from, shape->dims[axis]) : NULL;
        shape->dims[axis] = name ? dim_symbol(to, name) : dim_from(shape->dims[axis]);
    }
}

static bool type_meet(orun_type *type, orun_type other) {
    *type = *type ? *type : other;
    return !other || *type == other;
}

static bool shape_meet(struct symbols *symbols, orun_shape *shape, const orun_shape *other, bool bind) {
    if (shape->rank == RANK_DYN)
        *shape = *other;
    if (other->rank != RANK_DYN && shape->rank != other->rank)
        return false;
    for (int axis = 0; axis < other->rank; axis++)
        if (!dim_meet(symbols, shape->dims[axis], other->dims[axis], bind, &shape->dims[axis]))
            return false;
    return true;
}

bool fact_meet(struct symbols *symbols, struct fact *fact, const struct fact *other, bool bind) {
    struct fact meet = *fact;
    /* A fact of Dyn kind does not rule out an optional, whatever its flag says. */
    if (fact->kind == ORUN_DYN_KIND) {
        meet.kind = other->kind;
        meet.optional = other->optional || (fact->optional && other->kind == ORUN_DYN_KIND);
    } else if (other->kind != ORUN_DYN_KIND) {
        if (fact->kind != other->kind)
            return false;
        meet.optional &= other->optional;
    }
    size_t bindings = symbols_binding_count(symbols);
    if (!type_meet(&meet.type, other->type) || !type_meet(&meet.key_type, other->key_type) ||
        !shape_meet(symbols, &meet.shape, &other->shape, bind)) {
        symbols_unbind(symbols, bindings);
        return false;
    }
    meet.data = meet.data ? meet.data : other->data;
    meet.elements = meet.elements ? meet.elements : other->elements;
    *fact = meet;
    return true;
}

static bool same_elements(const struct fact *a, const struct fact *b) {
    int64_t count = fact_count(a);
    for (int64_t i = 0; i < count; i++)
        if (a->elements[i] != DIM_DYN && a->elements[i] != fact_element(b, i))
            return false;
    return true;
}

void fact_join(struct fact *fact, const struct fact *other) {
    bool alike = fact_equal(fact, other);
    if (!alike || fact->data != other->data)
        fact->data = NULL;
    if (fact->elements && !(alike && same_elements(fact, other)))
        fact->elements = NULL;
    fact->optional |= other->optional;
    if (fact->kind != other->kind)
        fact->kind = ORUN_DYN_KIND;
    if (fact->type != other->type)
        fact->type = ORUN_DYN_TYPE;
    if (fact->key_type != other->key_type)
        fact->key_type = ORUN_DYN_TYPE;
    if (fact->shape.rank != other->shape.rank)
        fact->shape.rank = RANK_DYN;
    for (int axis = 0; axis < fact->shape.rank; axis++)
        if (fact->shape.dims[axis] != other->shape.dims[axis])
            fact->shape.dims[axis] = DIM_DYN;
}
