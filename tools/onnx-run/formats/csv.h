/* Writing the fields of CSV. */
#ifndef FORMATS_CSV_H
#define FORMATS_CSV_H

#include "task.h"

/* In quotes, and after an apostrophe if a spreadsheet would take it for a formula. */
void write_csv_text(FILE *stream, orun_string text);

void write_csv_element(FILE *stream, const orun_value *tensor, size_t index);

/* Fails unless two maps have the same keys in the same order, and so can be rows of one table. */
orun_status check_same_keys(struct task *task, const orun_value *map, const orun_value *first);

#endif
