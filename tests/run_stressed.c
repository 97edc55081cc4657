/* run_stressed TRIAL CASE... puts each case through a trial, in which it must give the bits that it gives
 * when left in peace. It stops at the first fault. A model's metadata may name an output as `tied`, to the
 * input `state`. tests/test_stress.py makes the cases. */
#include "base/memory.h"
#include "cases.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

/* Counts the calls that could fail, and fails one of them. */
struct saboteur {
    atomic_long calls;
    long victim; /* counted from 1; 0 for none */
};

static struct saboteur allocations, thread_starts;
static atomic_size_t live_bytes, peak_bytes;

/* Relaxed counts give threads no order that could hide a race. */
#define ADD(counter, amount) (atomic_fetch_add_explicit(&(counter), amount, memory_order_relaxed) + (amount))

static bool strikes(struct saboteur *saboteur) {
    return ADD(saboteur->calls, 1) == saboteur->victim;
}

static void *allocate(void *context, size_t size, size_t alignment) {
    (void)context;
    require(alignment <= MEMORY_ALIGNMENT, "the allocator", "was asked for too large an alignment");
    size_t *block = NULL;
    if (strikes(&allocations) || posix_memalign((void **)&block, MEMORY_ALIGNMENT, MEMORY_ALIGNMENT + size))
        return NULL;
    *block = size;
    size_t live = ADD(live_bytes, size);
    if (live > atomic_load_explicit(&peak_bytes, memory_order_relaxed))
        atomic_store_explicit(&peak_bytes, live, memory_order_relaxed);
    return (char *)block + MEMORY_ALIGNMENT;
}

static void release(void *context, void *memory) {
    (void)context;
    size_t *block = (size_t *)((char *)memory - MEMORY_ALIGNMENT);
    atomic_fetch_sub_explicit(&live_bytes, *block, memory_order_relaxed);
    free(block);
}

static const orun_allocator allocator = {allocate, release, NULL};
static const orun_options options = {.allocator = &allocator};

/* The linker sends these calls through here. A pool seldom asks the allocator, but any call to it might. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-*,bugprone-macro-parentheses) */
#define WRAP(type, name, ...)                      \
    __typeof__(name) __real_##name, __wrap_##name; \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, pool_allocate, struct pool *pool, size_t count, size_t size) {
    return strikes(&allocations) ? NULL : __real_pool_allocate(pool, count, size);
}

WRAP(void *, pool_copy, struct pool *pool, const void *bytes, size_t size) {
    return strikes(&allocations) ? NULL : __real_pool_copy(pool, bytes, size);
}

WRAP(char *, pool_string, struct pool *pool, const char *bytes, size_t size) {
    return strikes(&allocations) ? NULL : __real_pool_string(pool, bytes, size);
}

WRAP(bool, list_make_room, struct pool *pool, void *items, size_t count, size_t *capacity, size_t size) {
    return !(count == *capacity && strikes(&allocations)) &&
           __real_list_make_room(pool, items, count, capacity, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
     void *argument) {
    return strikes(&thread_starts) ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

/* Thousands of saves would wait for the disk. */
WRAP(int, fsync, int file) {
    return file < 0 ? -1 : 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-*,bugprone-macro-parentheses) */

static struct test_case test;
static _Thread_local orun_error error;

static void expect(bool holds, const char *complaint) {
    if (!holds)
        fprintf(stderr, "with allocation %ld failing: %s\n", allocations.victim, error.message);
    require(holds, test.folder, complaint);
}

static long refusals;

static bool was_sabotaged(void) {
    refusals++;
    return (allocations.victim || thread_starts.victim) && error.status == ORUN_ERROR_MEMORY;
}

/* A call may fail only for want of memory or of a thread, and must then succeed when it is made again. */
#define INSIST(call) expect((call) == ORUN_OK || (was_sabotaged() && (call) == ORUN_OK), #call)

static orun_model *load(void) {
    orun_model *model = NULL;
    INSIST(orun_model_load(test.model, &options, &model, &error));
    return model;
}

static orun_session *open_session(const orun_model *model, int threads) {
    orun_session *session = NULL;
    INSIST(orun_session_create(model, &(orun_session_options){.threads = threads}, &session, &error));
    if (metadata_of(model, "tied"))
        INSIST(orun_tie(session, metadata_of(model, "tied"), "state", &error));
    return session;
}

static orun_status digest_output(const orun_model *model, const orun_session *session, size_t index,
                                 uint64_t *sum) {
    uint64_t digest = index + 1;
    orun_status status =
        orun_value_encode(orun_output(session, index), "", orun_model_outputs(model, NULL)[index].fact,
                          &allocator, digest_bytes, &digest, &error);
    *sum += status ? 0 : digest;
    return status;
}

/* Runs each data set on one session, from set `first` round. The digest does not depend on that order. */
static uint64_t run_sets(const orun_model *model, int threads, int first) {
    orun_session *session = open_session(model, threads);
    uint64_t sum = 0;
    size_t count;
    orun_model_outputs(model, &count);
    for (int turn = 0; turn < test.set_count; turn++) {
        INSIST(feed(model, session, &test.sets[(first + turn) % test.set_count], &error));
        for (int run = 0; run < (metadata_of(model, "tied") ? 4 : 1); run++)
            INSIST(orun_run(session, &error));
        for (size_t i = 0; i < count; i++)
            INSIST(digest_output(model, session, i, &sum));
    }
    orun_session_free(session);
    return sum;
}

static uint64_t load_and_run(int threads) {
    orun_model *model = load();
    uint64_t digest = run_sets(model, threads, 0);
    orun_model_free(model);
    return digest;
}

static uint64_t run_alone(void) {
    return load_and_run(1);
}

static uint64_t run_on_threads(void) {
    return load_and_run(3);
}

static uint64_t run_on_default_threads(void) {
    return load_and_run(0);
}

static orun_status digest_graph(const orun_graph *graph, uint64_t *digest) {
    *digest = 1;
    return orun_graph_encode(graph, digest_bytes, digest, &error);
}

static uint64_t compose_and_save(void) {
    orun_graph *graph = NULL, *composed = NULL;
    const orun_graph_info *info = NULL;
    orun_model *model = NULL;
    uint64_t digest;
    INSIST(orun_graph_load(test.model, &options, &graph, &error));
    INSIST(orun_graph_describe(graph, &info, &error));
    INSIST(orun_compose(ORUN_CHAIN, &graph, 1, &(orun_compose_options){.allocator = &allocator}, &composed,
                        &error));
    INSIST(digest_graph(composed, &digest));
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "%s/saved.onnx", test.folder);
    INSIST(orun_graph_save(graph, path, &(orun_save_options){.external_data = true}, &error));
    INSIST(orun_model_from_graph(composed, NULL, &model, &error));
    orun_model_free(model);
    orun_graph_free(composed);
    orun_graph_free(graph);
    return digest;
}

static void fail_each(struct saboteur *saboteur, uint64_t (*scenario)(void)) {
    saboteur->calls = 0;
    uint64_t digest = scenario();
    long calls = saboteur->calls;
    for (saboteur->victim = 1; saboteur->victim <= calls; saboteur->victim++) {
        saboteur->calls = 0;
        expect(scenario() == digest, "the results differ");
        expect(!live_bytes, "memory leaked");
    }
    saboteur->victim = 0;
    printf("%ld\n", calls);
}

static void fail_allocations_in_runs(void) {
    fail_each(&allocations, run_alone);
}

static void fail_allocations_in_graphs(void) {
    fail_each(&allocations, compose_and_save);
}

/* Prints how many starts failed and how many errors that gave, with the default count and then with three. */
static void fail_thread_starts(void) {
    expect(run_on_threads() == run_alone(), "threads change the results");
    fail_each(&thread_starts, run_on_default_threads);
    printf("%ld\n", refusals);
    fail_each(&thread_starts, run_on_threads);
    printf("%ld\n", refusals);
}

struct caller {
    pthread_t thread;
    const orun_model *model;
    int number;
    uint64_t digest;
};

static void *call(void *argument) {
    struct caller *caller = argument;
    caller->digest = run_sets(caller->model, 1 + caller->number % 2, caller->number / 2);
    return NULL;
}

/* The model is new, so that the sessions race to derive its weights and to apply its defaults. */
static void share_a_model(void) {
    struct caller callers[6];
    uint64_t digest = run_alone();
    orun_model *model = load();
    for (int i = 0; i < (int)COUNT_OF(callers); i++) {
        callers[i] = (struct caller){.model = model, .number = i};
        expect(!pthread_create(&callers[i].thread, NULL, call, &callers[i]), "a thread cannot start");
    }
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        expect(!pthread_join(callers[i].thread, NULL) && callers[i].digest == digest, "the results differ");
    orun_model_free(model);
}

/* Fills a file with zeros in place, or else leaves it empty. */
static void spoil(const char *name, bool keep_size) {
    char path[LONGEST_PATH];
    struct stat status;
    snprintf(path, sizeof path, "%s/%s", test.folder, name);
    expect(!stat(path, &status) && !truncate(path, 0) && !truncate(path, keep_size ? status.st_size : 0),
           "a file cannot be changed");
}

static void spoil_the_files(void) {
    uint64_t digest = run_alone(), saved, saved_again;
    orun_model *models[] = {load(), load()};
    orun_graph *graph = NULL;
    INSIST(orun_graph_load(test.model, &options, &graph, &error));
    INSIST(digest_graph(graph, &saved));
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        orun_model_info info = orun_model_describe(models[i]);
        spoil("model.onnx", i == 0);
        for (size_t file = 0; file < info.data_file_count; file++)
            spoil(info.data_files[file], i == 0);
        INSIST(digest_graph(graph, &saved_again));
        expect(run_sets(models[i], 1, 0) == digest && saved_again == saved, "the results differ");
        orun_model_free(models[i]);
    }
    orun_graph_free(graph);
}

/* Prints the most memory held in the first tenth of $ORUN_RUNS runs, and in the rest. Where the second data
 * set's first input has another size than the first's, each run takes a size at random, up to the first's. */
static void endure(void) {
    const char *text = getenv("ORUN_RUNS");
    long runs = text ? strtol(text, NULL, 10) : 0;
    orun_model *model = load();
    orun_session *session = open_session(model, 1);
    const orun_stored_value *first = test.sets[0].inputs[0], *last = test.sets[test.set_count - 1].inputs[0];
    uint64_t random = 1;
    INSIST(feed(model, session, &test.sets[0], &error));
    peak_bytes = 0;
    for (long run = 1; run <= runs; run++) {
        INSIST(orun_run(session, &error));
        orun_value x = first->value;
        for (int axis = 0; axis < x.shape.rank; axis++) {
            digest_bytes(&random, &run, sizeof run);
            if (x.shape.dims[axis] != last->value.shape.dims[axis])
                x.shape.dims[axis] = 1 + (int64_t)(random >> 32) % x.shape.dims[axis];
        }
        INSIST(orun_set_input(session, first->name, &x, &error));
        if (run == runs / 10 || run == runs)
            printf("%zu\n", atomic_exchange(&peak_bytes, live_bytes));
    }
    printf("%zu\n", orun_session_describe(session).plans_built);
    orun_session_free(session);
    orun_model_free(model);
}

static const struct {
    const char *name;
    void (*run)(void);
} trials[] = {
    {"run-allocations", fail_allocations_in_runs},
    {"graph-allocations", fail_allocations_in_graphs},
    {"thread-starts", fail_thread_starts},
    {"sharing", share_a_model},
    {"files", spoil_the_files},
    {"endurance", endure},
};

int main(int count, char **arguments) {
    require(count > 2, "usage", "run_stressed TRIAL CASE...");
    size_t trial = 0;
    while (strcmp(trials[trial].name, arguments[1]) != 0)
        require(++trial < COUNT_OF(trials), arguments[1], "is no trial");
    for (int i = 2; i < count; i++) {
        case_open(&test, arguments[i]);
        trials[trial].run();
        expect(!live_bytes, "memory leaked");
        case_close(&test);
    }
    return EXIT_SUCCESS;
}
