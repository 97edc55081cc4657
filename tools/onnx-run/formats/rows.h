/* The rows of a CSV or TSV file, as text. */
#ifndef FORMATS_ROWS_H
#define FORMATS_ROWS_H

#include "formats.h"

struct row {
    size_t number; /* from 1, as a spreadsheet counts; 0 after the last */
    size_t count;  /* 0 for an empty line */
    const orun_string *cells;
};

struct row_reader;

/* Starts at the beginning of the file. */
orun_status open_rows(struct task *task, const struct source *source, char separator,
                      struct row_reader **opened);

/* The row lasts until the next call. */
orun_status read_row(struct task *task, struct row_reader *reader, struct row *row);

#endif
