/* The text form of facts, which <onnxrun/facts.h> describes. */
#include "graph/fact.h"

#include <string.h>

static void shape_print(const struct symbols *symbols, const orun_shape *shape, struct printer *printer) {
    print(printer, "[");
    for (int axis = 0; axis < shape->rank; axis++) {
        print(printer, "%s", axis ? "," : "");
        dim_print(symbols, shape->dims[axis], printer);
    }
    print(printer, "]");
}

void fact_print(const struct symbols *symbols, const struct fact *fact, struct printer *printer) {
    bool sequence = fact->kind == ORUN_SEQUENCE, map = fact->kind == ORUN_MAP || fact->key_type;
    print(printer, "%s%s", fact->optional ? "optional<" : "", sequence ? "sequence<" : "");
    if (map)
        print(printer, "map<%s,", orun_type_name(fact->key_type));
    print(printer, "%s", orun_type_name(fact->type));
    if (fact_has_rank(fact))
        shape_print(symbols, &fact->shape, printer);
    print(printer, "%.*s", fact->optional + sequence + map, ">>>");
}

struct text fact_text(const struct symbols *symbols, const struct fact *fact) {
    struct text text = {""};
    fact_print(symbols, fact, &(struct printer){text.chars, sizeof text.chars, 0});
    return text;
}

struct text shape_text(const struct symbols *symbols, const orun_shape *shape) {
    struct text text = {"?"};
    if (shape->rank != RANK_DYN)
        shape_print(symbols, shape, &(struct printer){text.chars, sizeof text.chars, 0});
    return text;
}

static bool parse_type(const char **cursor, orun_type *type) {
    *type = ORUN_DYN_TYPE;
    if (parse_token(cursor, "?"))
        return true;
    size_t length = strcspn(*cursor, " ,[>");
    *type = orun_type_from_name(escape_bytes(*cursor, length).chars);
    *cursor += *type ? length : 0;
    return *type != ORUN_DYN_TYPE;
}

static bool parse_dims(struct symbols *symbols, const char **cursor, orun_shape *shape) {
    shape->rank = 0;
    *cursor += strspn(*cursor, " ");
    if (!**cursor || **cursor == ']')
        return true;
    do {
        const char *start = *cursor;
        int64_t dim;
        if (shape->rank == MAX_RANK || !dim_parse(symbols, cursor, &dim))
            return false;
        if (dim_known(dim) && dim < 0) {
            *cursor = start;
            return false;
        }
        shape->dims[shape->rank++] = dim;
    } while (parse_token(cursor, ","));
    return true;
}

static bool parse_fact(struct symbols *symbols, const char **cursor, struct fact *fact) {
    *fact = fact_dyn();
    fact->optional = parse_token(cursor, "optional<");
    bool sequence = parse_token(cursor, "sequence<"), map = parse_token(cursor, "map<");
    if (map && !(parse_type(cursor, &fact->key_type) && parse_token(cursor, ",")))
        return false;
    if (!parse_type(cursor, &fact->type))
        return false;
    if (parse_token(cursor, "[") && !(parse_dims(symbols, cursor, &fact->shape) && parse_token(cursor, "]")))
        return false;
    if (sequence || map)
        fact->kind = sequence ? ORUN_SEQUENCE : ORUN_MAP;
    else if (fact->type || fact_has_rank(fact))
        fact->kind = ORUN_TENSOR;
    for (int open = fact->optional + sequence + map; open; open--)
        if (!parse_token(cursor, ">"))
            return false;
    return true;
}

static orun_status finish(const struct symbols *symbols, const char *text, const char *cursor, bool parsed,
                          const char *expected, orun_error *error) {
    if (symbols_exhausted(symbols))
        return FAIL_MEMORY(error);
    if (parsed && !cursor[strspn(cursor, " ")])
        return ORUN_OK;
    return FAIL(error, ORUN_ERROR_ARGUMENT,
                "cannot read %s at character %td: expected %s, of rank %d at most", quote(text).chars,
                cursor - text + 1, expected, MAX_RANK);
}

orun_status fact_parse(struct symbols *symbols, const char *text, struct fact *fact, orun_error *error) {
    const char *cursor = text;
    bool parsed = parse_fact(symbols, &cursor, fact);
    return finish(symbols, text, cursor, parsed, "a fact such as float32[1,?,N]", error);
}

orun_status shape_parse(struct symbols *symbols, const char *text, orun_shape *shape, orun_error *error) {
    const char *cursor = text;
    bool parsed = parse_dims(symbols, &cursor, shape);
    return finish(symbols, text, cursor, parsed, "a shape such as 1,3,?,W", error);
}
