/* Where a run's time goes, step by step and kernel by kernel. */
#ifndef PROFILE_H
#define PROFILE_H

#include "json.h"

/* Averages for one run. */
struct cost {
    const char *node, *op, *kernel;
    double calls, nanoseconds, flops, bytes;
};

struct profile {
    struct cost *steps, *kernels; /* in the order of a run, and dearest first */
    size_t step_count, kernel_count;
    double nanoseconds;
};

/* Runs a session whose inputs are bound `runs` times. */
orun_status measure_profile(struct task *task, orun_session *session, size_t runs, struct profile *profile);

void print_profile(struct task *task, const struct profile *profile);

/* Adds "steps" and "kernels" to an object. */
void add_profile_json(struct task *task, const struct profile *profile, json_t *object);

/* Writes the steps of a few runs in Chrome's Trace Event Format, which Perfetto also reads. */
orun_status write_trace(struct task *task, orun_session *session, const char *path);

#endif
