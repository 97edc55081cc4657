/* Elements as numbers and as text, and conversions that lose nothing. */
#include "value.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool is_float(orun_type type) {
    return orun_type_name(type)[0] == 'f' || type == ORUN_BFLOAT16;
}

bool is_complex(orun_type type) {
    return type == ORUN_COMPLEX64 || type == ORUN_COMPLEX128;
}

bool is_real(orun_type type) {
    return type != ORUN_DYN_TYPE && type != ORUN_STRING && !is_complex(type);
}

size_t element_count(const orun_value *tensor) {
    uint64_t count = (uint64_t)orun_shape_count(&tensor->shape);
    return count < SIZE_MAX ? (size_t)count : SIZE_MAX;
}

orun_value as_parts(const orun_value *tensor) {
    if (!is_complex(tensor->type))
        return *tensor;
    return (orun_value){.type = tensor->type == ORUN_COMPLEX64 ? ORUN_FLOAT32 : ORUN_FLOAT64,
                        .shape = {1, {2 * orun_shape_count(&tensor->shape)}},
                        .data = tensor->data};
}

number number_at(const orun_value *tensor, size_t index) {
    if (tensor->type == ORUN_FLOAT32)
        return ((const float *)tensor->data)[index];
    if (tensor->type == ORUN_INT64)
        return (number)((const int64_t *)tensor->data)[index];
    if (tensor->type == ORUN_UINT64)
        return (number)((const uint64_t *)tensor->data)[index];
    double wide = 0;
    const char *element = (const char *)tensor->data + index * orun_type_size(tensor->type);
    orun_convert(ORUN_FLOAT64, &wide, tensor->type, element, 1, NULL);
    return wide;
}

/* What rounding to a number took from a 64-bit integer. The largest round up to 2^63 or 2^64. */
static int64_t rounded_off(const orun_value *tensor, size_t index, number rounded) {
    if (tensor->type != ORUN_INT64 && tensor->type != ORUN_UINT64)
        return 0;
    uint64_t kept = rounded < 0 ? (uint64_t)(int64_t)rounded : rounded < 0x1p64 ? (uint64_t)rounded : 0;
    return (int64_t)(((const uint64_t *)tensor->data)[index] - kept);
}

int order_at(const orun_value *a, size_t i, const orun_value *b, size_t j) {
    number x = number_at(a, i), y = number_at(b, j);
    if (x != y)
        return x > y ? 1 : -1;
    return (int)(rounded_off(a, i, x) - rounded_off(b, j, y));
}

orun_string string_at(const orun_value *tensor, size_t index) {
    orun_string string = ((const orun_string *)tensor->data)[index];
    return string.size ? string : (orun_string){"", 0};
}

struct number_text number_text(const orun_value *tensor, size_t index) {
    struct number_text text;
    if (is_float(tensor->type)) /* a narrower type is written as the float32 that it equals */
        return float_text(number_at(tensor, index), tensor->type == ORUN_FLOAT64);
    if (is_complex(tensor->type)) {
        orun_value parts = as_parts(tensor);
        struct number_text real = number_text(&parts, 2 * index);
        struct number_text imaginary = number_text(&parts, 2 * index + 1);
        snprintf(text.chars, sizeof text.chars, "%.30s%s%.30sj", real.chars,
                 imaginary.chars[0] == '-' ? "" : "+", imaginary.chars);
    } else if (tensor->type == ORUN_BOOL) {
        snprintf(text.chars, sizeof text.chars, number_at(tensor, index) != 0 ? "true" : "false");
    } else if (tensor->type == ORUN_INT64 || tensor->type == ORUN_UINT64) {
        text = integer_text(((const uint64_t *)tensor->data)[index], tensor->type == ORUN_INT64);
    } else {
        text = integer_text((uint64_t)(int64_t)number_at(tensor, index), true);
    }
    return text;
}

const char *element_text(struct task *task, const orun_value *tensor, size_t index) {
    if (tensor->type != ORUN_STRING)
        return format(task, "%s", number_text(tensor, index).chars);
    orun_string string = string_at(tensor, index);
    return format(task, "\"%s\"", escape_bytes(task, string.data, string.size));
}

static const char *dims_text(struct task *task, const orun_shape *shape) {
    const char *text = "";
    for (int axis = 0; axis < shape->rank; axis++)
        text = format(task, "%s%s%" PRId64, text, axis ? "," : "", shape->dims[axis]);
    return format(task, "[%s]", text);
}

const char *value_text(struct task *task, const orun_value *value) {
    switch (value->kind) {
    case ORUN_TENSOR:
        return format(task, "%s%s", orun_type_name(value->type), dims_text(task, &value->shape));
    case ORUN_SEQUENCE:
        return format(task, "sequence of %zu", value->count);
    case ORUN_MAP:
        return format(task, "map of %zu from %s to %s", element_count(&value->items[0]),
                      orun_type_name(value->items[0].type), orun_type_name(value->items[1].type));
    default:
        return "none";
    }
}

const char *index_text(struct task *task, const orun_shape *shape, size_t index) {
    orun_shape place = *shape;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        place.dims[axis] = (int64_t)(index % (size_t)shape->dims[axis]);
        index /= (size_t)shape->dims[axis];
    }
    return dims_text(task, &place);
}

const char *fact_text(struct task *task, const orun_fact *fact) {
    char probe;
    size_t size = orun_fact_print(fact, &probe, 1) + 1;
    char *text = allocate(task, size, 1);
    orun_fact_print(fact, text, size);
    return escape(task, text);
}

orun_shape fact_shape(const orun_fact *fact) {
    orun_shape shape = {.rank = orun_fact_rank(fact)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = orun_fact_dim(fact, axis);
    return shape;
}

void add_first_axis(orun_shape *shape) {
    memmove(shape->dims + 1, shape->dims, (size_t)shape->rank++ * sizeof *shape->dims);
    shape->dims[0] = 1;
}

void write_elements(FILE *stream, const orun_value *tensor) {
    if (element_count(tensor))
        fwrite(tensor->data, orun_type_size(tensor->type), element_count(tensor), stream);
}

void *new_tensor(struct task *task, orun_type type, orun_shape shape, orun_value *tensor) {
    *tensor = (orun_value){.type = type, .shape = shape};
    void *data = allocate(task, element_count(tensor), orun_type_size(type));
    tensor->data = data;
    return data;
}

/* The 8-bit and 4-bit floats saturate instead of overflowing, so a value must not pass the type's largest. */
static bool only_rounded(number before, number after, number largest) {
    if (!isfinite(before))
        return isnan(before) ? isnan(after) : before == after;
    return isfinite(after) && !(fabs(before) > largest);
}

/* What a huge number becomes: the largest value of a type that saturates, and otherwise not a finite one. */
static number saturation(orun_type type) {
    double huge = DBL_MAX, element = 0;
    orun_convert(type, &element, ORUN_FLOAT64, &huge, 1, NULL);
    return number_at(&(orun_value){.type = type, .data = &element}, 0);
}

/* The place of the first element that lost more than a float's rounding, or else the count. */
static size_t first_loss(const orun_value *from, const orun_value *to) {
    enum { BLOCK = 512 };
    size_t count = element_count(from), from_size = orun_type_size(from->type),
           to_size = orun_type_size(to->type);
    bool rounds = is_float(to->type);
    number largest = rounds ? saturation(to->type) : 0, before[BLOCK], after[BLOCK];
    for (size_t start = 0; start < count; start += BLOCK) {
        size_t size = count - start < BLOCK ? count - start : BLOCK;
        orun_convert(ORUN_FLOAT64, before, from->type, (const char *)from->data + start * from_size, size,
                     NULL);
        orun_convert(ORUN_FLOAT64, after, to->type, (const char *)to->data + start * to_size, size, NULL);
        for (size_t i = 0; i < size; i++)
            if (rounds ? !only_rounded(before[i], after[i], largest)
                       : before[i] != after[i] ||
                             (fabs(before[i]) >= 0x1p53 && order_at(from, start + i, to, start + i)))
                return start + i;
    }
    return count;
}

orun_status convert_tensor(struct task *task, orun_value *tensor, orun_type type) {
    if (tensor->type == type)
        return ORUN_OK;
    orun_value converted;
    void *data = new_tensor(task, type, tensor->shape, &converted);
    orun_value from = as_parts(tensor), to = as_parts(&converted);
    if (!is_real(from.type) || !is_real(to.type) || is_complex(type) != is_complex(tensor->type))
        return FAIL(task, "%s does not convert to %s", value_text(task, tensor), orun_type_name(type));
    size_t count = element_count(&from);
    TRY(orun_convert(to.type, data, from.type, from.data, count, &task->error));
    size_t lost = first_loss(&from, &to);
    if (lost < count)
        return FAIL(task, "the value %s at %s does not fit in %s", number_text(&from, lost).chars,
                    index_text(task, &from.shape, lost), orun_type_name(type));
    *tensor = converted;
    return ORUN_OK;
}
