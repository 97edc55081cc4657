/* How a table is laid out, as its first rows show. */
#ifndef FORMATS_SURVEY_H
#define FORMATS_SURVEY_H

#include "rows.h"

struct survey {
    char separator;
    size_t header, start; /* the numbers of the row of names, or 0, and of the first row that may be data */
    struct words names;   /* one for each column, which is "" where it has none */
    const struct row *sample; /* the first rows of data */
    size_t sample_count;
};

/* A row that has some of the `expected` names is the header. */
orun_status survey_table(struct task *task, const struct source *source, struct words expected,
                         struct survey *survey);

/* A name without its case, spaces and punctuation, which exporters and spreadsheets change. */
const char *loose_name(struct task *task, const char *name);

/* An empty line, or one of bare separators. A lone "" is how a table of one column has a missing value. */
bool is_blank(const struct row *row);

/* How many cells there are, up to the last that is not empty. */
size_t row_extent(const struct row *row);

#endif
