/* Lays results out in rows and columns. */
#include "sheet.h"

#include "formats/csv.h"
#include "ranking.h"
#include "value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { PREVIEW_ROWS = 20, PREVIEW_COLUMNS = 8 };

/* Where cells go: to stdout as CSV, or into the grid of a preview. */
struct sheet {
    struct task *task;
    struct results *results;
    const char *file;
    bool in_rows; /* whether the results' first axis is rows; if not, they make one */
    const orun_value **pieces;
    size_t *order; /* room to rank the widest */
    size_t row, column, width;
    bool counting; /* cells go nowhere */
    const char *(*grid)[PREVIEW_COLUMNS];
};

/* Starts a cell, and tells whether it is to be written as CSV. If it is for the grid, `place` says where. */
static bool start_cell(struct sheet *sheet, const char ***place) {
    size_t column = sheet->column++;
    *place = sheet->grid && column < PREVIEW_COLUMNS ? &sheet->grid[sheet->row][column] : NULL;
    if (sheet->grid || sheet->counting)
        return false;
    if (column)
        putchar_unlocked(',');
    return true;
}

static void put_text(struct sheet *sheet, orun_string text) {
    const char **place;
    if (start_cell(sheet, &place))
        write_csv_text(stdout, text);
    else if (place)
        *place = escape_bytes(sheet->task, text.data, text.size);
}

static void put_name(struct sheet *sheet, const char *name) {
    put_text(sheet, (orun_string){name, strlen(name)});
}

static void put_element(struct sheet *sheet, const orun_value *tensor, size_t index) {
    const char **place;
    if (tensor->type == ORUN_STRING)
        put_text(sheet, string_at(tensor, index));
    else if (start_cell(sheet, &place))
        write_csv_element(stdout, tensor, index);
    else if (place)
        *place = element_text(sheet->task, tensor, index);
}

static void end_row(struct sheet *sheet) {
    if (!sheet->grid && !sheet->counting)
        putchar_unlocked('\n');
    sheet->row++;
    sheet->width = sheet->column;
    sheet->column = 0;
}

static size_t cells_of(const struct sheet *sheet, const orun_value *tensor) {
    return element_count(tensor) / (sheet->in_rows ? (size_t)tensor->shape.dims[0] : 1);
}

static bool is_ranked(const struct sheet *sheet, const struct result *result, const orun_value *tensor) {
    return result->top && cells_of(sheet, tensor) % result->width == 0;
}

static void put_tensor_names(struct sheet *sheet, const struct result *result, const orun_value *tensor) {
    struct task *task = sheet->task;
    const char *name = result->port.name;
    size_t cells = cells_of(sheet, tensor);
    if (!is_ranked(sheet, result, tensor)) {
        for (size_t i = 0; i < cells; i++)
            put_name(sheet, result->labels && cells == result->width
                                ? format(task, "%s[%s]", name, result->labels[i])
                            : cells == 1 ? name
                                         : format(task, "%s[%zu]", name, i));
        return;
    }
    for (size_t group = 0; group < cells / result->width; group++)
        for (size_t i = 1; i <= result->top; i++) {
            const char *stem = cells == result->width ? name : format(task, "%s[%zu]", name, group);
            put_name(sheet, format(task, "%s top %zu", stem, i));
            put_name(sheet, format(task, "%s top %zu value", stem, i));
        }
}

static const orun_value *map_in(const orun_value *piece, size_t row) {
    return piece->kind == ORUN_SEQUENCE ? &piece->items[row] : piece;
}

static void put_header(struct sheet *sheet) {
    const struct results *results = sheet->results;
    if (sheet->file)
        put_name(sheet, "file");
    if (results->framing.rate && results->rows)
        put_name(sheet, "seconds");
    for (size_t i = 0; i < results->count + results->kept_count; i++) {
        const struct result *result = result_or_kept(results, i);
        if (sheet->pieces[i]->kind == ORUN_TENSOR) {
            put_tensor_names(sheet, result, sheet->pieces[i]);
            continue;
        }
        const orun_value *keys = &map_in(sheet->pieces[i], 0)->items[0];
        for (size_t k = 0; k < element_count(keys); k++) {
            struct number_text digits =
                keys->type == ORUN_STRING ? (struct number_text){""} : number_text(keys, k);
            orun_string key = keys->type == ORUN_STRING ? string_at(keys, k)
                                                        : (orun_string){digits.chars, strlen(digits.chars)};
            put_name(sheet, format(sheet->task, "%s[%.*s]", result->port.name, (int)key.size, key.data));
        }
    }
    end_row(sheet);
}

static void put_tensor(struct sheet *sheet, const struct result *result, const orun_value *tensor,
                       size_t row) {
    size_t cells = cells_of(sheet, tensor), end = (row + 1) * cells;
    bool ranked = is_ranked(sheet, result, tensor);
    for (size_t at = row * cells; !ranked && at < end; at++)
        put_element(sheet, tensor, at);
    for (size_t at = row * cells; ranked && at < end; at += result->width) {
        rank_row(tensor, at, result->width, result->top, sheet->order);
        for (const size_t *place = sheet->order; place < sheet->order + result->top; place++) {
            if (result->labels)
                put_name(sheet, result->labels[*place]);
            else
                put_element(sheet, &(orun_value){.type = ORUN_INT64, .data = &(int64_t){(int64_t)*place}}, 0);
            put_element(sheet, tensor, at + *place);
        }
    }
}

/* `row` counts within the pieces, and `position` within all. */
static orun_status put_row(struct sheet *sheet, size_t row, size_t position) {
    const struct results *results = sheet->results;
    const struct framing *framing = &results->framing;
    if (sheet->file)
        put_name(sheet, sheet->file);
    if (framing->rate && results->rows) {
        double seconds = (double)position * (double)(framing->frame - framing->overlap) / framing->rate;
        seconds = round(seconds * 1e6) / 1e6; /* which still tells samples apart */
        put_element(sheet, &(orun_value){.type = ORUN_FLOAT64, .data = &seconds}, 0);
    }
    for (size_t i = 0; i < results->count + results->kept_count; i++) {
        const orun_value *piece = sheet->pieces[i];
        if (piece->kind == ORUN_TENSOR) {
            put_tensor(sheet, result_or_kept(results, i), piece, row);
            continue;
        }
        const orun_value *map = map_in(piece, row);
        TRY(check_same_keys(sheet->task, map, map_in(piece, 0)));
        for (size_t k = 0; k < element_count(&map->items[1]); k++)
            put_element(sheet, &map->items[1], k);
    }
    end_row(sheet);
    return ORUN_OK;
}

static orun_status put_rows(struct sheet *sheet, size_t most) {
    struct results *results = sheet->results;
    for (size_t position = 0; sheet->pieces[0] && position < most && !ferror(stdout);) {
        size_t rows = sheet->in_rows ? (size_t)row_count(sheet->pieces[0]) : 1;
        for (size_t row = 0; row < rows && position < most; row++)
            TRY(put_row(sheet, row, position++));
        for (size_t i = 0; i < results->count + results->kept_count; i++)
            sheet->pieces[i] = next_piece(result_or_kept(results, i));
    }
    return ORUN_OK;
}

/* A lone vector is one row, and a batch is several. */
static bool has_rows(const struct results *results) {
    bool batch = false;
    for (const struct result *result = results->items; result < results->items + results->count; result++) {
        if (row_count(&result->whole) < 1 || row_count(&result->whole) != row_count(&results->items->whole))
            return false;
        batch |= result->whole.kind == ORUN_SEQUENCE || result->whole.shape.rank > 1;
    }
    return results->rows || batch;
}

bool suits_sheet(struct results *results) {
    for (struct result *result = results->items; result < results->items + results->count; result++) {
        const orun_value *piece = first_piece(result);
        if (piece->kind == ORUN_NONE ||
            (piece->kind == ORUN_SEQUENCE && !(has_rows(results) && piece->items->kind == ORUN_MAP)))
            return false;
    }
    return results->count != 0;
}

static struct sheet start_sheet(struct task *task, struct results *results, const char *file) {
    size_t count = results->count + results->kept_count, widest = 0;
    struct sheet sheet = {task, results, file, has_rows(results),
                          .pieces = allocate(task, count, sizeof *sheet.pieces)};
    for (size_t i = 0; i < count; i++) {
        struct result *result = result_or_kept(results, i);
        sheet.pieces[i] = first_piece(result);
        widest = result->top && result->width > widest ? result->width : widest;
    }
    sheet.order = allocate(task, widest, sizeof *sheet.order);
    return sheet;
}

orun_status print_sheet(struct task *task, struct results *results, const char *file, size_t *width) {
    if (!suits_sheet(results))
        return FAIL(task, "--csv needs outputs that are tensors or maps; use --json");
    struct sheet sheet = start_sheet(task, results, file);
    sheet.counting = *width != 0;
    put_header(&sheet);
    if (*width && sheet.width != *width)
        return FAIL(task, "its results make %zu columns, but the table has %zu; use --json", sheet.width,
                    *width);
    *width = sheet.width;
    sheet.counting = false;
    return put_rows(&sheet, SIZE_MAX);
}

static int shown_width(struct task *task, const char *text) {
    size_t room = strlen(text) + 1;
    wchar_t *characters = allocate(task, room, sizeof *characters);
    return wcswidth(characters, mbstowcs(characters, text, room));
}

orun_status print_preview(struct task *task, struct results *results) {
    const char *grid[1 + PREVIEW_ROWS][PREVIEW_COLUMNS] = {0};
    struct sheet sheet = start_sheet(task, results, NULL);
    sheet.grid = grid;
    put_header(&sheet);
    TRY(put_rows(&sheet, PREVIEW_ROWS));
    size_t columns = sheet.width < PREVIEW_COLUMNS ? sheet.width : PREVIEW_COLUMNS;
    int widths[PREVIEW_COLUMNS] = {0};
    for (size_t row = 0; row < sheet.row; row++)
        for (size_t column = 0; column < columns; column++)
            if (shown_width(task, grid[row][column]) > widths[column])
                widths[column] = shown_width(task, grid[row][column]);
    for (size_t row = 0; row < sheet.row; row++) {
        for (size_t column = 0; column < columns; column++)
            printf("%s%*s", grid[row][column],
                   column + 1 == sheet.width ? 0 : 2 + widths[column] - shown_width(task, grid[row][column]),
                   "");
        puts(columns < sheet.width ? "..." : "");
    }
    if (results->rows > PREVIEW_ROWS || columns < sheet.width)
        printf("... of %zu rows and %zu column%s; --csv prints them all\n", results->rows, sheet.width,
               plural(sheet.width));
    return ORUN_OK;
}
