/* --sequences: one run of a model that maps rows to rows, over sequences of different lengths. */
#ifndef SEQUENCES_H
#define SEQUENCES_H

#include "report.h"
#include "runner.h"

/* Takes each file as a sequence for the input that `prefix` names ("NAME=", or "" for the first), and reports
 * on each as if it had been run alone. The runner's options have the other inputs. */
orun_status run_file_sequences(struct task *task, struct runner *runner, struct reporter *reporter,
                               const char *prefix, struct words files, const char *const *folders);

/* Takes the value for the first input as a whole batch, and reports the results in its form. */
orun_status run_batch_value(struct task *task, struct runner *runner, struct reporter *reporter);

#endif
