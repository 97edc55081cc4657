/* Refuses to make threads, where there are none. */
#include "base/threads.h"

orun_status threads_create(const orun_allocator *allocator, int count, orun_task *task, void *argument,
                           struct threads **created, orun_error *error) {
    (void)allocator, (void)task, (void)argument, (void)created;
    return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                "this build has ORUN_BARE on, and starts no threads; for %d, give the session a pool", count);
}

void threads_free(struct threads *threads) {
    (void)threads;
}

void threads_notice_fork(struct threads *threads) {
    (void)threads;
}

orun_status threads_start(struct threads *threads, orun_error *error) {
    (void)threads, (void)error;
    return ORUN_OK;
}

void threads_run(struct threads *threads, const atomic_int *unfinished) {
    (void)threads, (void)unfinished;
}
