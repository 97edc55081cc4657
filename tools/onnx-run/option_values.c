/* Reads the arguments of options into their fields. */
#include "option_table.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

orun_status set_flag(struct task *task, const char *text, void *field) {
    (void)task, (void)text;
    *(bool *)field = true;
    return ORUN_OK;
}

orun_status set_text(struct task *task, const char *text, void *field) {
    (void)task;
    *(const char **)field = text;
    return ORUN_OK;
}

orun_status add_word(struct task *task, const char *text, void *field) {
    append_word(task, field, text);
    return ORUN_OK;
}

static orun_status parse_integer(struct task *task, const char *text, int64_t least, int64_t most,
                                 int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || errno || *value < least || *value > most)
        return FAIL(task, "expected a whole number from %lld to %lld, not %s", (long long)least,
                    (long long)most, quote(task, text));
    return ORUN_OK;
}

orun_status set_size(struct task *task, const char *text, void *field) {
    int64_t value;
    TRY(parse_integer(task, text, 0, INT_MAX, &value));
    *(int *)field = (int)value;
    return ORUN_OK;
}

orun_status set_count(struct task *task, const char *text, void *field) {
    int64_t value;
    TRY(parse_integer(task, text, 1, INT_MAX, &value));
    *(int *)field = (int)value;
    return ORUN_OK;
}

/* Reads a number or a fraction, and moves past it. Gives NaN if there is none. */
static double take_real(const char **text) {
    char *end;
    double value = strtod(*text, &end);
    if (end == *text)
        return NAN;
    if (*end == '/')
        value /= strtod(end + 1, &end);
    *text = end;
    return value;
}

orun_status set_seconds(struct task *task, const char *text, void *field) {
    double *seconds = field;
    const char *rest = text;
    *seconds = take_real(&rest);
    if (*rest || !isfinite(*seconds) || *seconds < 0)
        return FAIL(task, "expected a number of seconds, not %s", quote(task, text));
    return ORUN_OK;
}

static orun_status parse_channels(struct task *task, const char *text, bool divisor,
                                  struct channel_numbers *numbers) {
    numbers->count = 0;
    for (const char *rest = text;; rest++) {
        double value = take_real(&rest);
        if (!isfinite(value) || (divisor && value == 0) || (*rest && *rest != ',') ||
            numbers->count == MAX_CHANNELS)
            return FAIL(task, "expected a %snumber, or one for each channel with commas between, not %s",
                        divisor ? "non-zero " : "", quote(task, text));
        numbers->values[numbers->count++] = value;
        if (!*rest)
            return ORUN_OK;
    }
}

orun_status set_numbers(struct task *task, const char *text, void *field) {
    return parse_channels(task, text, false, field);
}

orun_status set_divisors(struct task *task, const char *text, void *field) {
    return parse_channels(task, text, true, field);
}

orun_status set_precision(struct task *task, const char *text, void *field) {
    (void)task;
    *(orun_type *)field = strcmp(text, "bf16") == 0 ? ORUN_BFLOAT16 : ORUN_FLOAT32;
    return ORUN_OK;
}

/* Splits at the last `=`, since a name may hold one. */
static orun_status split_pair(struct task *task, const char *text, const char **name, const char **value) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return FAIL(task, "expected a name, '=' and a value, not %s", quote(task, text));
    *name = format(task, "%.*s", (int)(equals - text), text);
    *value = equals + 1;
    return ORUN_OK;
}

orun_status add_dim(struct task *task, const char *text, void *field) {
    orun_options *load = field;
    orun_dim_option *dims = with_room(task, load->dims, load->dim_count, sizeof *dims);
    orun_dim_option *dim = &dims[load->dim_count++];
    load->dims = dims;
    const char *size;
    TRY(split_pair(task, text, &dim->symbol, &size));
    return parse_integer(task, size, 0, INT64_MAX, &dim->size);
}

orun_status add_shape(struct task *task, const char *text, void *field) {
    orun_options *load = field;
    orun_shape_option *shapes = with_room(task, load->shapes, load->shape_count, sizeof *shapes);
    orun_shape_option *shape = &shapes[load->shape_count++];
    load->shapes = shapes;
    return split_pair(task, text, &shape->input, &shape->dims);
}

orun_status set_limit(struct task *task, const char *text, void *field) {
    static const char units[] = "KMGT";
    orun_limits *limits = field;
    const struct {
        const char *name;
        uint64_t *limit;
    } known[] = {{"nesting", &limits->nesting},
                 {"nodes", &limits->nodes},
                 {"expanded_bytes", &limits->expanded_bytes},
                 {"tensor_bytes", &limits->tensor_bytes},
                 {"total_bytes", &limits->total_bytes},
                 {"folding_work", &limits->folding_work}};
    const char *name, *number, *names = "";
    TRY(split_pair(task, text, &name, &number));
    const char *unit = *number ? strchr(units, number[strlen(number) - 1]) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    int64_t value;
    TRY(parse_integer(task, format(task, "%.*s", (int)strlen(number) - (unit != NULL), number), 1,
                      INT64_MAX >> shift, &value));
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            *known[i].limit = (uint64_t)value << shift;
            return ORUN_OK;
        }
        names = format(task, "%s%s%s", names, i ? ", " : "", known[i].name);
    }
    return FAIL(task, "%s is not one of the limits: %s", quote(task, name), names);
}

orun_status set_imagenet(struct task *task, const char *text, void *field) {
    (void)task, (void)text;
    struct image_options *image = field;
    image->imagenet = true;
    image->mean = (struct channel_numbers){3, {0.485, 0.456, 0.406}};
    image->std = (struct channel_numbers){3, {0.229, 0.224, 0.225}};
    return ORUN_OK;
}

orun_status set_share(struct task *task, const char *text, void *field) {
    const char *rest = text;
    double share = *(double *)field = take_real(&rest);
    if (*rest || !(share > 0 && share <= 1))
        return FAIL(task, "expected a number above 0 and up to 1, such as 224/256, not %s",
                    quote(task, text));
    return ORUN_OK;
}

orun_status set_header(struct task *task, const char *text, void *field) {
    int64_t row;
    TRY(parse_integer(task, text, 0, INT_MAX, &row));
    *(struct header_option *)field = (struct header_option){true, (size_t)row};
    return ORUN_OK;
}

orun_status set_separator(struct task *task, const char *text, void *field) {
    const char *character = strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0 ? "\t" : text;
    if (strlen(character) != 1 || strchr("\"\r\n", *character))
        return FAIL(task, "expected one character, or tab, not %s", quote(task, text));
    *(char *)field = *character;
    return ORUN_OK;
}
