/* Looking inside a run, for --dump and --check-nan, by making values outputs. */
#ifndef WATCH_H
#define WATCH_H

#include "json.h"

struct watch {
    const orun_graph_info *graph;
    size_t shown_count; /* the model's outputs and those of --dump; the rest are only checked */
    json_t *positions;  /* of the outputs, by name */
};

/* Changes `load` so that the model has the outputs. */
orun_status open_watch(struct task *task, const char *path, const struct options *options, orun_options *load,
                       struct watch **opened);

/* Fails if a node of the last run made a NaN, or if one reached an output. */
orun_status find_nan(struct task *task, const struct watch *watch, const orun_session *session);

#endif
