/* Ranks rows, and reads files of labels. */
#include "ranking.h"

#include "formats/cell.h"
#include "json.h"
#include "text.h"
#include "value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 5, FEW = 16 };

static orun_status labels_from_lines(struct task *task, struct bytes text, struct labels *labels) {
    if (strlen(text.data) != text.size)
        return FAIL(task, "it has a zero byte, so it is not text in this encoding");
    size_t kept = 0;
    for (const char *line = text.data; *line;) {
        size_t length = strcspn(line, "\r\n");
        orun_string label = trimmed((orun_string){line, length});
        append_word(task, &labels->all,
                    label.size ? format(task, "%.*s", (int)label.size, label.data)
                               : format(task, "%.*s", (int)length, line));
        if (label.size)
            append_word(task, &labels->filled, labels->all.items[labels->all.count - 1]);
        kept = length ? labels->all.count : kept;
        line += length + (strncmp(line + length, "\r\n", 2) == 0 ? 2 : line[length] != 0);
    }
    labels->all.count = kept;
    return ORUN_OK;
}

/* A list, or an object by position, which a Hugging Face config.json has as "id2label". Keras gives each
 * label as a list that ends in its name. */
static orun_status labels_from_json(struct task *task, struct bytes text, struct labels *labels) {
    json_t *json;
    TRY(parse_json(task, text, 0, &json));
    if (json_object_get(json, "id2label"))
        json = json_object_get(json, "id2label");
    for (size_t i = 0; i < json_array_size(json) + json_object_size(json); i++) {
        const json_t *label =
            json_is_array(json) ? json_array_get(json, i) : json_object_get(json, format(task, "%zu", i));
        if (json_is_array(label))
            label = json_array_get(label, json_array_size(label) - 1);
        if (!json_is_string(label))
            return FAIL(task,
                        "expected a list of labels, or an object of them by position, but found none for %zu",
                        i);
        append_word(task, &labels->all, json_string_value(label));
    }
    labels->filled = labels->all;
    return ORUN_OK;
}

static orun_status read_label_file(struct task *task, const struct options *options, struct labels *labels) {
    FILE *file;
    struct bytes text;
    TRY(open_file(task, options->labels, &file));
    TRY(read_text(task, file, options->encoding, &text));
    const char *extension = strrchr(options->labels, '.');
    TRY((extension && strcasecmp(extension, ".json") == 0 ? labels_from_json : labels_from_lines)(task, text,
                                                                                                  labels));
    return labels->filled.count ? ORUN_OK : FAIL(task, "it has no labels");
}

orun_status read_labels(struct task *task, const struct options *options, struct labels *labels) {
    *labels = (struct labels){0};
    return options->labels
               ? within(task, file_text(task, options->labels), read_label_file(task, options, labels))
               : ORUN_OK;
}

size_t row_width(const orun_shape *shape) {
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (shape->dims[axis] != 1)
            return (size_t)shape->dims[axis];
    return 1;
}

void plan_ranking(struct result *result, size_t top) {
    if (result->whole.kind != ORUN_TENSOR || !is_real(result->whole.type) || !element_count(&result->whole))
        return;
    orun_shape shape = result->whole.shape;
    if (result->by_rows)
        shape.dims[0] = 1;
    result->width = row_width(&shape);
    if (result->width > 1 || !result->by_rows)
        result->top = top < result->width ? top : result->width;
}

orun_status plan_rankings(struct task *task, const struct options *options, const struct labels *labels,
                          struct results *results) {
    size_t top = options->top ? (size_t)options->top : options->labels && !options->csv ? DEFAULT_TOP : 0;
    const char *widths = "";
    bool labelled = false;
    for (struct result *result = results->items; result < results->items + results->count; result++) {
        plan_ranking(result, top);
        if (!options->labels || !result->width)
            continue;
        result->labels = result->width == labels->all.count      ? labels->all.items
                         : result->width == labels->filled.count ? labels->filled.items
                                                                 : NULL;
        result->top = result->labels ? result->top : 0;
        labelled |= result->labels != NULL;
        widths =
            format(task, "%s; a row of %s has %zu", widths, quote(task, result->port.name), result->width);
    }
    if (options->labels && !labelled)
        return FAIL(task, "%s has %zu label%s, and no output has rows of that many numbers%s",
                    file_text(task, options->labels), labels->filled.count, plural(labels->filled.count),
                    widths);
    return ORUN_OK;
}

struct row_view {
    const orun_value *tensor;
    size_t first;
};

static int by_rank(const void *left, const void *right, void *context) {
    const struct row_view *row = context;
    size_t i = row->first + *(const size_t *)left, j = row->first + *(const size_t *)right;
    number a = number_at(row->tensor, i), b = number_at(row->tensor, j);
    int order = isnan(a) || isnan(b) ? !isnan(a) - !isnan(b)
                : a != b             ? (a < b) - (a > b)
                                     : order_at(row->tensor, j, row->tensor, i);
    return order ? order : (i > j) - (i < j);
}

void rank_row(const orun_value *tensor, size_t first, size_t width, size_t top, size_t *order) {
    struct row_view row = {tensor, first};
    for (size_t i = 0; i < width; i++) {
        size_t at = top > FEW || i < top ? i : top; /* a few are kept in order as they come */
        for (; top <= FEW && at && by_rank(&i, &order[at - 1], &row) < 0; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    if (top > FEW)
        qsort_r(order, width, sizeof *order, by_rank, &row);
}

void print_top_json(struct task *task, struct result *result) {
    size_t *order = allocate(task, result->width, sizeof *order);
    const char *separator = "";
    printf(", \"top\": [");
    FOR_EACH_PIECE (piece, result)
        for (size_t first = 0, count = element_count(piece); first < count;
             first += result->width, separator = ", ") {
            rank_row(piece, first, result->width, result->top, order);
            printf("%s[", separator);
            for (size_t i = 0; i < result->top; i++) {
                printf("%s{\"index\": %zu, \"value\": ", i ? ", " : "", order[i]);
                write_json_element(task, stdout, piece, first + order[i]);
                if (result->labels) {
                    printf(", \"label\": ");
                    write_json_text(task, stdout, result->labels[order[i]]);
                }
                putchar('}');
            }
            putchar(']');
        }
    putchar(']');
}
