/* Outputs, shown to a reader. */
#ifndef SUMMARY_H
#define SUMMARY_H

#include "task.h"

/* Prints small values in full, and statistics of large ones. If `top` is not 0, a tensor of real numbers is
 * shown as the largest values of each row: a run of its last axis that is longer than 1. */
void print_summary(struct task *task, const char *name, const orun_value *value, int top);

/* Prints the same largest values as a further member of a JSON object, if the value has them. */
void print_top_json(struct task *task, const orun_value *value, int top);

#endif
