/* All the results as one table, with a row for each row or frame of the input, and columns for each output.
 */
#ifndef SHEET_H
#define SHEET_H

#include "results.h"

/* Prints CSV. `file`, unless it is NULL, goes in a first column. `width` is that of the header, or 0 if that
 * is yet to be printed. */
orun_status print_sheet(struct task *task, struct results *results, const char *file, size_t *width);

/* Prints its first rows and columns, for a reader. */
orun_status print_preview(struct task *task, struct results *results);

/* Whether the results can be cells. */
bool suits_sheet(struct results *results);

#endif
