/* Parses and prints JSON. Tensors are streamed, which keeps uint64 exact and gives floats their own digits.
 */
#include "json.h"

#include "formats.h"
#include "value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void release_json(void *document) {
    json_decref(document);
}

json_t *own_json(struct task *task, json_t *document) {
    return own(task, document, release_json);
}

orun_status parse_json(struct task *task, struct bytes text, size_t flags, json_t **document) {
    size_t mark = strncmp(text.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; /* RFC 8259 lets a parser skip it */
    json_error_t error;
    *document = json_loadb(text.data + mark, text.size - mark,
                           flags | JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!*document)
        return FAIL(task, "not JSON in UTF-8 at line %d, column %d: %s%s", error.line, error.column,
                    escape(task, error.text),
                    strstr(error.text, "'NaN'") || strstr(error.text, "'Infinity'") ? "; write it in quotes"
                                                                                    : "");
    own_json(task, *document);
    return ORUN_OK;
}

static json_t *json_bytes(struct task *task, orun_string bytes) {
    json_t *string = json_stringn(bytes.data, bytes.size);
    return string ? string : json_string(escape_bytes(task, bytes.data, bytes.size));
}

json_t *json_name(struct task *task, const char *name) {
    return name ? json_bytes(task, (orun_string){name, strlen(name)}) : json_null();
}

void dump_json(FILE *stream, json_t *document) {
    json_dumpf(document, stream, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(document);
}

void print_json(json_t *document) {
    dump_json(stdout, document);
    putchar('\n');
}

void write_json_element(struct task *task, FILE *stream, const orun_value *tensor, size_t index) {
    if (tensor->type == ORUN_STRING) {
        dump_json(stream, json_bytes(task, string_at(tensor, index)));
    } else if (is_complex(tensor->type)) {
        orun_value parts = as_parts(tensor);
        for (size_t part = 0; part < 2; part++) {
            fputs(part ? ", " : "[", stream);
            write_json_element(task, stream, &parts, 2 * index + part);
        }
        fputc(']', stream);
    } else if (isfinite(number_at(tensor, index))) {
        fputs(number_text(tensor, index).chars, stream);
    } else {
        fprintf(stream, "\"%s\"", number_text(tensor, index).chars);
    }
}

static void write_nested(struct task *task, FILE *stream, const orun_value *tensor, int axis, size_t *next) {
    if (axis == tensor->shape.rank) {
        write_json_element(task, stream, tensor, (*next)++);
        return;
    }
    fputc('[', stream);
    for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
        fputs(i ? ", " : "", stream);
        write_nested(task, stream, tensor, axis + 1, next);
    }
    fputc(']', stream);
}

static void write_type_and_shape(FILE *stream, const orun_value *tensor) {
    fprintf(stream, "\"dtype\": \"%s\", \"shape\": [", orun_type_name(tensor->type));
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        fprintf(stream, "%s%" PRId64, axis ? ", " : "", tensor->shape.dims[axis]);
    fputc(']', stream);
}

/* The data of a tensor or the items of a sequence. */
static void write_rows(struct task *task, FILE *stream, struct result *result) {
    const char *separator = "";
    fputc('[', stream);
    FOR_EACH_PIECE (piece, result) {
        bool empty =
            piece->kind == ORUN_TENSOR && !element_count(piece); /* however long its other axes are */
        size_t next = 0;
        for (int64_t row = 0; !empty && row < row_count(piece); row++, separator = ", ") {
            fputs(separator, stream);
            if (piece->kind == ORUN_TENSOR) {
                write_nested(task, stream, piece, 1, &next);
                continue;
            }
            fputc('{', stream);
            write_json_members(task, stream, NULL, &piece->items[row]);
            fputc('}', stream);
        }
    }
    fputc(']', stream);
}

static void write_map(struct task *task, FILE *stream, const orun_value *keys, const orun_value *values) {
    const char *quotes = keys->type == ORUN_STRING ? "" : "\"";
    fprintf(stream, "\"dtype\": \"%s\", \"entries\": {", orun_type_name(values->type));
    for (size_t i = 0; i < element_count(keys); i++) {
        fprintf(stream, "%s%s", i ? ", " : "", quotes);
        write_json_element(task, stream, keys, i);
        fprintf(stream, "%s: ", quotes);
        write_json_element(task, stream, values, i);
    }
    fputc('}', stream);
}

void write_json_text(struct task *task, FILE *stream, const char *text) {
    dump_json(stream, json_name(task, text));
}

void write_json_result(struct task *task, FILE *stream, struct result *result, bool with_data) {
    const orun_value *value = &result->whole;
    if (result->port.name) {
        fputs("\"name\": ", stream);
        write_json_text(task, stream, result->port.name);
        fputs(", ", stream);
    }
    if (value->kind == ORUN_TENSOR) {
        write_type_and_shape(stream, value);
        if (!with_data)
            return;
        fputs(", \"data\": ", stream);
        if (value->shape.rank)
            write_rows(task, stream, result);
        else
            write_json_element(task, stream, value, 0);
    } else if (value->kind == ORUN_MAP) {
        write_map(task, stream, &value->items[0], &value->items[1]);
    } else if (value->kind == ORUN_SEQUENCE) {
        fputs("\"items\": ", stream);
        write_rows(task, stream, result);
    } else {
        fputs("\"data\": null", stream);
    }
}

void write_json_members(struct task *task, FILE *stream, const char *name, const orun_value *value) {
    write_json_result(task, stream, &(struct result){.port.name = name, .whole = *value}, true);
}

orun_status json_write(struct task *task, FILE *stream, struct result *result) {
    fputc('{', stream);
    write_json_result(task, stream, result, true);
    fputs("}\n", stream);
    return ORUN_OK;
}
