/* Compares values of every kind and type. */
#include "compare.h"

#include "value.h"

#include <math.h>
#include <string.h>

static bool numbers_match(number actual, number expected, struct tolerance tolerance) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabs(actual - expected) <= tolerance.absolute + tolerance.relative * fabs(expected);
}

static bool elements_match(const orun_value *actual, size_t at, const orun_value *expected, size_t index,
                           struct tolerance tolerance) {
    if (expected->type == ORUN_STRING) {
        orun_string a = string_at(actual, at), b = string_at(expected, index);
        return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
    }
    if (is_complex(expected->type)) {
        orun_value a = as_parts(actual), b = as_parts(expected);
        return elements_match(&a, 2 * at, &b, 2 * index, tolerance) &&
               elements_match(&a, 2 * at + 1, &b, 2 * index + 1, tolerance);
    }
    if (!is_float(expected->type))
        return order_at(actual, at, expected, index) == 0;
    return numbers_match(number_at(actual, at), number_at(expected, index), tolerance);
}

static orun_status compare_elements(struct task *task, const orun_value *actual, const orun_value *expected,
                                    struct tolerance tolerance) {
    size_t count = element_count(expected), wrong = 0, first = 0;
    for (size_t i = 0; i < count; i++)
        if (!elements_match(actual, i, expected, i, tolerance) && wrong++ == 0)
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

/* Each is the keys and the values of a map, whose entries may be in any order. */
static orun_status compare_maps(struct task *task, const orun_value actual[2], const orun_value expected[2],
                                struct tolerance tolerance) {
    for (int i = 0; i < 2; i++)
        if (!same_outline(&actual[i], &expected[i]))
            return within(task, i ? "values" : "keys",
                          compare_values(task, &actual[i], &expected[i], tolerance));
    for (size_t i = 0, count = element_count(expected); i < count; i++) {
        size_t at = i;
        while (!elements_match(actual, at, expected, i, tolerance))
            if ((at = (at + 1) % count) == i)
                return FAIL(task, "key %s is missing", element_text(task, expected, i));
        if (!elements_match(&actual[1], at, &expected[1], i, tolerance))
            return FAIL(task, "got %s for key %s, expected %s", element_text(task, &actual[1], at),
                        element_text(task, expected, i), element_text(task, &expected[1], i));
    }
    return ORUN_OK;
}

orun_status compare_values(struct task *task, const orun_value *actual, const orun_value *expected,
                           struct tolerance tolerance) {
    if (!same_outline(actual, expected))
        return FAIL(task, "got %s, expected %s", value_text(task, actual), value_text(task, expected));
    if (expected->kind == ORUN_TENSOR)
        return compare_elements(task, actual, expected, tolerance);
    if (expected->kind == ORUN_MAP)
        return compare_maps(task, actual->items, expected->items, tolerance);
    for (size_t i = 0; expected->kind == ORUN_SEQUENCE && i < expected->count; i++)
        TRY(within(task, format(task, "item %zu", i),
                   compare_values(task, &actual->items[i], &expected->items[i], tolerance)));
    return ORUN_OK;
}
