/* The readable form of a value, and the ranking of its rows. */
#include "summary.h"

#include "json.h"
#include "value.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ELEMENTS = 64, ELEMENTS_PER_LINE = 10, MOST_ITEMS = 16 };

/* The rows of a tensor, ranked one at a time. */
struct ranking {
    const orun_value *tensor;
    size_t rows, width, shown;
    size_t *order; /* indices into the whole tensor */
};

static size_t row_width(const orun_shape *shape) {
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (shape->dims[axis] != 1)
            return (size_t)shape->dims[axis];
    return 1;
}

static bool start_ranking(struct task *task, const orun_value *value, int top, struct ranking *ranking) {
    if (!top || value->kind != ORUN_TENSOR || !is_real(value->type) || !element_count(value))
        return false;
    size_t width = row_width(&value->shape);
    *ranking =
        (struct ranking){value, element_count(value) / width, width,
                         (size_t)top < width ? (size_t)top : width, allocate(task, width, sizeof(size_t))};
    return true;
}

/* Largest first, and earliest among equals. NaN leads, so that it is seen. */
static int by_rank(const void *left, const void *right, void *ranking) {
    const orun_value *tensor = ((const struct ranking *)ranking)->tensor;
    size_t i = *(const size_t *)left, j = *(const size_t *)right;
    number a = number_at(tensor, i), b = number_at(tensor, j);
    int order = isnan(a) || isnan(b) ? !isnan(a) - !isnan(b) : order_at(tensor, j, tensor, i);
    return order ? order : (i > j) - (i < j);
}

static void rank_row(struct ranking *ranking, size_t row) {
    for (size_t i = 0; i < ranking->width; i++)
        ranking->order[i] = row * ranking->width + i;
    qsort_r(ranking->order, ranking->width, sizeof *ranking->order, by_rank, ranking);
}

static void print_top(struct ranking *ranking, int indent) {
    int digits = snprintf(NULL, 0, "%zu", ranking->width - 1);
    for (size_t row = 0; row < ranking->rows; row++) {
        rank_row(ranking, row);
        if (ranking->rows > 1)
            printf("%*srow %zu\n", indent, "", row);
        for (size_t i = 0; i < ranking->shown; i++)
            printf("%*s%*zu: %s\n", ranking->rows > 1 ? indent + 2 : indent, "", digits,
                   ranking->order[i] % ranking->width, number_text(ranking->tensor, ranking->order[i]).chars);
    }
}

void print_top_json(struct task *task, const orun_value *value, int top) {
    struct ranking ranking;
    if (!start_ranking(task, value, top, &ranking))
        return;
    printf(", \"top\": [");
    for (size_t row = 0; row < ranking.rows; row++) {
        rank_row(&ranking, row);
        printf(row ? ", [" : "[");
        for (size_t i = 0; i < ranking.shown; i++) {
            printf("%s{\"index\": %zu, \"value\": ", i ? ", " : "", ranking.order[i] % ranking.width);
            write_json_element(task, stdout, value, ranking.order[i]);
            putchar('}');
        }
        putchar(']');
    }
    putchar(']');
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

static void print_value(struct task *task, const char *label, const orun_value *value, int top, int indent) {
    printf("%*s%s: %s\n", indent, "", label, value_text(task, value));
    indent += 2;
    struct ranking ranking;
    if (start_ranking(task, value, top, &ranking)) {
        print_top(&ranking, indent);
    } else if (value->kind == ORUN_TENSOR) {
        print_elements(task, value, indent);
    } else if (value->kind != ORUN_NONE) {
        size_t count = value->kind == ORUN_MAP ? element_count(&value->items[0]) : value->count;
        for (size_t i = 0; i < count && i < MOST_ITEMS; i++)
            if (value->kind == ORUN_MAP)
                printf("%*s%s: %s\n", indent, "", element_text(task, &value->items[0], i),
                       element_text(task, &value->items[1], i));
            else
                print_value(task, format(task, "item %zu", i), &value->items[i], top, indent);
        if (count > MOST_ITEMS)
            printf("%*s... and %zu more\n", indent, "", count - MOST_ITEMS);
    }
}

void print_summary(struct task *task, const char *name, const orun_value *value, int top) {
    print_value(task, escape(task, name), value, top, 0);
}
