/* What binding.c, which binds single values, shares with streams.c, which binds tables and recordings. */
#ifndef BINDING_H
#define BINDING_H

#include "formats.h"
#include "runner.h"

/* A file or a literal on its way to an input. */
struct request {
    struct source source;
    const struct format *format;
    size_t port;
    bool named; /* whether the user chose the port; if not, the file may */
    bool exact; /* no conversion, and no batch axis */
};

/* Tables and recordings wait until all else is bound: the former take the inputs that are left, and the
 * latter may be told their rate by one. */
struct queue {
    struct request *requests;
    size_t count;
};

/* Where a value with no name goes, or `port_count`. */
size_t first_free_port(const struct runner *runner);

/* Marks a port as bound, unless it is, or is none. */
orun_status claim_port(struct task *task, struct runner *runner, size_t port);

orun_status bind_queue(struct task *task, struct runner *runner, const struct queue *queue, bool table_later);

/* For inputs that the runner's table has no column for. */
const char *advice_on_columns(struct task *task, const struct runner *runner);

#endif
