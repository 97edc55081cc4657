/* Casts between numbers and their text, which is that of the "C" locale whatever the caller's is. */
#include "base/decimal.h"
#include "ops/cast/cast.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Whole numbers in full, and others in as few digits as read back the same; at the precision of float32 for
 * all but float64. */
static struct number_text real_text(double x, bool wide) {
    if (isnan(x))
        return (struct number_text){"NaN"};
    if (isinf(x))
        return x > 0 ? (struct number_text){"INF"} : (struct number_text){"-INF"};
    if (x == 0 && signbit(x))
        return (struct number_text){"-0"};
    return x == trunc(x) && fabs(x) < 1e16 ? integer_text((uint64_t)(int64_t)x, true) : float_text(x, wide);
}

static orun_status print_integers(struct host *host, bool is_signed, orun_string *strings) {
    const orun_value *input = host->inputs[0];
    int64_t count = shape_count(&input->shape);
    char *text = pool_allocate(host->pool, (size_t)count, LONGEST_INTEGER);
    if (!text)
        return FAIL_MEMORY(host->error);
    for (int64_t i = 0; i < count; text += strings[i++].size)
        strings[i] = (orun_string){text, write_integer(text, (uint64_t)tensor_int(input, i), is_signed)};
    return ORUN_OK;
}

static orun_status print_all(struct host *host, orun_string *strings) {
    const orun_value *input = host->inputs[0];
    orun_type type = type_for_compute(input->type);
    if (type == ORUN_INT64 || type == ORUN_UINT64)
        return print_integers(host, type == ORUN_INT64, strings);
    for (int64_t i = 0, count = shape_count(&input->shape); i < count; i++) {
        struct number_text text = real_text(tensor_real(input, i), type == ORUN_FLOAT64);
        size_t size = strlen(text.chars);
        strings[i] = (orun_string){pool_copy(host->pool, text.chars, size), size};
        if (!strings[i].data)
            return FAIL_MEMORY(host->error);
    }
    return ORUN_OK;
}

/* Whether a number was read, and only spaces follow it. */
static bool read_whole(orun_string text, const char *end) {
    return end > text.data && end + strspn(end, " \t\r\n") == text.data + text.size;
}

/* The text is terminated. Integers and float32 are read as themselves, so that they are not rounded twice. */
static bool parse_element(orun_string text, unsigned flags, orun_type type, void *element) {
    char *end;
    if (type == ORUN_FLOAT32) {
        *(float *)element = strtof(text.data, &end);
        return read_whole(text, end);
    }
    if (type_in(type, INTEGERS)) {
        uint64_t integer =
            type == ORUN_UINT64 ? strtoull(text.data, &end, 10) : (uint64_t)strtoll(text.data, &end, 10);
        convert(type, element, ORUN_UINT64, &integer, 1);
        if (read_whole(text, end))
            return true;
    }
    double real = strtod(text.data, &end);
    convert_with(&isa_scalar, flags, type, element, ORUN_FLOAT64, &real, 1);
    return read_whole(text, end);
}

static orun_status parse_all(struct host *host, unsigned flags, orun_type type, char *elements) {
    const orun_string *strings = host->inputs[0]->data;
    for (int64_t i = 0, count = shape_count(&host->inputs[0]->shape); i < count; i++) {
        size_t size = strings[i].size;
        void *memory;
        TRY(host_scratch(host, size + 1, &memory));
        char *text = memory;
        if (size)
            memcpy(text, strings[i].data, size);
        text[size] = 0;
        if (!parse_element((orun_string){text, size}, flags, type,
                           elements + (size_t)i * orun_type_size(type)))
            return HOST_FAIL(host, "element %" PRId64 ", %s, is not a number", i, quote(text).chars);
    }
    return ORUN_OK;
}

orun_status cast_strings(struct host *host, unsigned flags) {
    const orun_value *input = host->inputs[0];
    orun_type type = host->rule->outputs[0]->type;
    void *data;
    /* Any other cast comes here only when its result is too large, and fails at once. */
    TRY(host_tensor(host, 0, type, &input->shape, &data));
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return FAIL_MEMORY(host->error);
    locale_t callers = uselocale(plain);
    orun_status status = type == ORUN_STRING ? print_all(host, data) : parse_all(host, flags, type, data);
    uselocale(callers);
    freelocale(plain);
    return status;
}
