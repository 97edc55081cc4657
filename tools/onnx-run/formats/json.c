/* Reads a value from JSON: nested lists, an object for a map, null, or the objects that json.c writes. */
#include "json.h"
#include "cell.h"
#include "formats.h"
#include "value.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A tensor being filled in, in the widest type of its kind. */
struct filling {
    orun_value tensor;
    void *data;
    size_t next;
};

static const char *json_text(struct task *task, const json_t *json) {
    if (json_is_array(json))
        return format(task, "a list of %zu", json_array_size(json));
    if (json_is_object(json))
        return "an object";
    return escape(task, own(task, json_dumps(json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)), free));
}

/* JSON has no NaN or infinity, and jansson no integer past int64, so a string may spell a number. */
static bool get_number(const json_t *json, number *value) {
    if (json_is_string(json)) {
        const char *text = json_string_value(json);
        char *end;
        errno = 0;
        *value = strtod(text, &end);
        return end != text && end == text + json_string_length(json) && !(errno && isinf(*value));
    }
    *value = json_is_integer(json) ? (number)json_integer_value(json)
             : json_is_real(json)  ? (number)json_real_value(json)
                                   : (number)json_is_true(json);
    return json_is_number(json) || json_is_boolean(json);
}

/* `value` is what get_number gave. From 2^53 on it may have been rounded, and only the digits will do. */
static bool get_integer(const json_t *json, number value, bool is_signed, uint64_t *bits) {
    if (value != trunc(value) || (value < 0 && !is_signed))
        return false;
    if (fabs(value) < 0x1p53 || json_is_integer(json)) {
        *bits = (uint64_t)(json_is_integer(json) ? json_integer_value(json) : (int64_t)value);
        return true;
    }
    const char *text = json_string_value(json);
    if (!text)
        return false;
    char *end;
    errno = 0;
    *bits = is_signed ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
    return !*end && !errno;
}

static orun_status add_element(struct task *task, struct filling *filling, const json_t *json) {
    orun_type type = filling->tensor.type;
    size_t at = filling->next++;
    number value = 0;
    if (type == ORUN_STRING ? !json_is_string(json) : !get_number(json, &value))
        return FAIL(task, "expected a %s at %s, not %s", type == ORUN_STRING ? "string" : "number",
                    index_text(task, &filling->tensor.shape, at), json_text(task, json));
    if (type == ORUN_STRING)
        ((orun_string *)filling->data)[at] = (orun_string){json_string_value(json), json_string_length(json)};
    else if (type == ORUN_FLOAT64)
        ((double *)filling->data)[at] = value;
    else if (!get_integer(json, value, type == ORUN_INT64, (uint64_t *)filling->data + at))
        return FAIL(task, "the value %s at %s is not an integer that the input can hold",
                    json_text(task, json), index_text(task, &filling->tensor.shape, at));
    return ORUN_OK;
}

/* With no `filling`, only checks that the lists are even, which bounds the tensor's size by the text's. */
static orun_status walk(struct task *task, const json_t *json, const orun_shape *shape, int axis,
                        struct filling *filling) {
    if (axis == shape->rank)
        return filling ? add_element(task, filling, json) : ORUN_OK;
    if (!json_is_array(json) || json_array_size(json) != (size_t)shape->dims[axis])
        return FAIL(task, "the lists are ragged: expected a list of %lld along axis %d, not %s",
                    (long long)shape->dims[axis], axis, json_text(task, json));
    for (size_t i = 0; i < json_array_size(json); i++)
        TRY(walk(task, json_array_get(json, i), shape, axis + 1, filling));
    return ORUN_OK;
}

static orun_status read_lists(struct task *task, const json_t *json, orun_type type, orun_value *tensor) {
    orun_shape shape = {0};
    const json_t *first = json;
    for (; json_is_array(first); first = json_array_get(first, 0)) {
        if (shape.rank == ORUN_MAX_RANK)
            return FAIL(task, "the lists are nested more than %d deep", ORUN_MAX_RANK);
        shape.dims[shape.rank++] = (int64_t)json_array_size(first);
    }
    TRY(walk(task, json, &shape, 0, NULL));
    if (type == ORUN_DYN_TYPE)
        type = json_is_string(first) ? ORUN_STRING : ORUN_FLOAT32;
    orun_type wide = type == ORUN_STRING || type == ORUN_UINT64 ? type
                     : is_float(type) || is_complex(type)       ? ORUN_FLOAT64
                                                                : ORUN_INT64;
    struct filling filling = {0};
    filling.data = new_tensor(task, wide, shape, &filling.tensor);
    TRY(walk(task, json, &shape, 0, &filling));
    *tensor = filling.tensor;
    if (is_complex(type)) {
        if (element_count(tensor) && (!shape.rank || shape.dims[--tensor->shape.rank] != 2))
            return FAIL(task, "a complex number is written as [real, imaginary]");
        tensor->type = ORUN_COMPLEX128;
    }
    return convert_tensor(task, tensor, type);
}

static orun_status reshape(struct task *task, orun_value *tensor, const json_t *json) {
    orun_value dims;
    TRY(within(task, "shape", read_lists(task, json, ORUN_INT64, &dims)));
    if (dims.shape.rank != 1 || dims.shape.dims[0] > ORUN_MAX_RANK)
        return FAIL(task, "the shape must be a list of at most %d sizes", ORUN_MAX_RANK);
    orun_shape shape = {.rank = (int)dims.shape.dims[0]};
    memcpy(shape.dims, dims.data, (size_t)shape.rank * sizeof *shape.dims);
    if (orun_shape_count(&shape) != orun_shape_count(&tensor->shape))
        return FAIL(task, "the shape does not match the %zu elements of the data", element_count(tensor));
    tensor->shape = shape;
    return ORUN_OK;
}

static orun_status read_tensor(struct task *task, const json_t *json, orun_type type, orun_value *tensor) {
    if (!json_is_object(json))
        return read_lists(task, json, type, tensor);
    const json_t *data = json_object_get(json, "data"), *shape = json_object_get(json, "shape");
    if (!data)
        return FAIL(task, "expected nested lists, or an object with \"data\"");
    TRY(read_lists(task, data, type, tensor));
    return shape ? reshape(task, tensor, shape) : ORUN_OK;
}

static orun_status read_map(struct task *task, json_t *json, const orun_fact *fact, orun_value *map) {
    if (json_is_object(json_object_get(json, "entries")))
        json = json_object_get(json, "entries");
    if (!json_is_object(json))
        return FAIL(task, "expected an object for a map, not %s", json_text(task, json));
    json_t *keys = own_json(task, json_array()), *values = own_json(task, json_array());
    for (void *entry = json_object_iter(json); entry; entry = json_object_iter_next(json, entry)) {
        json_array_append_new(keys, json_string(json_object_iter_key(entry)));
        json_array_append(values, json_object_iter_value(entry));
    }
    orun_value *items = allocate(task, 2, sizeof *items);
    TRY(within(task, "keys", read_lists(task, keys, orun_fact_key_type(fact), &items[0])));
    TRY(within(task, "values", read_lists(task, values, orun_fact_type(fact), &items[1])));
    *map = (orun_value){.kind = ORUN_MAP, .type = items[1].type, .count = 2, .items = items};
    return ORUN_OK;
}

/* A tensor or a map: all that a sequence may hold. */
static orun_status read_member(struct task *task, json_t *json, const orun_fact *fact, orun_value *value) {
    return orun_fact_key_type(fact) != ORUN_DYN_TYPE ? read_map(task, json, fact, value)
                                                     : read_tensor(task, json, orun_fact_type(fact), value);
}

static orun_status read_sequence(struct task *task, json_t *json, const orun_fact *fact, orun_value *value) {
    json_t *list = json_is_object(json) ? json_object_get(json, "items") : json;
    if (!json_is_array(list))
        return FAIL(task, "expected a list for a sequence, not %s", json_text(task, json));
    size_t count = json_array_size(list);
    orun_value *items = allocate(task, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        TRY(within(task, format(task, "item %zu", i),
                   read_member(task, json_array_get(list, i), fact, &items[i])));
    orun_type type = count ? items[0].type : orun_fact_type(fact);
    *value = (orun_value){.kind = ORUN_SEQUENCE, .type = type, .count = count, .items = items};
    return ORUN_OK;
}

static void warn_of_lookalikes(struct task *task, const struct source *source, const orun_value *value) {
    for (size_t i = 0; value->kind == ORUN_TENSOR && value->type == ORUN_STRING && i < element_count(value);
         i++)
        if (has_lookalike(string_at(value, i))) {
            note("%s: a text " LOOKALIKE_FATE ", at %s", file_text(task, source->path),
                 index_text(task, &value->shape, i));
            return;
        }
}

orun_status json_read(struct task *task, const struct source *source, orun_value *value) {
    const orun_fact *fact = source->fact;
    json_t *json = source->json;
    orun_type type = orun_fact_type(fact);
    if (!json)
        TRY(parse_json(task, source->bytes, is_float(type) || is_complex(type) ? JSON_DECODE_INT_AS_REAL : 0,
                       &json));
    if (orun_fact_optional(fact) && (json_is_null(json) || json_is_null(json_object_get(json, "data")))) {
        *value = (orun_value){.kind = ORUN_NONE};
        return ORUN_OK;
    }
    TRY((orun_fact_kind(fact) == ORUN_SEQUENCE ? read_sequence : read_member)(task, json, fact, value));
    warn_of_lookalikes(task, source, value);
    return ORUN_OK;
}

static void add_member(struct task *task, struct bundle *bundle, const char *name, json_t *json) {
    bundle->members = with_room(task, bundle->members, bundle->names.count, sizeof *bundle->members);
    bundle->members[bundle->names.count] = (struct source){.json = json};
    append_word(task, &bundle->names, name ? name : "");
}

/* An object of values by name, or what --json prints. */
orun_status json_unpack_members(struct task *task, const struct source *source, struct bundle *bundle) {
    if (source->bytes.data[strspn(source->bytes.data, " \t\r\n")] != '{')
        return ORUN_OK;
    json_t *json;
    /* jansson refuses an integer past int64, which an input of floats can hold. */
    if (parse_json(task, source->bytes, 0, &json) != ORUN_OK &&
        parse_json(task, source->bytes, JSON_DECODE_INT_AS_REAL, &json) != ORUN_OK)
        return ORUN_OK; /* reading it as a value will say why */
    const json_t *outputs = json_object_get(json, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        json_t *output = json_array_get(outputs, i), *name = json_object_get(output, "name");
        if (name)
            add_member(task, bundle, json_string_value(name), output);
    }
    if (bundle->names.count)
        return ORUN_OK;
    for (void *entry = json_object_iter(json); entry; entry = json_object_iter_next(json, entry))
        add_member(task, bundle, json_object_iter_key(entry), json_object_iter_value(entry));
    bundle->may_be_value = json_object_get(json, "data") || json_object_get(json, "items") ||
                           (source->fact && orun_fact_key_type(source->fact) != ORUN_DYN_TYPE);
    return ORUN_OK;
}
