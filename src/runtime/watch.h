/* Stops a run that is cancelled or out of time. The clock is read only after a good deal of work. */
#ifndef RUNTIME_WATCH_H
#define RUNTIME_WATCH_H

#include "base/error.h"

#include <onnxrun/model.h>

#include <stdatomic.h>

struct watch {
    atomic_bool cancelled;
    double timeout; /* in seconds, or 0 */
    orun_watcher *watcher;
    void *context;
    double work;                   /* operations and bytes since the last look */
    int64_t start_ns, asked_at_ns; /* the latter is 0 until the first look */
};

void watch_start(struct watch *watch);
orun_status watch_look(struct watch *watch, orun_error *error);

/* Counts work that is about to be done. */
static inline orun_status watch_over(struct watch *watch, double work, orun_error *error) {
    enum { OVERHEAD = 1 << 12, BETWEEN_LOOKS = 1 << 23 };
    watch->work += work + OVERHEAD;
    return watch->work < BETWEEN_LOOKS ? ORUN_OK : watch_look(watch, error);
}

#endif
