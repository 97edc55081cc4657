/* Checks that a caller's value is well formed, and of the kind, type and shape that an input takes. */
#include "api/check.h"

/* What is wrong with a value in itself, or NULL. */
static const char *flaw(const orun_value *value, orun_kind holder) {
    if (value->kind == ORUN_NONE && holder == ORUN_NONE)
        return NULL;
    if (value->kind == ORUN_TENSOR)
        return tensor_flaw(value);
    bool may_nest = holder == ORUN_NONE || (holder == ORUN_SEQUENCE && value->kind == ORUN_MAP);
    if (!may_nest || (value->kind != ORUN_SEQUENCE && value->kind != ORUN_MAP))
        return "its kind is not one that can stand there";
    if ((value->count && !value->items) || (value->kind == ORUN_MAP && value->count != 2))
        return "its items are missing";
    for (size_t i = 0; i < value->count; i++) {
        const char *found = flaw(&value->items[i], value->kind);
        if (found)
            return found;
        if (value->kind == ORUN_SEQUENCE &&
            (value->items[i].kind != value->items[0].kind || value->items[i].type != value->items[0].type))
            return "its members differ in type";
    }
    if (value->kind == ORUN_MAP &&
        (value->items[0].shape.rank != 1 || !shape_equal(&value->items[0].shape, &value->items[1].shape)))
        return "its keys and values are not two lists of one length";
    return NULL;
}

static bool type_fits(orun_type wanted, orun_type given) {
    return wanted == ORUN_DYN_TYPE || wanted == given;
}

static bool fits(const struct fact *fact, const orun_value *value) {
    if (value->kind == ORUN_MAP)
        return fact->key_type == value->items[0].type && type_fits(fact->type, value->items[1].type);
    if (value->kind == ORUN_SEQUENCE) {
        for (size_t i = 0; i < value->count; i++)
            if (!fits(fact, &value->items[i]))
                return false;
        return true;
    }
    if (fact->key_type || !type_fits(fact->type, value->type) ||
        (fact_has_rank(fact) && fact->shape.rank != value->shape.rank))
        return false;
    for (int axis = 0; axis < fact->shape.rank; axis++)
        if (dim_known(fact->shape.dims[axis]) && fact->shape.dims[axis] != value->shape.dims[axis])
            return false;
    return true;
}

orun_status check_input(const orun_port *port, const orun_value *value, orun_error *error) {
    const struct fact *wanted = &port->fact->fact;
    const char *found = flaw(value, ORUN_NONE);
    if (found)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the value for input %s is not valid: %s",
                    quote(port->name).chars, found);
    if (wanted->kind == ORUN_DYN_KIND)
        return ORUN_OK;
    if (value->kind == ORUN_NONE ? wanted->optional : value->kind == wanted->kind && fits(wanted, value))
        return ORUN_OK;
    struct fact given = fact_of(value);
    return FAIL(error, ORUN_ERROR_INPUT, "input %s is %s, but the model expects %s", quote(port->name).chars,
                value->kind == ORUN_NONE ? "empty" : fact_text(NULL, &given).chars,
                fact_text(port->fact->symbols, wanted).chars);
}
