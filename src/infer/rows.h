/* Proves from a graph's structure that it treats each row of its inputs alone. */
#ifndef INFER_ROWS_H
#define INFER_ROWS_H

#include "infer/infer.h"

/* As orun_graph_check_rows, for a module that it may change. */
orun_status infer_separate_rows(struct module *module, const char *symbol, node_evaluator *evaluate,
                                orun_error *error);

#endif
