/* Each thread has a share of the pieces, the same stretch in every job, so that it finds its data in its own
 * cache. It takes them from the front, and then steals from the back of the other shares. */
#include "base/workers.h"

#include "base/os.h"
#include "base/threads.h"

#include <stdalign.h>
#include <string.h>

struct member {
    alignas(MEMORY_ALIGNMENT) atomic_uint share; /* the next piece << 16 | the end */
};

struct workers {
    orun_allocator allocator;
    int count;             /* with the caller */
    orun_thread_pool pool; /* the caller's */
    struct threads *own;   /* if there is no such pool */
    /* The job. A thread reads it only while it holds a piece, which keeps the job from ending. */
    work_function *work;
    void *context;
    int64_t units;
    int pieces;
    alignas(MEMORY_ALIGNMENT) atomic_int unfinished;
    struct member members[];
};

/* -1 if the share is empty. */
static int take_piece(atomic_uint *share, bool from_front) {
    unsigned seen = atomic_load(share);
    while (seen >> 16 < (seen & 0xffff))
        if (atomic_compare_exchange_weak(share, &seen, from_front ? seen + 0x10000 : seen - 1))
            return (int)(from_front ? seen >> 16 : (seen & 0xffff) - 1);
    return -1;
}

static int64_t piece_start(const struct workers *workers, int piece) {
    return workers->units / workers->pieces * piece +
           workers->units % workers->pieces * piece / workers->pieces;
}

static void help(void *argument, int thread) {
    struct workers *workers = argument;
    int done = 0;
    for (int i = 0; i < workers->count; i++) {
        atomic_uint *share = &workers->members[(thread + i) % workers->count].share;
        for (int piece; (piece = take_piece(share, i == 0)) >= 0; done++)
            workers->work(workers->context, piece_start(workers, piece), piece_start(workers, piece + 1),
                          thread, done > 0);
    }
    if (done)
        atomic_fetch_sub(&workers->unfinished, done);
}

/* The caller's threads may be in any floating-point mode. */
static void help_as_guest(void *workers, int thread) {
    uint64_t float_mode = os_enter_default_float_mode();
    help(workers, thread);
    os_restore_float_mode(float_mode);
}

orun_status workers_create(const orun_allocator *allocator, int threads, const orun_thread_pool *pool,
                           struct workers **created, orun_error *error) {
    size_t size = sizeof(struct workers) + (size_t)threads * sizeof(struct member);
    struct workers *workers = *created = memory_allocate(allocator, size);
    if (!workers)
        return FAIL_MEMORY(error);
    memset(workers, 0, size);
    workers->allocator = *allocator;
    workers->count = threads;
    if (!pool)
        return threads_create(allocator, threads, help, workers, &workers->own, error);
    workers->pool = *pool;
    return ORUN_OK;
}

void workers_free(struct workers *workers) {
    if (!workers)
        return;
    threads_free(workers->own);
    memory_release(&workers->allocator, workers);
}

orun_status workers_prepare(struct workers *workers, bool all, orun_error *error) {
    if (!workers || !workers->own)
        return ORUN_OK;
    threads_notice_fork(workers->own);
    return all ? threads_start(workers->own, error) : ORUN_OK;
}

void workers_run(struct workers *workers, int64_t units, int pieces, work_function *work, void *context) {
    workers->work = work;
    workers->context = context;
    workers->units = units;
    workers->pieces = pieces;
    atomic_store(&workers->unfinished, pieces);
    for (int i = 0; i < workers->count; i++) {
        unsigned begin = (unsigned)((pieces * i + workers->count - 1) / workers->count);
        unsigned end = (unsigned)((pieces * (i + 1) + workers->count - 1) / workers->count);
        atomic_store(&workers->members[i].share, begin << 16 | end);
    }
    if (workers->own)
        threads_run(workers->own, &workers->unfinished);
    else
        workers->pool.run(workers->pool.context, help_as_guest, workers,
                          pieces < workers->count ? pieces : workers->count);
}
