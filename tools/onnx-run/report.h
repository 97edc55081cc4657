/* Showing and saving the results of a run, as the options ask. */
#ifndef REPORT_H
#define REPORT_H

#include "ranking.h"

struct reporter {
    const struct options *options;
    struct labels labels;
    size_t sheet_width; /* 0 until --csv has printed its header */
};

/* `file` is NULL unless it is one of many, and `folder` is NULL unless the results are to be saved. */
orun_status report_results(struct task *task, struct reporter *reporter, struct results *results,
                           const char *file, const char *folder);

/* For one of many files, whose error the task has. */
void report_failure(struct task *task, const struct reporter *reporter, const char *file);

#endif
