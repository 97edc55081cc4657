/* Finds a table's separator, its header, and where its data starts. */
#include "survey.h"

#include "cell.h"

#include <ctype.h>
#include <string.h>

enum { MOST_ROWS = 256, ENOUGH_CELLS = 1 << 16, LEAST_ROWS = 16 };

/* The first rows that are not blank, split at one separator. */
struct sample {
    char separator;
    struct row *rows;
    size_t count;
    size_t usual_count, usual_rows; /* the commonest number of cells, and how many rows have it */
    size_t width, numbers;          /* of those rows */
    const char *error;              /* that ended it early, or NULL */
};

size_t row_extent(const struct row *row) {
    size_t extent = row->count;
    while (extent && !trimmed(row->cells[extent - 1]).size)
        extent--;
    return extent;
}

bool is_blank(const struct row *row) {
    return row->count != 1 && !row_extent(row);
}

const char *loose_name(struct task *task, const char *name) {
    char *loose = format(task, "%s", name), *end = loose;
    for (; *name; name++)
        if (strncmp(name, "\xC2\xA0", 2) == 0)
            name++;
        else if (!isascii(*name) || isalnum((unsigned char)*name))
            *end++ = (char)tolower((unsigned char)*name);
    *end = 0;
    return loose;
}

static struct row copy_row(struct task *task, struct row row) {
    size_t size = 0;
    for (size_t i = 0; i < row.count; i++)
        size += row.cells[i].size;
    orun_string *cells = allocate(task, row.count, sizeof *cells);
    char *text = allocate(task, size, 1);
    for (size_t i = 0; i < row.count; i++) {
        cells[i] = (orun_string){text, row.cells[i].size};
        text = mempcpy(text, row.cells[i].data, row.cells[i].size);
    }
    row.cells = cells;
    return row;
}

static void measure(struct sample *sample) {
    for (size_t i = 0; i < sample->count; i++) {
        size_t count = sample->rows[i].count, rows = 0;
        for (size_t j = 0; j < sample->count; j++)
            rows += sample->rows[j].count == count;
        if (rows >= sample->usual_rows) /* of equals the last, since titles come first */
            sample->usual_count = count, sample->usual_rows = rows;
    }
    for (const struct row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (row->count != sample->usual_count)
            continue;
        sample->width = row_extent(row) > sample->width ? row_extent(row) : sample->width;
        for (size_t i = 0; i < row->count; i++)
            sample->numbers += kind_of_cell(row->cells[i]) == CELL_DIGITS;
    }
}

static orun_status take_sample(struct task *task, const struct source *source, char separator,
                               struct sample *sample) {
    struct row_reader *reader;
    TRY(open_rows(task, source, separator, &reader));
    size_t header = source->options->table.header.row;
    *sample = (struct sample){separator, allocate(task, MOST_ROWS, sizeof *sample->rows), .error = NULL};
    for (size_t cells = 0;
         sample->count < MOST_ROWS && (cells < ENOUGH_CELLS || sample->count < LEAST_ROWS);) {
        struct row row;
        if (read_row(task, reader, &row) != ORUN_OK)
            sample->error = format(task, "%s", task->error.message);
        if (sample->error || !row.number)
            break;
        if (is_blank(&row) || row.number + LEAST_ROWS / 2 < header)
            continue;
        sample->rows[sample->count++] = copy_row(task, row);
        cells += row.count;
    }
    measure(sample);
    return ORUN_OK;
}

/* Excel reads a first line such as "sep=;". */
static char stated_separator(const struct sample *sample) {
    const struct row *first = sample->rows;
    bool stated = sample->count && first->count == 1 && first->cells[0].size == 5 &&
                  memcmp(first->cells[0].data, "sep=", 4) == 0;
    return stated ? first->cells[0].data[4] : 0;
}

static bool is_better(const struct sample *sample, const struct sample *best) {
    if (sample->usual_count < 2 || best->usual_count < 2)
        return sample->usual_count >= 2;
    if (sample->numbers || best->numbers)
        return sample->numbers >= best->numbers;
    return sample->usual_rows > best->usual_rows ||
           (sample->usual_rows == best->usual_rows && best->separator == ',');
}

/* The comma wins only where it gives more numbers, since it also stands inside them. */
static orun_status choose_sample(struct task *task, const struct source *source, struct sample *best) {
    char given = source->options->table.separator;
    TRY(take_sample(task, source, given ? given : ',', best));
    char stated = given ? 0 : stated_separator(best);
    if (stated)
        TRY(take_sample(task, source, stated, best));
    for (const char *separator = "|;\t"; !given && !stated && *separator; separator++) {
        struct sample sample;
        TRY(take_sample(task, source, *separator, &sample));
        if (is_better(&sample, best))
            *best = sample;
    }
    if (best->error)
        return FAIL(task, "%s", best->error);
    if (best->count && best->rows->cells[0].size >= 4 && memcmp(best->rows->cells[0].data, "sep=", 4) == 0)
        best->rows++, best->count--;
    return best->count ? ORUN_OK : FAIL(task, "the table is empty");
}

/* pandas leaves the first name empty. */
static size_t filled_count(const struct row *row) {
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++)
        filled += trimmed(row->cells[i]).size != 0;
    return filled + (filled + 1 == row_extent(row) && !trimmed(row->cells[0]).size);
}

/* As a header or a row of data is, and a title is not. */
static bool is_full(const struct sample *sample, const struct row *row) {
    return row->count >= sample->width && (2 * filled_count(row) > sample->width || sample->width <= 1);
}

static bool looks_like_data(const struct row *row) {
    bool text = false;
    for (size_t i = 0; i < row->count; i++) {
        enum cell_kind kind = kind_of_cell(row->cells[i]);
        if (kind == CELL_DIGITS)
            return true;
        text |= kind == CELL_TEXT;
    }
    return !text;
}

static const char *cell_name(struct task *task, orun_string cell) {
    cell = trimmed(cell);
    return format(task, "%.*s", (int)cell.size, cell.data);
}

static size_t count_names(struct task *task, const struct row *row, struct words loose_names) {
    size_t found = 0;
    for (size_t i = 0; loose_names.count && i < row->count; i++) {
        const char *name = loose_name(task, cell_name(task, row->cells[i]));
        for (size_t j = 0; j < loose_names.count; j++)
            found += *name && strcmp(name, loose_names.items[j]) == 0;
    }
    return found;
}

/* Among the first `count` rows: the one with most of the names, or else the fullest. Of equals it is the
 * first, unless that is set apart as a title is. */
static const struct row *best_header(struct task *task, const struct sample *sample, size_t count,
                                     struct words loose_names, size_t *named) {
    const struct row *best = NULL;
    *named = 0;
    for (const struct row *row = sample->rows; row < sample->rows + count; row++) {
        size_t names = count_names(task, row, loose_names);
        if (names < *named || !is_full(sample, row))
            continue;
        if (!best || names > *named ||
            filled_count(row) + (row->number > row[-1].number + 1) > filled_count(best))
            best = row, *named = names;
    }
    return best;
}

/* pandas names columns 0, 1, 2... unless it is told other names. */
static bool counts_columns(const struct row *row, size_t first) {
    size_t extent = row_extent(row);
    for (size_t i = first; i < extent; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i - first);
        if (!is_word(row->cells[i], name))
            return false;
    }
    return extent >= 2;
}

static bool has_fraction(const struct row *row) {
    for (size_t i = 0; i < row->count; i++)
        if (memchr(row->cells[i].data, '.', row->cells[i].size) ||
            memchr(row->cells[i].data, ',', row->cells[i].size))
            return true;
    return false;
}

static orun_status fail_unsure(struct task *task, const struct row *row, const char *why) {
    return FAIL(
        task, "row %zu may be a header or data, since %s; give --header %zu, or --header 0 if there is none",
        row->number, why, row->number);
}

/* In a table of text alone, only the names that it should have tell a header from data. */
static orun_status find_header_of_text(struct task *task, const struct sample *sample,
                                       struct words loose_names, const struct row **header) {
    for (const struct row *row = sample->rows;
         row < sample->rows + sample->count && row->number <= LEAST_ROWS; row++) {
        bool set_apart = row == sample->rows || row->number > row[-1].number + 1 || !is_full(sample, row - 1);
        *header = row;
        if (set_apart && count_names(task, row, loose_names))
            return ORUN_OK;
    }
    return fail_unsure(task, sample->rows, "it has no input's name and the table has no numbers");
}

static orun_status find_header(struct task *task, const struct sample *sample, struct words loose_names,
                               const struct row **header) {
    const struct row *data = sample->rows, *end = sample->rows + sample->count;
    while (data < end && !(is_full(sample, data) && looks_like_data(data)))
        data++;
    if (data == end && !sample->numbers)
        return find_header_of_text(task, sample, loose_names, header);
    size_t named;
    *header = best_header(task, sample, (size_t)(data - sample->rows), loose_names, &named);
    if (*header || data == end)
        return ORUN_OK;
    if (count_names(task, data, loose_names) || (!data->cells[0].size && counts_columns(data, 1)))
        *header = data;
    else if (counts_columns(data, 0) && data + 1 < end && has_fraction(data + 1))
        return fail_unsure(task, data, "it counts the columns from 0");
    return ORUN_OK;
}

/* Gives the header, or NULL, and sets the start. With --header N, the names may be in any row up to N. */
static orun_status place_header(struct task *task, const struct sample *sample,
                                const struct header_option *given, struct words loose_names,
                                const struct row **header, size_t *start) {
    if (given->given) {
        size_t count = 0, named;
        while (count < sample->count && sample->rows[count].number <= given->row)
            count++;
        *header = best_header(task, sample, count, loose_names, &named);
        if (count && !named)
            *header = &sample->rows[count - 1];
        *start = given->row ? given->row + 1 : sample->rows->number;
        return ORUN_OK;
    }
    TRY(find_header(task, sample, loose_names, header));
    const struct row *row =
        sample->rows; /* with no header, only titles are passed over: text in a first cell alone */
    while (!*header && row + 1 < sample->rows + sample->count && !is_full(sample, row) &&
           (row->count < sample->width || row_extent(row) == 1) && !looks_like_data(row))
        row++;
    *start = *header ? (*header)->number + 1 : row->number;
    return ORUN_OK;
}

orun_status survey_table(struct task *task, const struct source *source, struct words expected,
                         struct survey *survey) {
    struct sample sample;
    TRY(choose_sample(task, source, &sample));
    struct words loose_names = {0};
    for (size_t i = 0; i < expected.count; i++)
        append_word(task, &loose_names, loose_name(task, expected.items[i]));
    const struct row *header = NULL;
    *survey = (struct survey){sample.separator, .sample = sample.rows, .sample_count = sample.count};
    TRY(place_header(task, &sample, &source->options->table.header, loose_names, &header, &survey->start));
    while (survey->sample_count && survey->sample->number < survey->start)
        survey->sample++, survey->sample_count--;
    if (!survey->sample_count)
        return FAIL(task, "the table has a header, but no rows of data");
    survey->header = header ? header->number : 0;
    size_t width = header ? row_extent(header) : 0;
    if (!header || header->count == sample.usual_count)
        width = sample.width > width ? sample.width : width;
    for (size_t i = 0; i < width || i == 0; i++)
        append_word(task, &survey->names, header ? cell_name(task, header->cells[i]) : "");
    return ORUN_OK;
}
