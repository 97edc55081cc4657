/* The readable form of a value. */
#include "summary.h"

#include "ranking.h"
#include "value.h"

#include <math.h>

enum { MOST_ELEMENTS = 64, ELEMENTS_PER_LINE = 10, MOST_ITEMS = 16 };

static void print_top(struct task *task, const struct result *result, const orun_value *tensor, int indent) {
    size_t width = result->width, rows = element_count(tensor) / width;
    size_t *order = allocate(task, width, sizeof *order);
    int digits = snprintf(NULL, 0, "%zu", width - 1);
    for (size_t row = 0; row < rows; row++) {
        rank_row(tensor, row * width, width, result->top, order);
        if (rows > 1)
            printf("%*srow %zu\n", indent, "", row);
        for (size_t i = 0; i < result->top; i++) {
            printf("%*s%*zu: ", rows > 1 ? indent + 2 : indent, "", digits, order[i]);
            struct number_text value = number_text(tensor, row * width + order[i]);
            if (result->labels)
                printf("%-14s %s\n", value.chars, escape(task, result->labels[order[i]]));
            else
                puts(value.chars);
        }
    }
}

static void print_statistics(struct task *task, const orun_value *tensor, int indent) {
    size_t count = element_count(tensor), nans = 0, least = 0, most = 0;
    long double sum = 0;
    for (size_t i = 0; i < count; i++) {
        number value = number_at(tensor, i);
        if (isnan(value)) {
            nans++;
            continue;
        }
        sum += value;
        bool first = i == nans;
        least = first || order_at(tensor, i, tensor, least) < 0 ? i : least;
        most = first || order_at(tensor, i, tensor, most) > 0 ? i : most;
    }
    printf("%*smin %s, max %s at %s", indent, "", number_text(tensor, least).chars,
           number_text(tensor, most).chars, index_text(task, &tensor->shape, most));
    if (nans < count)
        printf(", mean %.6Lg", sum / (long double)(count - nans));
    printf(nans ? ", %zu NaN\n" : "\n", nans);
}

static void print_elements(struct task *task, const orun_value *tensor, int indent) {
    size_t count = element_count(tensor), width = row_width(&tensor->shape);
    bool whole = count <= MOST_ELEMENTS;
    if (!whole && is_real(tensor->type))
        print_statistics(task, tensor, indent);
    size_t shown = whole ? count : ELEMENTS_PER_LINE / 2;
    for (size_t i = 0; i < shown; i++) {
        size_t column = whole ? i % width % ELEMENTS_PER_LINE : i;
        bool last = whole && ((i + 1) % width == 0 || column + 1 == ELEMENTS_PER_LINE);
        printf("%*s%s%s", column ? 2 : indent, "", element_text(task, tensor, i), last ? "\n" : "");
    }
    if (!whole)
        printf("  ...\n");
}

static void print_value(struct task *task, const char *label, const struct result *result, int indent);

static void print_item(struct task *task, const struct result *sequence, size_t index, int indent) {
    struct result item = {.whole = sequence->whole.items[index]};
    plan_ranking(&item, (size_t)sequence->options->top);
    print_value(task, format(task, "item %zu", index), &item, indent);
}

static void print_value(struct task *task, const char *label, const struct result *result, int indent) {
    const orun_value *value = &result->whole;
    printf("%*s%s: %s\n", indent, "", label, value_text(task, value));
    indent += 2;
    if (result->top) {
        print_top(task, result, value, indent);
    } else if (value->kind == ORUN_TENSOR) {
        print_elements(task, value, indent);
    } else if (value->kind != ORUN_NONE) {
        size_t count = value->kind == ORUN_MAP ? element_count(&value->items[0]) : value->count;
        for (size_t i = 0; i < count && i < MOST_ITEMS; i++)
            if (value->kind == ORUN_MAP)
                printf("%*s%s: %s\n", indent, "", element_text(task, &value->items[0], i),
                       element_text(task, &value->items[1], i));
            else
                print_item(task, result, i, indent);
        if (count > MOST_ITEMS)
            printf("%*s... and %zu more\n", indent, "", count - MOST_ITEMS);
    }
}

orun_status print_summary(struct task *task, struct result *result) {
    struct result joined = *result;
    TRY(join_pieces(task, result, &joined.whole));
    print_value(task, escape(task, result->port.name), &joined, 0);
    return ORUN_OK;
}
