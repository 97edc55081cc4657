/* Terms, and the values and attributes that they become. */
#include "base/promotion.h"
#include "build/builder.h"

#include <inttypes.h>
#include <string.h>

orun_term orun_int(int64_t number) {
    return (orun_term){TERM_INT, .integer = number};
}

orun_term orun_float(double number) {
    return (orun_term){TERM_FLOAT, .real = number};
}

orun_term orun_ints(const int64_t *numbers, size_t count) {
    return (orun_term){TERM_INTS, .data = numbers, .count = count};
}

orun_term orun_floats(const double *numbers, size_t count) {
    return (orun_term){TERM_FLOATS, .data = numbers, .count = count};
}

orun_term orun_bool(bool truth) {
    return (orun_term){TERM_BOOL, .integer = truth};
}

orun_term orun_text(const char *text) {
    return (orun_term){TERM_TEXT, .data = text};
}

orun_term orun_tensor(const orun_value *tensor) {
    return (orun_term){TERM_TENSOR, .data = tensor};
}

orun_term orun_none(void) {
    return (orun_term){.kind = TERM_NONE};
}

orun_term orun_named(const char *attribute, orun_term content) {
    content.name = attribute ? attribute : "";
    return content;
}

orun_term orun_outputs(int count) {
    return (orun_term){TERM_OUTPUTS, .integer = count};
}

orun_term orun_nth(orun_term outputs, int index) {
    if (outputs.kind == TERM_VALUE)
        outputs.integer = index;
    return outputs;
}

orun_term term_of(struct value *const *values, size_t count) {
    return (orun_term){TERM_VALUE, .data = values, .count = count};
}

/* A literal's elements as they were given, and the type that it has in promotion. */
struct literal {
    orun_value tensor;
    orun_type type;
    orun_string text;
};

static orun_status read_literal(orun_builder *builder, const orun_term *term, struct literal *literal) {
    bool real = term->kind == TERM_FLOAT || term->kind == TERM_FLOATS;
    orun_value *tensor = &literal->tensor;
    *tensor = (orun_value){real ? ORUN_FLOAT64 : ORUN_INT64, .data = &term->integer};
    literal->type = term->kind == TERM_BOOL ? ORUN_BOOL : real ? ORUN_WEAK_FLOAT : ORUN_WEAK_INT;
    if (term->kind < TERM_INT || term->kind > TERM_TENSOR)
        return BUILD_FAIL(builder, "expected a %s", term->name ? "literal" : "value or a literal");
    if (term->kind == TERM_FLOAT) {
        tensor->data = &term->real;
    } else if (term->kind == TERM_INTS || term->kind == TERM_FLOATS) {
        tensor->shape = (orun_shape){1, {(int64_t)term->count}};
        tensor->data = term->data;
    } else if (term->kind == TERM_TEXT) {
        literal->text = (orun_string){term->data, term->data ? strlen(term->data) : 0};
        *tensor = (orun_value){literal->type = ORUN_STRING, .data = term->data ? &literal->text : NULL};
    } else if (term->kind == TERM_TENSOR) {
        *tensor = term->data ? *(const orun_value *)term->data : (orun_value){0};
        literal->type = tensor->type;
    }
    const char *flaw = tensor_flaw(tensor);
    return flaw ? BUILD_FAIL(builder, "a literal is not valid: %s", flaw) : ORUN_OK;
}

static orun_status check_fit(orun_builder *builder, const orun_value *given, const orun_value *converted) {
    for (int64_t i = 0; i < shape_count(&given->shape); i++) {
        int64_t number = tensor_int(given, i);
        if (tensor_int(converted, i) != number || (number < 0 && type_in(converted->type, UNSIGNED_INTEGERS)))
            return BUILD_FAIL(builder, "the literal %" PRId64 " does not fit in %s", number,
                              orun_type_name(converted->type));
    }
    return ORUN_OK;
}

/* Fills in `data` with elements of `type`. The bytes of strings go into the module, each terminated. */
static orun_status write_literal(orun_builder *builder, const struct literal *literal, orun_type type,
                                 void *data) {
    const orun_value *given = &literal->tensor;
    size_t count = shape_count(&given->shape);
    TRY(BUILT(builder, data));
    if (type != given->type)
        TRY(orun_convert(type, data, given->type, given->data, count, &builder->error));
    else if (given->data)
        memcpy(data, given->data, tensor_bytes(given));
    for (orun_string *string = data; type == ORUN_STRING && count--; string++)
        TRY(BUILT(builder, string->data = pool_string(&builder->module->pool, string->data, string->size)));
    bool exact = literal->type == ORUN_WEAK_INT && type_in(type, INTEGERS);
    return exact ? check_fit(builder, given, &(orun_value){type, .shape = given->shape, .data = data})
                 : ORUN_OK;
}

static orun_status find_value(orun_builder *builder, const orun_term *term, struct value **value) {
    if (term->integer < 0 || (uint64_t)term->integer >= term->count)
        return BUILD_FAIL(builder,
                          "there is no output %" PRId64 " among %zu; orun_outputs asks a node for more",
                          term->integer, term->count);
    *value = ((struct value *const *)term->data)[term->integer];
    for (const struct graph *open = builder->graph; open; open = open->owner ? open->owner->graph : NULL)
        if (open == (*value)->graph)
            return ORUN_OK;
    return BUILD_FAIL(builder, "%s belongs to %s", quote((*value)->name).chars,
                      (*value)->graph->module == builder->module ? "a subgraph that has ended"
                                                                 : "another builder");
}

orun_status term_type(orun_builder *builder, const orun_term *term, orun_type *type) {
    if (term->kind == TERM_VALUE) {
        struct value *value;
        TRY(find_value(builder, term, &value));
        *type = value->fact.type;
    } else {
        struct literal literal;
        TRY(read_literal(builder, term, &literal));
        *type = literal.type;
    }
    return ORUN_OK;
}

orun_status term_value(orun_builder *builder, const orun_term *term, orun_type type, struct value **value) {
    if (term->kind == TERM_VALUE) {
        TRY(find_value(builder, term, value));
        const struct fact *fact = &(*value)->fact;
        if (!type || !fact->type || fact->type == type || fact->kind != ORUN_TENSOR)
            return ORUN_OK;
        orun_term cast;
        TRY(builder_node(builder, "Cast", ORUN_LIST(orun_term, *term, orun_named("to", orun_int(type))),
                         &cast));
        return find_value(builder, &cast, value);
    }
    struct literal literal;
    TRY(read_literal(builder, term, &literal));
    type = type ? type : type_made_strong(literal.type, 0);
    if (!tensor_checked_bytes(type, &literal.tensor.shape, &(size_t){0}))
        return FAIL_MEMORY(&builder->error);
    *value = value_create(builder->module->main, "constant");
    return write_literal(builder, &literal, type,
                         *value ? value_make_constant(*value, type, &literal.tensor.shape) : NULL);
}

static orun_status take_subgraph(orun_builder *builder, const orun_term *term, struct node *node,
                                 struct attribute *attribute) {
    struct graph *graph = (struct graph *)term->data;
    if (term->kind != TERM_SUBGRAPH)
        return BUILD_FAIL(builder, "expected a subgraph");
    if (graph->owner->op || graph->owner->graph != builder->graph)
        return BUILD_FAIL(builder, "a subgraph serves one node, in the graph where it was begun");
    graph->owner = node;
    graph->name = attribute->name;
    attribute->graph = graph;
    return ORUN_OK;
}

static orun_status take_type(orun_builder *builder, const orun_term *term, struct attribute *attribute) {
    if (term->kind != TERM_TEXT || !term->data)
        return BUILD_FAIL(builder, "expected the text of a fact");
    struct fact *fact = POOL_NEW(&builder->module->pool, struct fact, 1);
    TRY(BUILT(builder, attribute->fact = fact));
    TRY(fact_parse(builder->module->symbols, term->data, fact, &builder->error));
    shape_adopt(NULL, NULL, &fact->shape);
    return ORUN_OK;
}

static orun_status take_elements(orun_builder *builder, const orun_term *term, struct attribute *attribute) {
    static const struct {
        orun_type type;
        bool single;
        const char *description;
    } forms[] = {[ATTRIBUTE_INT] = {ORUN_INT64, true, "an integer"},
                 [ATTRIBUTE_INTS] = {ORUN_INT64, false, "integers"},
                 [ATTRIBUTE_FLOAT] = {ORUN_FLOAT32, true, "a number"},
                 [ATTRIBUTE_FLOATS] = {ORUN_FLOAT32, false, "numbers"},
                 [ATTRIBUTE_STRING] = {ORUN_STRING, true, "a string"},
                 [ATTRIBUTE_STRINGS] = {ORUN_STRING, false, "strings"},
                 [ATTRIBUTE_TENSOR] = {ORUN_DYN_TYPE, false, "a tensor"}};
    struct pool *pool = &builder->module->pool;
    struct literal literal;
    TRY(read_literal(builder, term, &literal));
    orun_type type = forms[attribute->type].type;
    orun_value tensor = literal.tensor;
    size_t count = shape_count(&tensor.shape);
    bool suits = (type == ORUN_STRING) == (tensor.type == ORUN_STRING) &&
                 (type != ORUN_INT64 || type_in(tensor.type, INTEGERS | TYPE(BOOL)));
    if (type && (!suits || (forms[attribute->type].single && count != 1)))
        return BUILD_FAIL(builder, "expected %s", forms[attribute->type].description);
    tensor.type = type ? type : type_made_strong(literal.type, 0);
    void *data = pool_allocate(pool, count, orun_type_size(tensor.type));
    TRY(write_literal(builder, &literal, tensor.type, data));
    tensor.data = attribute->ints = data;
    attribute->count = type ? count : 1;
    return BUILT(builder, type || (attribute->tensor = pool_copy(pool, &tensor, sizeof tensor)));
}

orun_status term_attribute(orun_builder *builder, const orun_term *term, struct node *node,
                           struct attribute *attribute) {
    *attribute = (struct attribute){builder_keep(builder, term->name),
                                    op_attribute_type(node->op, term->name), .count = 1};
    TRY(BUILT(builder, attribute->name));
    orun_status status = attribute->type == ATTRIBUTE_GRAPH   ? take_subgraph(builder, term, node, attribute)
                         : attribute->type == ATTRIBUTE_TYPE  ? take_type(builder, term, attribute)
                         : attribute->type == ATTRIBUTE_OTHER ? ORUN_OK /* node_check_signature refuses it */
                                                              : take_elements(builder, term, attribute);
    if (status != ORUN_OK)
        error_prepend(&builder->error, "attribute %s: ", quote(term->name).chars);
    return status;
}
