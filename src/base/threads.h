/* The library's own threads, which wait for jobs. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include "base/error.h"
#include "base/memory.h"

#include <onnxrun/model.h>

struct threads;

/* `count` includes the caller, whose index is 0. The others start with the first job, as many as can. */
orun_status threads_create(const orun_allocator *allocator, int count, orun_task *task, void *argument,
                           struct threads **created, orun_error *error);

/* Accepts NULL. */
void threads_free(struct threads *threads);

/* Forgets threads from before a fork, since the child has none of them. */
void threads_notice_fork(struct threads *threads);

/* Starts those that are not running. After a failure, a later call tries the rest again. */
orun_status threads_start(struct threads *threads, orun_error *error);

/* Calls the task, has the others call it too, and returns once `*unfinished` is 0. One of them may come late,
 * or twice, or not at all. */
void threads_run(struct threads *threads, const atomic_int *unfinished);

#endif
