/* A CSV or TSV file, read as tensors for inputs, some rows at a time. */
#ifndef FORMATS_TABLE_H
#define FORMATS_TABLE_H

#include "survey.h"

/* How many rows an input takes in a run. Of several inputs, the last in this order decides. */
enum pace { ANY_ROWS, ONE_ROW, ALL_ROWS };

/* Some columns, and the input that they are for. */
struct field {
    orun_port port; /* with no fact for a column that --keep copies */
    size_t *columns, column_count;
    enum pace pace;
    orun_type type, read_as;
    struct buffer *elements, *text;
    orun_value value; /* the rows that were read last */
};

struct table {
    struct source source;
    struct survey survey;
    struct field *fields; /* those for inputs, and then the kept */
    size_t input_count, field_count;
    enum pace pace;

    struct row_reader *reader;
    char decimal; /* 0 until a number shows it */
    bool ended;
    size_t first_number, last_number; /* of the rows that were read last */
    struct tally {
        size_t count, first_row;
    } rows, missing, blank, totals, lookalikes;
    double *sums; /* of each column */
};

/* Gives each of the ports that the header names its columns, or else gives all the columns to the first. */
orun_status open_table(struct task *task, const struct source *source, const orun_port *ports,
                       size_t port_count, struct table *table);
orun_status choose_columns(struct task *task, const orun_port *ports, size_t port_count, struct table *table);

/* The names that the header should have. */
struct words expected_names(struct task *task, const struct options *options, const orun_port *ports,
                            size_t port_count);

orun_status rewind_table(struct task *task, struct table *table);

/* Reads up to `most` rows into the fields' values, which last until the next call or the end of the task. */
orun_status read_rows(struct task *task, struct table *table, size_t most, size_t *count);

/* Some of those rows, in the shape that the input takes. */
orun_value field_rows(const struct field *field, size_t first, size_t count);

/* Says how the table was read, once all of it has been. */
void describe_table(struct task *task, const struct table *table);

/* Such as "'age'", or "3" for a column with no name. */
const char *column_text(struct task *task, const struct survey *survey, size_t column);

/* The shape of `rows` rows of `width` columns for an input, unless it has no place for them. */
bool shape_rows(const orun_fact *fact, size_t rows, size_t width, orun_shape *shape, enum pace *pace);

#endif
