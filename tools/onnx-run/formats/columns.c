/* Decides which columns of a table go to which input. */
#include "cell.h"
#include "suggest.h"
#include "table.h"
#include "value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NOWHERE SIZE_MAX

const char *column_text(struct task *task, const struct survey *survey, size_t column) {
    const char *name = survey->names.items[column];
    return *name ? quote(task, name) : format(task, "%zu", column + 1);
}

/* How many elements one step along the first axis holds, or -1 if that is free. */
static int64_t row_size(const orun_fact *fact) {
    orun_shape shape = fact_shape(fact);
    shape.dims[0] = 1;
    return shape.rank < 0 ? -1 : orun_shape_count(&shape);
}

bool shape_rows(const orun_fact *fact, size_t rows, size_t width, orun_shape *shape, enum pace *pace) {
    const orun_shape wanted = orun_fact_rank(fact) < 0 ? (orun_shape){2, {-1, -1}} : fact_shape(fact);
    int rank = wanted.rank;
    int64_t last = rank ? wanted.dims[rank - 1] : 1;
    *shape = (orun_shape){2, {(int64_t)rows, (int64_t)width}};
    *pace = rank == 0 || wanted.dims[0] == 1 ? ONE_ROW : wanted.dims[0] < 0 ? ANY_ROWS : ALL_ROWS;
    if (row_size(fact) == (int64_t)width) {
        *shape = rank ? wanted : (orun_shape){.rank = 1};
        shape->dims[0] = (int64_t)rows;
        return true;
    }
    if (rank != 2) /* a row is the whole of a vector, or the table is the last two axes */
        *pace = rank < 2 ? ONE_ROW : ALL_ROWS;
    while (shape->rank < rank)
        add_first_axis(shape);
    return width && (last < 0 || last == (int64_t)width);
}

/* A vector of any length is one column or one row. Many of both are more likely to have columns to spare. */
static bool takes(const struct survey *survey, const struct field *field, size_t width) {
    const orun_fact *fact = field->port.fact;
    if (orun_fact_rank(fact) == 1 && orun_fact_dim(fact, 0) < 0 && width > 1 && survey->sample_count > 1)
        return false;
    return shape_rows(fact, 1, width, &(orun_shape){0}, &(enum pace){0});
}

static void add_column(struct task *task, struct field *field, size_t column) {
    field->columns = with_room(task, field->columns, field->column_count, sizeof *field->columns);
    field->columns[field->column_count++] = column;
}

/* Exactly if it can be, and else loosely. NOWHERE is no error. */
static orun_status find_column(struct task *task, struct words names, struct words loose_names,
                               const char *name, size_t *column) {
    *column = NOWHERE;
    const char *loose = loose_name(task, name);
    for (int exact = 1; exact >= 0 && *column == NOWHERE; exact--)
        for (size_t i = 0; i < names.count; i++) {
            if (exact ? strcmp(name, names.items[i]) != 0
                      : !*loose || strcmp(loose, loose_names.items[i]) != 0)
                continue;
            if (*column != NOWHERE)
                return FAIL(task, "columns %zu and %zu are both named like %s", *column + 1, i + 1,
                            quote(task, name));
            *column = i;
        }
    return ORUN_OK;
}

struct chooser {
    const struct survey *survey;
    struct words loose_names;
};

static const char *header_text(struct task *task, const struct survey *survey) {
    return survey->header ? format(task, "the header has %s", words_text(task, survey->names))
                          : "the table has no header";
}

/* A name, a number from 1, or a range such as 2-5. */
static orun_status add_listed(struct task *task, const struct chooser *chooser, const char *item,
                              struct field *field) {
    struct words names = chooser->survey->names;
    char *end;
    size_t column, first = strtoul(item, &end, 10), last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    if (isdigit((unsigned char)*item) && !*end) {
        if (first < 1 || first > last || last > names.count)
            return FAIL(task, "the columns go from 1 to %zu, so there is no %s", names.count, item);
        for (; first <= last; first++)
            add_column(task, field, first - 1);
        return ORUN_OK;
    }
    TRY(find_column(task, names, chooser->loose_names, item, &column));
    if (column == NOWHERE)
        return FAIL(task, "no column is named %s; %s%s", quote(task, item),
                    header_text(task, chooser->survey), suggestion(task, item, names));
    add_column(task, field, column);
    return ORUN_OK;
}

static orun_status add_list(struct task *task, const struct chooser *chooser, const char *list,
                            struct field *field) {
    struct words items = split_words(task, list, ",");
    for (size_t i = 0; i < items.count; i++)
        TRY(add_listed(task, chooser, items.items[i], field));
    return ORUN_OK;
}

/* What --columns gives a port, or NULL. A list with no NAME= is for the first. */
static const char *listed_for(const struct options *options, const orun_port *ports, size_t index) {
    const char *name = ports[index].name, *found = NULL;
    for (size_t i = 0; i < options->table.columns.count; i++) {
        const char *list = options->table.columns.items[i];
        if (strncmp(list, name, strlen(name)) == 0 && list[strlen(name)] == '=')
            return list + strlen(name) + 1;
        if (index == 0 && !strchr(list, '='))
            found = list;
    }
    return found;
}

static bool goes_by_name(const orun_port *port, size_t port_count) {
    return row_size(port->fact) == 1 || (port_count > 1 && row_size(port->fact) < 0);
}

struct words expected_names(struct task *task, const struct options *options, const orun_port *ports,
                            size_t port_count) {
    struct words names = {0};
    for (size_t i = 0; i < port_count; i++) {
        const char *list = listed_for(options, ports, i);
        struct words items = list ? split_words(task, list, ",") : (struct words){0};
        for (size_t j = 0; j < items.count; j++)
            if (items.items[j][strspn(items.items[j], "0123456789-")])
                append_word(task, &names, items.items[j]);
        if (!list && goes_by_name(&ports[i], port_count))
            append_word(task, &names, ports[i].name);
    }
    return names;
}

/* Such as x0, x1, x2 or x[1], x[2], x[3] for an input x of three columns, in any order. */
static void add_numbered(struct task *task, const struct chooser *chooser, struct field *field) {
    size_t width = (size_t)row_size(field->port.fact), found = 0;
    if (row_size(field->port.fact) < 2 || width > chooser->loose_names.count)
        return;
    const char *stem = loose_name(task, field->port.name);
    size_t *places = allocate(task, width + 1, sizeof *places); /* of each number, from 1 */
    for (size_t i = 0; i < chooser->loose_names.count; i++) {
        const char *name = chooser->loose_names.items[i];
        if (strncmp(name, stem, strlen(stem)) != 0 || !isdigit((unsigned char)name[strlen(stem)]))
            continue;
        char *end;
        size_t suffix = strtoul(name + strlen(stem), &end, 10);
        if (*end || suffix > width || places[suffix])
            return;
        places[suffix] = i + 1;
        found++;
    }
    if (found == width && !(places[0] && places[width]))
        for (size_t i = 0; i < width; i++)
            add_column(task, field, places[i + !places[0]] - 1);
}

static orun_status add_named(struct task *task, const struct chooser *chooser, size_t port_count,
                             struct field *field) {
    size_t column = NOWHERE;
    if (goes_by_name(&field->port, port_count))
        TRY(find_column(task, chooser->survey->names, chooser->loose_names, field->port.name, &column));
    if (column != NOWHERE)
        add_column(task, field, column);
    else
        add_numbered(task, chooser, field);
    return ORUN_OK;
}

/* Names and categories mostly start with a letter. A price or a date does not, and may be a feature that is
 * misspelt. */
static bool holds_words(const struct survey *survey, size_t column) {
    size_t words = 0, others = 0;
    for (const struct row *row = survey->sample; row < survey->sample + survey->sample_count; row++) {
        orun_string cell = column < row->count ? trimmed(row->cells[column]) : (orun_string){"", 0};
        enum cell_kind kind = kind_of_cell(cell);
        if (kind == CELL_MISSING)
            continue;
        unsigned char first = (unsigned char)cell.data[0];
        bool symbol = first == 0xC2 || first == 0xE2 ||
                      first == 0xEF; /* how UTF-8 starts currencies, dashes and wide digits */
        if (kind == CELL_DIGITS)
            return false;
        *(kind != CELL_TEXT || symbol || (isascii(first) && !isalpha(first)) ? &others : &words) += 1;
    }
    return words > others;
}

static bool is_kept(const struct table *table, size_t column) {
    for (const struct field *kept = table->fields + table->input_count;
         kept < table->fields + table->field_count; kept++)
        if (kept->columns[0] == column)
            return true;
    return false;
}

/* All the columns but the row numbers of pandas and R; or, if those are too many, all but the kept and the
 * words. */
static orun_status add_all(struct task *task, const struct table *table, struct field *field) {
    const struct survey *survey = &table->survey;
    size_t width = survey->names.count;
    bool indexed = width > 1 && !*survey->names.items[0] && *survey->names.items[1];
    bool numbers = orun_fact_type(field->port.fact) != ORUN_STRING,
         fixed = !takes(survey, field, 2 * width) || !takes(survey, field, 2 * width + 1);
    for (int thinning = 0; thinning < (fixed ? 3 : 1); thinning++) {
        *field = (struct field){.port = field->port};
        for (size_t i = indexed; i < width; i++)
            if (!(thinning > 0 && is_kept(table, i)) && !(thinning > 1 && numbers && holds_words(survey, i)))
                add_column(task, field, i);
        if (takes(survey, field, field->column_count))
            return ORUN_OK;
    }
    return FAIL(task, "its %zu column%s do%s not suit the input %s %s; %s. Choose with --columns%s", width,
                plural(width), width == 1 ? "es" : "", quote(task, field->port.name),
                fact_text(task, field->port.fact), header_text(task, survey),
                width <= 2 ? ", or name the --separator" : "");
}

static orun_status add_kept(struct task *task, const struct chooser *chooser, const char *list,
                            struct table *table) {
    struct field all = {0};
    TRY(within(task, "--keep", add_list(task, chooser, list, &all)));
    for (size_t i = 0; i < all.column_count; i++) {
        const char *name = chooser->survey->names.items[all.columns[i]];
        table->fields = with_room(task, table->fields, table->field_count, sizeof *table->fields);
        table->fields[table->field_count++] =
            (struct field){.port.name = *name ? name : format(task, "%zu", all.columns[i] + 1),
                           .columns = &all.columns[i],
                           .column_count = 1};
    }
    return ORUN_OK;
}

static void add_field(struct task *task, struct table *table, struct field field) {
    table->fields = with_room(task, table->fields, table->field_count, sizeof *table->fields);
    table->fields[table->field_count++] = field;
    table->input_count++;
}

/* A column that is one input's by its very name is not also another's by a looser one. */
static bool is_claimed(const struct survey *survey, const struct field *field, const orun_port *ports,
                       size_t port_count) {
    const char *name = survey->names.items[field->columns[0]];
    for (size_t i = 0; i < port_count; i++)
        if (ports[i].name != field->port.name && strcmp(ports[i].name, name) == 0)
            return true;
    return false;
}

orun_status choose_columns(struct task *task, const orun_port *ports, size_t port_count,
                           struct table *table) {
    const struct options *options = table->source.options;
    const struct survey *survey = &table->survey;
    struct chooser chooser = {survey, {0}};
    for (size_t i = 0; i < survey->names.count; i++)
        append_word(task, &chooser.loose_names, loose_name(task, survey->names.items[i]));
    for (size_t i = 0; i < port_count; i++) {
        struct field field = {.port = ports[i]};
        const char *list = listed_for(options, ports, i);
        TRY(list ? within(task, "--columns", add_list(task, &chooser, list, &field))
                 : add_named(task, &chooser, port_count, &field));
        if (!field.column_count || (!list && is_claimed(survey, &field, ports, port_count)))
            continue;
        if (!takes(survey, &field, field.column_count))
            return FAIL(task, "the input %s %s does not take %zu column%s", quote(task, ports[i].name),
                        fact_text(task, ports[i].fact), field.column_count, plural(field.column_count));
        add_field(task, table, field);
    }
    bool unnamed = !table->input_count;
    if (unnamed)
        add_field(task, table, (struct field){.port = ports[0]});
    if (options->table.keep)
        TRY(add_kept(task, &chooser, options->table.keep, table));
    if (!unnamed || add_all(task, table, table->fields) == ORUN_OK)
        return ORUN_OK;
    return port_count == 1 ? ORUN_ERROR_INPUT
                           : FAIL(task, "no column is named for an input, and %s", task->error.message);
}
