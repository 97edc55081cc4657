/* The subcommands. Each prints its result on stdout, and leaves any error for main to report. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "options.h"

struct command {
    const char *name;
    enum command_bit bit;
    orun_status (*execute)(struct task *task, const struct options *options);
    size_t least_operands, most_operands;
    const char *usage, *summary, *examples;
};

/* The first is the default, whose name is empty. The last has a NULL name. */
extern const struct command commands[];

orun_status command_run(struct task *task, const struct options *options);
orun_status command_info(struct task *task, const struct options *options);
orun_status command_bench(struct task *task, const struct options *options);
orun_status command_test(struct task *task, const struct options *options);
orun_status command_compile(struct task *task, const struct options *options);
orun_status command_compose(struct task *task, const struct options *options);
orun_status command_ops(struct task *task, const struct options *options);
orun_status command_generate(struct task *task, const struct options *options);

#endif
