/* Threads that spin for a while after each job, and then sleep. */
#include "base/threads.h"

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
    struct threads *threads;
    pthread_t thread;
};

struct threads {
    orun_allocator allocator;
    orun_task *task;
    void *argument;
    int count, started; /* both include the caller */
    pid_t process;      /* that started them */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    alignas(MEMORY_ALIGNMENT) atomic_uint jobs;
    atomic_int sleepers;
    atomic_bool stopping;
    struct member members[];
};

/* Yielding keeps a spinning thread out of the way when there are more threads than CPUs. */
static bool spin_yields(unsigned turn) {
    os_relax();
    return turn % SPINS_PER_YIELD == 0 && sched_yield() == 0;
}

static void await_job(struct threads *threads, unsigned seen) {
    int64_t deadline = os_now_ns() + SPIN_NS;
    for (unsigned turn = 1; !spin_yields(turn) || os_now_ns() < deadline; turn++)
        if (atomic_load(&threads->jobs) != seen)
            return;
    pthread_mutex_lock(&threads->lock);
    atomic_fetch_add(&threads->sleepers, 1);
    while (atomic_load(&threads->jobs) == seen)
        pthread_cond_wait(&threads->wake, &threads->lock);
    atomic_fetch_sub(&threads->sleepers, 1);
    pthread_mutex_unlock(&threads->lock);
}

static void announce_job(struct threads *threads) {
    atomic_fetch_add(&threads->jobs, 1);
    if (atomic_load(&threads->sleepers)) {
        pthread_mutex_lock(&threads->lock);
        pthread_cond_broadcast(&threads->wake);
        pthread_mutex_unlock(&threads->lock);
    }
}

static void *serve(void *argument) {
    struct member *member = argument;
    struct threads *threads = member->threads;
    os_enter_default_float_mode();
    for (;;) {
        unsigned seen = atomic_load(&threads->jobs);
        if (atomic_load(&threads->stopping))
            return NULL;
        threads->task(threads->argument, (int)(member - threads->members));
        await_job(threads, seen);
    }
}

orun_status threads_start(struct threads *threads, orun_error *error) {
    if (threads->started == threads->count)
        return ORUN_OK;
    /* Threads inherit the mask, and the program's signals are not theirs to handle. Their own faults are:
     * POSIX leaves a blocked one undefined, and Linux would skip the program's crash handler. */
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    sigset_t all, previous;
    sigfillset(&all);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    threads->process = getpid();
    threads->started += !threads->started; /* the caller */
    int failure = 0;
    while (!failure && threads->started < threads->count) {
        struct member *member = &threads->members[threads->started];
        member->threads = threads;
        failure = pthread_create(&member->thread, NULL, serve, member);
        threads->started += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return failure ? FAIL(error, ORUN_ERROR_MEMORY,
                          "only %d of the %d threads that were asked for could start: %s", threads->started,
                          threads->count, strerror(failure))
                   : ORUN_OK;
}

static void forget_threads(struct threads *threads) {
    threads->started = 0;
    threads->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    threads->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    atomic_store(&threads->sleepers, 0);
}

void threads_notice_fork(struct threads *threads) {
    if (threads->started && threads->process != getpid())
        forget_threads(threads);
}

orun_status threads_create(const orun_allocator *allocator, int count, orun_task *task, void *argument,
                           struct threads **created, orun_error *error) {
    struct threads *threads = *created =
        memory_allocate(allocator, sizeof *threads + (size_t)count * sizeof(struct member));
    if (!threads)
        return FAIL_MEMORY(error);
    *threads = (struct threads){*allocator, task, argument, .count = count};
    forget_threads(threads);
    return ORUN_OK;
}

void threads_free(struct threads *threads) {
    if (!threads)
        return;
    threads_notice_fork(threads);
    atomic_store(&threads->stopping, true);
    announce_job(threads);
    for (int i = 1; i < threads->started; i++)
        pthread_join(threads->members[i].thread, NULL);
    pthread_cond_destroy(&threads->wake);
    pthread_mutex_destroy(&threads->lock);
    memory_release(&threads->allocator, threads);
}

void threads_run(struct threads *threads, const atomic_int *unfinished) {
    if (!threads->started)
        threads_start(threads, NULL);
    announce_job(threads);
    threads->task(threads->argument, 0);
    for (unsigned turn = 1; atomic_load(unfinished); turn++)
        spin_yields(turn);
}
