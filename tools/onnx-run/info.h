/* What `onnx-run info` knows of a model, and the three forms that it prints. */
#ifndef INFO_H
#define INFO_H

#include "task.h"

struct report {
    const orun_graph_info *graph;
    double flops;        /* of the nodes whose shapes are known */
    size_t unknown_cost; /* the number of other nodes */
    size_t arena_bytes;
    const char *why_no_arena; /* or NULL */
};

void print_info_text(struct task *task, const struct report *report);
void print_info_json(struct task *task, const struct report *report);
void print_info_dot(struct task *task, const orun_graph_info *graph);

#endif
