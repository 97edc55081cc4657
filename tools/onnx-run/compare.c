/* Compares values of every kind and type. */
#include "compare.h"

#include "value.h"

#include <math.h>
#include <string.h>

static bool numbers_match(number actual, number expected, struct tolerance tolerance) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabsl(actual - expected) <= tolerance.absolute + tolerance.relative * fabsl(expected);
}

static bool elements_match(const orun_value *actual, const orun_value *expected, size_t index,
                           struct tolerance tolerance) {
    if (expected->type == ORUN_STRING) {
        orun_string a = string_at(actual, index), b = string_at(expected, index);
        return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
    }
    if (is_complex(expected->type)) {
        orun_value a = as_parts(actual), b = as_parts(expected);
        return elements_match(&a, &b, 2 * index, tolerance) &&
               elements_match(&a, &b, 2 * index + 1, tolerance);
    }
    return numbers_match(number_at(actual, index), number_at(expected, index), tolerance);
}

static orun_status compare_elements(struct task *task, const orun_value *actual, const orun_value *expected,
                                    struct tolerance tolerance) {
    if (!is_float(expected->type) && !is_complex(expected->type))
        tolerance = (struct tolerance){0};
    size_t count = element_count(expected), wrong = 0, first = 0;
    for (size_t i = 0; i < count; i++)
        if (!elements_match(actual, expected, i, tolerance) && wrong++ == 0)
            first = i;
    if (!wrong)
        return ORUN_OK;
    return FAIL(task, "got %s at %s, expected %s (%zu of %zu elements differ)",
                element_text(task, actual, first), index_text(task, &expected->shape, first),
                element_text(task, expected, first), wrong, count);
}

/* An empty sequence in a .pb file does not state its element type, so only tensors' types are compared. */
static bool same_outline(const orun_value *a, const orun_value *b) {
    if (a->kind != b->kind)
        return false;
    if (a->kind != ORUN_TENSOR)
        return a->kind == ORUN_NONE || a->count == b->count;
    return a->type == b->type && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.dims, b->shape.dims, (size_t)a->shape.rank * sizeof *a->shape.dims) == 0;
}

orun_status compare_values(struct task *task, const orun_value *actual, const orun_value *expected,
                           struct tolerance tolerance) {
    if (!same_outline(actual, expected))
        return FAIL(task, "got %s, expected %s", value_text(task, actual), value_text(task, expected));
    if (expected->kind == ORUN_TENSOR)
        return compare_elements(task, actual, expected, tolerance);
    for (size_t i = 0; expected->kind != ORUN_NONE && i < expected->count; i++) {
        const char *place = expected->kind == ORUN_SEQUENCE ? format(task, "item %zu", i)
                            : i                             ? "values"
                                                            : "keys";
        TRY(within(task, place, compare_values(task, &actual->items[i], &expected->items[i], tolerance)));
    }
    return ORUN_OK;
}
