/* CSV as RFC 4180 has it: a row for each run of a tensor's last axis. Maps get a header row of their keys. */
#include "formats/csv.h"

#include "cell.h"
#include "compare.h"
#include "formats.h"
#include "value.h"

#include <string.h>

static bool is_formula(orun_string text) {
    size_t start = 0;
    while (start < text.size && text.data[start] == ' ')
        start++;
    return start < text.size && text.data[start] && strchr("=+-@\t\r\n", text.data[start]) &&
           !is_plain_number(text);
}

void write_csv_text(FILE *stream, orun_string text) {
    fputs(is_formula(text) ? "\"'" : "\"", stream);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            putc_unlocked('"', stream);
        putc_unlocked(text.data[i], stream);
    }
    putc_unlocked('"', stream);
}

void write_csv_element(FILE *stream, const orun_value *tensor, size_t index) {
    if (tensor->type == ORUN_STRING)
        write_csv_text(stream, string_at(tensor, index));
    else
        fputs(number_text(tensor, index).chars, stream);
}

orun_status check_same_keys(struct task *task, const orun_value *map, const orun_value *first) {
    if (compare_values(task, &map->items[0], &first->items[0], (struct tolerance){0}) != ORUN_OK)
        return FAIL(task, "the maps' keys differ, so they make no table: %s", task->error.message);
    return ORUN_OK;
}

static void write_rows(FILE *stream, const orun_value *tensor, size_t width) {
    for (size_t i = 0, count = element_count(tensor); i < count; i++) {
        write_csv_element(stream, tensor, i);
        putc_unlocked((i + 1) % width ? ',' : '\n', stream);
    }
}

/* `first_map` is ORUN_NONE until there has been one. */
static orun_status write_member(struct task *task, FILE *stream, const struct result *result,
                                const orun_value *member, orun_value *first_map) {
    if (member->kind == ORUN_TENSOR) {
        int rank = member->shape.rank;
        bool column = rank == 0 || (rank == 1 && result->by_rows);
        write_rows(stream, member, column ? 1 : (size_t)member->shape.dims[rank - 1]);
    } else if (member->kind == ORUN_MAP) {
        size_t width = element_count(&member->items[0]);
        if (first_map->kind == ORUN_NONE) {
            orun_value *keys = allocate(task, 1, sizeof *keys);
            TRY(copy_value(task, &member->items[0], NULL, keys));
            *first_map = (orun_value){.kind = ORUN_MAP, .items = keys};
            write_rows(stream, keys, width);
        }
        TRY(check_same_keys(task, member, first_map));
        write_rows(stream, &member->items[1], width);
    }
    return ORUN_OK;
}

orun_status table_write(struct task *task, FILE *stream, struct result *result) {
    orun_value first_map = {.kind = ORUN_NONE};
    FOR_EACH_PIECE (piece, result) {
        bool sequence = piece->kind == ORUN_SEQUENCE;
        for (size_t i = 0; i < (sequence ? piece->count : 1); i++)
            TRY(write_member(task, stream, result, sequence ? &piece->items[i] : piece, &first_map));
    }
    return ORUN_OK;
}
