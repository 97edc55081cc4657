/* The subcommands. Each prints its result on stdout, and leaves any error for main to report. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "options.h"

orun_status command_run(struct task *task, const struct options *options);
orun_status command_info(struct task *task, const struct options *options);
orun_status command_bench(struct task *task, const struct options *options);
orun_status command_test(struct task *task, const struct options *options);
orun_status command_ops(struct task *task, const struct options *options);

#endif
