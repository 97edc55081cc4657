/* NumPy's .npy files: a magic string, a version, a header that is a Python dict, and the elements. */
#include "formats.h"
#include "value.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static const char magic[6] = "\x93NUMPY";
enum { VERSION_END = sizeof magic + 2, ALIGNMENT = 64, LAST_CHARACTER = 0x10FFFF };

_Static_assert(sizeof(wchar_t) == 4, "NumPy's strings are UTF-32");

static const char codes[ORUN_TYPE_COUNT][4] = {
    [ORUN_BOOL] = "b1",      [ORUN_INT8] = "i1",        [ORUN_INT16] = "i2",   [ORUN_INT32] = "i4",
    [ORUN_INT64] = "i8",     [ORUN_UINT8] = "u1",       [ORUN_UINT16] = "u2",  [ORUN_UINT32] = "u4",
    [ORUN_UINT64] = "u8",    [ORUN_FLOAT16] = "f2",     [ORUN_FLOAT32] = "f4", [ORUN_FLOAT64] = "f8",
    [ORUN_COMPLEX64] = "c8", [ORUN_COMPLEX128] = "c16",
};

struct header {
    char order, code[16];
    orun_type type;
    size_t element_size;
    orun_shape shape;
    bool fortran;
    struct bytes elements;
};

#define SPACES " \t\r\n"

/* The text of a key's value, and all that follows it. Python has two kinds of quotes. */
static const char *field(const char *dict, const char *key) {
    size_t length = strlen(key);
    for (const char *at = dict; *at && (at = strstr(at + 1, key));)
        if (strchr("'\"", at[-1]) && at[length] == at[-1])
            return at + length + 1 + strspn(at + length + 1, ":" SPACES);
    return "";
}

static bool parse_shape(const char *text, orun_shape *shape) {
    if (*text++ != '(')
        return false;
    text += strspn(text, SPACES);
    for (shape->rank = 0; isdigit((unsigned char)*text) && shape->rank < ORUN_MAX_RANK; shape->rank++) {
        char *end;
        shape->dims[shape->rank] = strtoll(text, &end, 10);
        text = end + strspn(end, "L," SPACES);
    }
    return *text == ')' && orun_shape_count(shape) >= 0;
}

static bool parse_type(const char *text, struct header *header) {
    if (!*text || !strchr("'\"", *text++))
        return false;
    header->order = *text && strchr("<>|=", *text) ? *text++ : '=';
    if (sscanf(text, "%15[^'\"]", header->code) != 1)
        return false;
    if (header->code[0] == 'U' || header->code[0] == 'S') {
        unsigned long length = strtoul(header->code + 1, NULL, 10);
        header->type = ORUN_STRING;
        header->element_size = length * (header->code[0] == 'U' ? sizeof(wchar_t) : 1);
        return length > 0 && length <= INT_MAX / sizeof(wchar_t);
    }
    for (header->type = 0; header->type < ORUN_TYPE_COUNT; header->type++) {
        header->element_size = orun_type_size(header->type);
        if (strcmp(header->code, codes[header->type]) == 0)
            return true;
    }
    return false;
}

static orun_status parse_header(struct task *task, struct bytes file, struct header *header) {
    if (file.size < VERSION_END + 4 || memcmp(file.data, magic, sizeof magic) != 0)
        return FAIL(task, "not a .npy file");
    const uint8_t *version = (const uint8_t *)file.data + sizeof magic;
    if (version[0] < 1 || version[0] > 3 || version[1])
        return FAIL(task, "its version is %d.%d, but only 1.0, 2.0 and 3.0 are known", version[0],
                    version[1]);
    uint32_t length = 0;
    size_t start = VERSION_END + (version[0] == 1 ? 2 : 4);
    memcpy(&length, file.data + VERSION_END, start - VERSION_END);
    if (length > file.size - start || length > INT_MAX)
        return FAIL(task, "the file is cut short in its header");
    header->elements = (struct bytes){file.data + start + length, file.size - start - length};
    const char *dict = format(task, "%.*s", (int)length, file.data + start);
    if (!parse_type(field(dict, "descr"), header))
        return FAIL(task, "the array holds objects, records or another type that ONNX lacks");
    const char *order = field(dict, "fortran_order");
    header->fortran = strncmp(order, "True", strlen("True")) == 0;
    if (!header->fortran && strncmp(order, "False", strlen("False")) != 0)
        return FAIL(task, "the header does not say in which order the elements are");
    if (!parse_shape(field(dict, "shape"), &header->shape))
        return FAIL(task, "the shape is damaged, or has more than %d axes", ORUN_MAX_RANK);
    return ORUN_OK;
}

/* NumPy pads each string with zeros. No character is longer in UTF-8, so the text is converted in place. */
static orun_status read_string(struct task *task, const struct header *header, size_t index,
                               orun_string *string) {
    char *element = header->elements.data + index * header->element_size;
    *string = (orun_string){element, header->code[0] == 'U' ? 0 : header->element_size};
    for (size_t at = 0; header->code[0] == 'U' && at < header->element_size; at += sizeof(wchar_t)) {
        wchar_t character;
        char bytes[MB_LEN_MAX];
        memcpy(&character, element + at, sizeof character);
        size_t length = wcrtomb(bytes, character, &(mbstate_t){0});
        if (length > sizeof character || (uint32_t)character > LAST_CHARACTER)
            return FAIL(task, "string %zu is not Unicode", index);
        memcpy(element + string->size, bytes, length);
        string->size += length;
    }
    while (string->size && !string->data[string->size - 1])
        string->size--;
    return ORUN_OK;
}

/* Each part of a complex number, and each character of a string, has its own byte order. */
static void swap_bytes(const struct header *header, char *data, size_t size) {
    size_t unit = header->code[0] == 'U'   ? sizeof(wchar_t)
                  : header->code[0] == 'S' ? 1
                                           : header->element_size / (is_complex(header->type) ? 2 : 1);
    for (char *word = data; word < data + size; word += unit)
        for (size_t low = 0, high = unit - 1; low < high; low++, high--) {
            char byte = word[low];
            word[low] = word[high];
            word[high] = byte;
        }
}

/* From Fortran's order, in which the first axis moves fastest. */
static void transpose(const struct header *header, char *to, size_t count) {
    const orun_shape *shape = &header->shape;
    size_t strides[ORUN_MAX_RANK] = {0}, stride = header->element_size, from = 0;
    int64_t place[ORUN_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; stride *= (size_t)shape->dims[axis++])
        strides[axis] = stride;
    for (size_t i = 0; i < count; i++) {
        to = mempcpy(to, header->elements.data + from, header->element_size);
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++place[axis] < shape->dims[axis])
                break;
            from -= strides[axis] * (size_t)place[axis];
            place[axis] = 0;
        }
    }
}

orun_status npy_read(struct task *task, const struct source *source, orun_value *value) {
    struct header header = {0};
    TRY(parse_header(task, source->bytes, &header));
    size_t size;
    int64_t count = orun_shape_count(&header.shape);
    if (__builtin_mul_overflow(count, header.element_size, &size) || size > header.elements.size)
        return FAIL(task, "the file is cut short: %zu bytes cannot hold %" PRId64 " elements",
                    header.elements.size, count);
    char *data = header.elements.data;
    if (header.fortran)
        transpose(&header, data = allocate(task, size, 1), (size_t)count);
    else if ((uintptr_t)data %
             sizeof(double)) /* the format asks for padding, but NumPy reads files without */
        data = memcpy(allocate(task, size, 1), data, size);
    if (header.order == '>')
        swap_bytes(&header, data, size);
    for (size_t i = 0; header.type == ORUN_BOOL && i < size; i++) /* NumPy takes any other byte for True */
        data[i] = data[i] != 0;
    *value = (orun_value){.type = header.type, .shape = header.shape, .data = data};
    if (header.type != ORUN_STRING)
        return ORUN_OK;
    header.elements.data = data;
    orun_string *strings = new_tensor(task, ORUN_STRING, header.shape, value);
    for (size_t i = 0; i < (size_t)count; i++)
        TRY(read_string(task, &header, i, &strings[i]));
    return ORUN_OK;
}

static void write_header(struct task *task, FILE *stream, const char *code, const orun_shape *shape) {
    const char *dims = "";
    for (int axis = 0; axis < shape->rank; axis++)
        dims = format(task, "%s%" PRId64 ", ", dims, shape->dims[axis]);
    const char *dict = format(task, "{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, dims);
    size_t start = VERSION_END + 2;
    int length = (int)((start + strlen(dict) + ALIGNMENT) / ALIGNMENT * ALIGNMENT - start);
    fwrite(magic, sizeof magic, 1, stream);
    fprintf(stream, "%c%c%c%c%-*s\n", 1, 0, length & 0xFF, length >> 8, length - 1, dict);
}

static orun_status write_string(struct task *task, FILE *stream, orun_string string, wchar_t *characters,
                                size_t width) {
    if (string.size && !string.data[string.size - 1])
        return FAIL(task,
                    "a string ends in a zero byte, which NumPy would take for padding; use --format pb");
    wmemset(characters, 0, width);
    for (size_t at = 0, next = 0; at < string.size; next++) {
        size_t length = mbrtowc(&characters[next], string.data + at, string.size - at, &(mbstate_t){0});
        if (length > string.size - at || (uint32_t)characters[next] > LAST_CHARACTER)
            return FAIL(task, "a string is not UTF-8; use --format pb");
        at += length ? length : 1;
    }
    fwrite(characters, sizeof *characters, width, stream);
    return ORUN_OK;
}

/* A string has no more characters than bytes, so the longest in bytes gives a width that holds them all. */
static orun_status write_strings(struct task *task, FILE *stream, struct result *result) {
    size_t width = 1;
    FOR_EACH_PIECE (piece, result)
        for (size_t i = 0, count = element_count(piece); i < count; i++)
            if (string_at(piece, i).size > width)
                width = string_at(piece, i).size;
    write_header(task, stream, format(task, "U%zu", width), &result->whole.shape);
    wchar_t *characters = allocate(task, width, sizeof *characters);
    FOR_EACH_PIECE (piece, result)
        for (size_t i = 0, count = element_count(piece); i < count; i++)
            TRY(write_string(task, stream, string_at(piece, i), characters, width));
    return ORUN_OK;
}

orun_status npy_write(struct task *task, FILE *stream, struct result *result) {
    const orun_value *whole = &result->whole;
    if (whole->kind != ORUN_TENSOR)
        return FAIL(task, "a .npy file holds only a tensor, not a %s; use --format pb, json or csv",
                    value_text(task, whole));
    if (whole->type == ORUN_STRING)
        return write_strings(task, stream, result);
    orun_type type = codes[whole->type][0] ? whole->type : is_float(whole->type) ? ORUN_FLOAT32 : ORUN_INT8;
    if (type != whole->type)
        note("NumPy has no %s, so %s is written as %s", orun_type_name(whole->type),
             quote(task, result->port.name), orun_type_name(type));
    write_header(task, stream, codes[type], &whole->shape);
    FOR_EACH_PIECE (piece, result) {
        orun_value tensor = *piece;
        TRY(convert_tensor(task, &tensor, type));
        write_elements(stream, &tensor);
        if (type != whole->type)
            release_early(task, tensor.data);
    }
    return ORUN_OK;
}
