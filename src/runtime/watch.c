/* The looks at a run's flag, clock and watcher. */
#include "runtime/watch.h"

#include "base/os.h"

void watch_start(struct watch *watch) {
    atomic_store_explicit(&watch->cancelled, false, memory_order_relaxed);
    watch->work = 0;
    watch->asked_at_ns = 0;
    watch->start_ns = watch->timeout > 0 ? os_now_ns() : 0;
}

orun_status watch_look(struct watch *watch, orun_error *error) {
    enum { BETWEEN_QUESTIONS_NS = 50000000 };
    watch->work = 0;
    int64_t now = watch->timeout > 0 || watch->watcher ? os_now_ns() : 0;
    if (watch->timeout > 0 && (double)(now - watch->start_ns) > watch->timeout * 1e9)
        return FAIL(error, ORUN_ERROR_STOPPED, "the run took longer than its timeout of %g s",
                    watch->timeout);
    bool asks = watch->watcher && watch->asked_at_ns && now - watch->asked_at_ns >= BETWEEN_QUESTIONS_NS;
    if (asks || !watch->asked_at_ns)
        watch->asked_at_ns = now;
    if (atomic_load(&watch->cancelled) || (asks && watch->watcher(watch->context)))
        return FAIL(error, ORUN_ERROR_STOPPED, "the run was cancelled");
    return ORUN_OK;
}
