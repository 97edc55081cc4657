/* Shares ranges of work among the library's threads, or among the caller's. */
#ifndef BASE_WORKERS_H
#define BASE_WORKERS_H

#include <onnxrun/model.h>

enum { MAX_THREADS = 256 };

struct workers;

/* Does the units [begin, end). The caller is thread 0. With `resumed`, the thread has done others of this
 * job. */
typedef void work_function(void *context, int64_t begin, int64_t end, int thread, bool resumed);

/* `threads` counts the caller. Without a `pool`, the others start when first needed. Free the result even if
 * this fails. */
orun_status workers_create(const orun_allocator *allocator, int threads, const orun_thread_pool *pool,
                           struct workers **created, orun_error *error);
void workers_free(struct workers *workers);

/* Call before a run; it accepts NULL. It forgets threads from before a fork, since the child has none of
 * them. With `all`, it starts every thread now, or fails. */
orun_status workers_prepare(struct workers *workers, bool all, orun_error *error);

/* Cuts the units into pieces, and returns when all are done. The caller takes whatever the others do not, so
 * a thread that sleeps, or that never started, delays nothing. */
void workers_run(struct workers *workers, int64_t units, int pieces, work_function *work, void *context);

#endif
