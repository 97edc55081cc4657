/* Values that are read for something other than an input of a run. */
#ifndef LOOSE_VALUE_H
#define LOOSE_VALUE_H

#include "options.h"

/* Reads a file or a JSON literal as if it were for `port`, but leaves its type and shape as they are. */
orun_status read_loose_value(struct task *task, const struct options *options, const char *text,
                             orun_port port, orun_value *value);

/* A port that no model has, such as one for "sequence<float32>". */
orun_status make_port(struct task *task, const char *name, const char *fact, orun_port *port);

#endif
