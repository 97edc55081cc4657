/* Reads the rows of a table into tensors. */
#include "table.h"

#include "buffer.h"
#include "cell.h"
#include "value.h"

#include <math.h>
#include <string.h>

static void count_row(struct tally *tally, size_t row) {
    if (!tally->count++)
        tally->first_row = row;
}

static bool holds_numbers(const struct field *field) {
    return field->type != ORUN_STRING;
}

/* The decimal mark that a cell shows: 0 for none, and '?' if it is another number with each. */
static char decimal_shown(orun_string cell) {
    if (!memchr(cell.data, '.', cell.size) && !memchr(cell.data, ',', cell.size))
        return 0;
    struct numeral numeral;
    bool point = read_cell(cell, '.', false, &numeral) == CELL_DIGITS,
         comma = read_cell(cell, ',', false, &numeral) == CELL_DIGITS;
    return (char)(point && comma ? '?' : point ? '.' : comma ? ',' : 0);
}

static char sample_decimal(const struct table *table) {
    const struct survey *survey = &table->survey;
    for (const struct row *row = survey->sample; row < survey->sample + survey->sample_count; row++)
        for (const struct field *field = table->fields; field < table->fields + table->input_count; field++)
            for (size_t i = 0; holds_numbers(field) && i < field->column_count; i++) {
                char shown =
                    field->columns[i] < row->count ? decimal_shown(row->cells[field->columns[i]]) : 0;
                if (shown && shown != '?')
                    return shown;
            }
    return 0;
}

/* With nothing else to go by, 1.234 is a fraction, except where semicolons suggest another country's habits.
 */
static orun_status learn_decimal(struct task *task, struct table *table, orun_string cell) {
    table->decimal = decimal_shown(cell);
    if (table->decimal != '?')
        return ORUN_OK;
    table->decimal = '.';
    if (table->survey.separator != ';' && memchr(cell.data, '.', cell.size))
        return ORUN_OK;
    return FAIL(task, "'%s' may have a decimal mark or a mark of thousands; give --decimal . or --decimal ,",
                escape_bytes(task, cell.data, cell.size));
}

static orun_status prepare_field(struct task *task, struct field *field) {
    const orun_fact *fact = field->port.fact;
    orun_type type = !fact ? ORUN_STRING : orun_fact_type(fact) ? orun_fact_type(fact) : ORUN_FLOAT32;
    if (fact && (orun_fact_kind(fact) != ORUN_TENSOR || is_complex(type)))
        return FAIL(task, "the input %s %s does not take a table", quote(task, field->port.name),
                    fact_text(task, fact));
    field->type = type;
    field->read_as = type == ORUN_STRING || type == ORUN_FLOAT32 || type == ORUN_UINT64 ? type
                     : is_float(type)                                                   ? ORUN_FLOAT64
                                                                                        : ORUN_INT64;
    field->elements = new_buffer(task);
    field->text = new_buffer(task);
    if (fact)
        shape_rows(fact, 1, field->column_count, &field->value.shape, &field->pace);
    return ORUN_OK;
}

orun_status open_table(struct task *task, const struct source *source, const orun_port *ports,
                       size_t port_count, struct table *table) {
    *table = (struct table){.source = *source};
    TRY(survey_table(task, source, expected_names(task, source->options, ports, port_count), &table->survey));
    TRY(choose_columns(task, ports, port_count, table));
    for (struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        TRY(prepare_field(task, field));
        table->pace = field->pace > table->pace ? field->pace : table->pace;
    }
    const char *decimal = source->options->table.decimal;
    table->decimal = decimal ? *decimal : sample_decimal(table);
    return rewind_table(task, table);
}

orun_status rewind_table(struct task *task, struct table *table) {
    table->rows = table->missing = table->blank = table->totals = table->lookalikes = (struct tally){0};
    table->ended = false;
    table->last_number = 0;
    table->sums = allocate(task, table->survey.names.count, sizeof *table->sums);
    return open_rows(task, &table->source, table->survey.separator, &table->reader);
}

static bool store(struct field *field, const struct numeral *numeral, enum cell_kind kind) {
    if (field->read_as == ORUN_FLOAT32) {
        float rounded = *(float *)buffer_extend(field->elements, sizeof(float)) = (float)numeral->value;
        return kind != CELL_DIGITS || isfinite(rounded);
    }
    void *element = buffer_extend(field->elements, sizeof(double));
    if (field->read_as != ORUN_FLOAT64)
        return numeral_as_integer(*numeral, field->read_as == ORUN_INT64, element);
    *(double *)element = numeral->value;
    return kind != CELL_DIGITS || isfinite(numeral->value);
}

static orun_status fail_cell(struct task *task, const struct table *table, const struct field *field,
                             orun_string cell, enum cell_kind kind) {
    const char *text = format(task, "'%s'", escape_bytes(task, cell.data, cell.size));
    if (kind == CELL_MISSING)
        return FAIL(task, "the value is missing, and %s has no NaN to stand for it",
                    orun_type_name(field->type));
    if (kind != CELL_TEXT)
        return FAIL(task, "the value %s does not fit in %s", text, orun_type_name(field->type));
    if (decimal_shown(cell))
        return FAIL(task,
                    "%s is not a number where the decimal mark is '%c', as it is elsewhere in the table",
                    text, table->decimal);
    if (table->rows.count || table->source.options->table.header.given)
        return FAIL(task, "expected a number, not %s", text);
    return FAIL(task, "expected a number, not %s; if the data starts below this row, give --header %zu", text,
                table->last_number);
}

static orun_status add_cell(struct task *task, struct table *table, struct field *field, size_t column,
                            orun_string cell) {
    if (!holds_numbers(field)) {
        ((orun_string *)buffer_extend(field->elements, sizeof cell))->size = cell.size;
        memcpy(buffer_extend(field->text, cell.size), cell.data, cell.size);
        if (field->port.fact && has_lookalike(cell))
            count_row(&table->lookalikes, table->last_number);
        return ORUN_OK;
    }
    if (!table->decimal)
        TRY(learn_decimal(task, table, cell));
    struct numeral numeral;
    enum cell_kind kind =
        read_cell(cell, table->decimal ? table->decimal : '.', field->read_as == ORUN_FLOAT64, &numeral);
    if (kind == CELL_TEXT || !store(field, &numeral, kind))
        return fail_cell(task, table, field, cell, kind);
    if (kind == CELL_MISSING)
        count_row(&table->missing, table->last_number);
    else
        table->sums[column] += numeral.value;
    return ORUN_OK;
}

/* It says so, and one of its numbers is the sum of those above, as far as rounding allows. */
static bool is_totals(const struct table *table, const struct row *row) {
    size_t first = 0;
    while (first + 1 < row->count && !row->cells[first].size)
        first++;
    orun_string label = row->cells[first];
    label.size -= label.size && label.data[label.size - 1] == ':';
    if (!is_word(label, "total") && !is_word(label, "totals") && !is_word(label, "grand total") &&
        !is_word(label, "sum"))
        return false;
    for (size_t i = 0; i < row->count && i < table->survey.names.count; i++) {
        struct numeral numeral;
        if (table->sums[i] &&
            read_cell(row->cells[i], table->decimal ? table->decimal : '.', false, &numeral) == CELL_DIGITS &&
            fabs(numeral.value - table->sums[i]) <= 1e-3 * fabs(numeral.value))
            return true;
    }
    return false;
}

static orun_status add_row(struct task *task, struct table *table, const struct row *row) {
    size_t width = table->survey.names.count;
    if (row->count < width || (row->count > width && row_extent(row) > width))
        return FAIL(task, "row %zu has %zu cell%s, but the table has %zu column%s%s", row->number, row->count,
                    plural(row->count), width, plural(width),
                    row->count > width && table->survey.separator == ','
                        ? "; a cell with a comma needs quotes, or another --separator"
                        : "");
    for (struct field *field = table->fields; field < table->fields + table->field_count; field++)
        for (const size_t *column = field->columns; column < field->columns + field->column_count; column++)
            if (add_cell(task, table, field, *column, row->cells[*column]) != ORUN_OK)
                return FAIL(task, "row %zu, column %s: %s", row->number,
                            column_text(task, &table->survey, *column), task->error.message);
    count_row(&table->rows, row->number);
    return ORUN_OK;
}

static orun_status finish_field(struct task *task, const struct table *table, struct field *field,
                                size_t rows) {
    field->value =
        (orun_value){.type = field->read_as, .shape = {1, {(int64_t)rows}}, .data = field->elements->data};
    if (field->port.fact)
        shape_rows(field->port.fact, rows, field->column_count, &field->value.shape, &field->pace);
    orun_string *strings = (orun_string *)field->elements->data;
    for (size_t i = 0, start = 0; !holds_numbers(field) && i < rows * field->column_count;
         start += strings[i++].size)
        strings[i].data = field->text->data + start;
    if (convert_tensor(task, &field->value, field->type) != ORUN_OK)
        return FAIL(task, "for %s, counting from row %zu: %s", quote(task, field->port.name),
                    table->first_number, task->error.message);
    return ORUN_OK;
}

orun_status read_rows(struct task *task, struct table *table, size_t most, size_t *count) {
    for (struct field *field = table->fields; field < table->fields + table->field_count; field++)
        field->elements->size = field->text->size = 0;
    for (*count = 0; *count < most && !table->ended;) {
        struct row row;
        TRY(read_row(task, table->reader, &row));
        table->ended = !row.number;
        if (row.number < table->survey.start || is_blank(&row))
            continue;
        while (table->rows.count && table->last_number + 1 < row.number)
            count_row(&table->blank, ++table->last_number);
        table->last_number = row.number;
        if (is_totals(table, &row)) {
            count_row(&table->totals, row.number);
            continue;
        }
        if (!(*count)++)
            table->first_number = row.number;
        TRY(add_row(task, table, &row));
    }
    for (struct field *field = table->fields; field < table->fields + table->field_count; field++)
        TRY(finish_field(task, table, field, *count));
    return ORUN_OK;
}

orun_value field_rows(const struct field *field, size_t first, size_t count) {
    if (field->pace == ALL_ROWS)
        return field->value;
    orun_value rows = some_rows(&field->value, first, count);
    if (field->pace == ONE_ROW && count == 1 && orun_fact_rank(field->port.fact) < rows.shape.rank) {
        rows.shape.rank--;
        rows.shape.dims[0] = rows.shape.dims[1]; /* it is now a vector or a scalar */
    }
    return rows;
}

static const char *columns_text(struct task *task, const struct table *table, const struct field *field) {
    const struct survey *survey = &table->survey;
    size_t count = field->column_count;
    bool in_order = true;
    const char *listed = "";
    for (size_t i = 0; i < count; i++) {
        in_order &= field->columns[i] == field->columns[0] + i;
        if (i < 8)
            listed =
                format(task, "%s%s%s", listed, i ? ", " : "", column_text(task, survey, field->columns[i]));
    }
    if (count > 3 && in_order)
        return format(task, "%zu columns, %s to %s,", count, column_text(task, survey, field->columns[0]),
                      column_text(task, survey, field->columns[count - 1]));
    return format(task, "column%s %s%s", plural(count), listed, count > 8 ? "..." : "");
}

static void warn(struct task *task, const struct table *table, struct tally tally, const char *what,
                 const char *fate) {
    if (tally.count)
        note("%s: %zu %s%s %s, %s row %zu", file_text(task, table->source.path), tally.count, what,
             plural(tally.count), fate, tally.count == 1 ? "in" : "the first in", tally.first_row);
}

void describe_table(struct task *task, const struct table *table) {
    const struct survey *survey = &table->survey;
    const char *done =
        format(task, "%zu row%s from row %zu on, %s%s", table->rows.count, plural(table->rows.count),
               table->rows.first_row, survey->header ? "under a header" : "with no header",
               table->decimal == ',' ? ", with decimal commas" : "");
    if (table->input_count == 1)
        done = format(task, "%s; %s for %s", done, columns_text(task, table, table->fields),
                      quote(task, table->fields->port.name));
    else
        done = format(task, "%s; columns for %zu inputs, by name", done, table->input_count);
    tell(task, &table->source, done);
    warn(task, table, table->missing, "missing value", "read as NaN");
    warn(task, table, table->lookalikes, "text", LOOKALIKE_FATE);
    warn(task, table, table->blank, "blank row", "passed over");
    warn(task, table, table->totals, "totals row", "passed over");
}
