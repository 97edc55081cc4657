/* Outputs, shown to a reader. */
#ifndef SUMMARY_H
#define SUMMARY_H

#include "results.h"

/* Prints small values in full, statistics of large ones, and the largest values of one that is ranked. */
orun_status print_summary(struct task *task, struct result *result);

#endif
