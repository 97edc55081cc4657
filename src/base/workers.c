/* Each thread has a share of the pieces, the same stretch in every job, so that it finds its data in its own
 * cache. It takes them from the front, and then steals from the back of the other shares. */
#include "base/workers.h"

#include "base/os.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <unistd.h>

/* How long a thread waits for the next job before it sleeps. Waking takes tens of microseconds. */
enum { SPIN_NS = 400000, SPINS_PER_YIELD = 128 };

struct member {
    alignas(MEMORY_ALIGNMENT) atomic_uint share; /* the next piece << 16 | the end */
    struct workers *workers;
    pthread_t thread;
};

struct workers {
    orun_allocator allocator;
    int count, started; /* both include the caller */
    pid_t process;      /* that started them */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    /* The job. A thread reads it only while it holds a piece, which keeps the job from ending. */
    work_function *work;
    void *context;
    int64_t units;
    int pieces;
    alignas(MEMORY_ALIGNMENT) atomic_int unfinished;
    alignas(MEMORY_ALIGNMENT) atomic_uint jobs;
    atomic_int sleepers;
    atomic_bool stopping;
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

static void help(struct workers *workers, int thread) {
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

/* Yielding keeps a spinning thread out of the way when there are more threads than CPUs. */
static bool spin_yields(unsigned turn) {
    os_relax();
    return turn % SPINS_PER_YIELD == 0 && sched_yield() == 0;
}

static void await_job(struct workers *workers, unsigned seen) {
    int64_t deadline = os_now_ns() + SPIN_NS;
    for (unsigned turn = 1; !spin_yields(turn) || os_now_ns() < deadline; turn++)
        if (atomic_load(&workers->jobs) != seen)
            return;
    pthread_mutex_lock(&workers->lock);
    atomic_fetch_add(&workers->sleepers, 1);
    while (atomic_load(&workers->jobs) == seen)
        pthread_cond_wait(&workers->wake, &workers->lock);
    atomic_fetch_sub(&workers->sleepers, 1);
    pthread_mutex_unlock(&workers->lock);
}

static void announce_job(struct workers *workers) {
    atomic_fetch_add(&workers->jobs, 1);
    if (atomic_load(&workers->sleepers)) {
        pthread_mutex_lock(&workers->lock);
        pthread_cond_broadcast(&workers->wake);
        pthread_mutex_unlock(&workers->lock);
    }
}

static void *serve(void *argument) {
    struct member *member = argument;
    struct workers *workers = member->workers;
    os_enter_default_float_mode();
    for (;;) {
        unsigned seen = atomic_load(&workers->jobs);
        if (atomic_load(&workers->stopping))
            return NULL;
        help(workers, (int)(member - workers->members));
        await_job(workers, seen);
    }
}

static void start_threads(struct workers *workers) {
    /* Threads inherit the mask, and the program's signals are not theirs to handle. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    workers->process = getpid();
    for (workers->started = 1; workers->started < workers->count; workers->started++) {
        struct member *member = &workers->members[workers->started];
        member->workers = workers;
        if (pthread_create(&member->thread, NULL, serve, member) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void forget_threads(struct workers *workers) {
    workers->started = 0;
    workers->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    workers->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    atomic_store(&workers->sleepers, 0);
}

void workers_notice_fork(struct workers *workers) {
    if (workers && workers->started && workers->process != getpid())
        forget_threads(workers);
}

struct workers *workers_create(const orun_allocator *allocator, int threads) {
    size_t size = sizeof(struct workers) + (size_t)threads * sizeof(struct member);
    struct workers *workers = memory_allocate(allocator, size);
    if (!workers)
        return NULL;
    memset(workers, 0, size);
    workers->allocator = *allocator;
    workers->count = threads;
    forget_threads(workers);
    return workers;
}

void workers_free(struct workers *workers) {
    if (!workers)
        return;
    workers_notice_fork(workers);
    atomic_store(&workers->stopping, true);
    announce_job(workers);
    for (int i = 1; i < workers->started; i++)
        pthread_join(workers->members[i].thread, NULL);
    pthread_cond_destroy(&workers->wake);
    pthread_mutex_destroy(&workers->lock);
    memory_release(&workers->allocator, workers);
}

void workers_run(struct workers *workers, int64_t units, int pieces, work_function *work, void *context) {
    if (!workers->started)
        start_threads(workers);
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
    announce_job(workers);
    help(workers, 0);
    for (unsigned turn = 1; atomic_load(&workers->unfinished); turn++)
        spin_yields(turn);
}
