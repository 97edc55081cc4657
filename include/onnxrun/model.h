/* Running a model. A model never changes once loaded, and may be shared between threads. A session holds
 * one caller's memory and plans, and is for one thread at a time. Both still work after an error. */
#ifndef ONNXRUN_MODEL_H
#define ONNXRUN_MODEL_H

#include <onnxrun/graph.h>

typedef struct orun_model orun_model;
typedef struct orun_session orun_session;

/* Loads a model and makes it ready. Neither the file nor the bytes are used afterwards, unless
 * `options->borrow` says so. */
ORUN_API orun_status orun_model_load(const char *path, const orun_options *options, orun_model **model,
                                     orun_error *error);
ORUN_API orun_status orun_model_load_memory(const void *bytes, size_t size, const orun_options *options,
                                            orun_model **model, orun_error *error);

/* Free its sessions first. Like every `_free`, this accepts NULL. */
ORUN_API void orun_model_free(orun_model *model);

/* What a model's file says of itself. It lives as long as the model. A text that the file lacks is "". */
typedef struct orun_model_info {
    const char *producer, *domain, *description, *graph_name, *graph_description;
    int64_t version;
    size_t metadata_count, data_file_count;
    const orun_metadata *metadata;
    const char *const *data_files; /* of external weights, as the model names them */
} orun_model_info;

ORUN_API orun_model_info orun_model_describe(const orun_model *model);

/* An input or output of a model. It lives as long as the model. */
typedef struct orun_port {
    const char *name;
    const orun_fact *fact;
} orun_port;

/* The inputs that a run needs, in the model's order. */
ORUN_API const orun_port *orun_model_inputs(const orun_model *model, size_t *count);

/* The inputs that have a default in the model, and that orun_set_input may override. */
ORUN_API const orun_port *orun_model_defaults(const orun_model *model, size_t *count);

ORUN_API const orun_port *orun_model_outputs(const orun_model *model, size_t *count);

typedef void orun_task(void *argument, int index);

/* The caller's own threads. `run` calls `task(argument, index)` once for each index from 0 to `count - 1`,
 * and returns when they have all returned. No call waits for another, so any threads and any order will do.
 */
typedef struct orun_thread_pool {
    void (*run)(void *context, orun_task *task, void *argument, int count);
    void *context;
} orun_thread_pool;

/* A NULL pointer, or a zero in any field, gives the default. */
typedef struct orun_session_options {
    int threads;   /* the caller's included; the default is the CPUs that affinity and cgroups allow */
    uint64_t seed; /* for random operators that have no seed of their own */
    /* Copied. The session then starts no thread, and asks this pool for at most `threads` calls at a time. */
    const orun_thread_pool *pool;
    double timeout; /* the seconds after which a run fails with ORUN_ERROR_STOPPED; the default is none */
} orun_session_options;

ORUN_API orun_status orun_session_create(const orun_model *model, const orun_session_options *options,
                                         orun_session **session, orun_error *error);
ORUN_API void orun_session_free(orun_session *session);

/* Checks a value against the named input, and uses it for every run until it is set again. The description
 * is copied, but its data and items are read in place, by each run. It may be an output of the previous run,
 * which then stays as it is now. A NULL `value` unsets the input, which restores a default. */
ORUN_API orun_status orun_set_input(orun_session *session, const char *name, const orun_value *value,
                                    orun_error *error);

/* Has every later run write the named tensor straight into `size` bytes of the caller's memory. A result
 * that does not fit is an error. A NULL `buffer` goes back to the session's own memory. */
ORUN_API orun_status orun_set_output_buffer(orun_session *session, const char *name, void *buffer,
                                            size_t size, orun_error *error);

/* Has each run read as an input what the run before gave as an output, with no copy. Both must be tensors of
 * numbers, and the tie lasts as long as the session. The input must still be set: the state starts from that
 * value, and starts again whenever it is set again. A run that fails leaves the state as it was.
 *
 * An output that extends its input, as a cache of keys does, grows in place. Asking orun_output for such a
 * cache has it moved twice, so ask only when you need it. Tying discards the outputs of the last run. */
ORUN_API orun_status orun_tie(orun_session *session, const char *output, const char *input,
                              orun_error *error);

/* Has the next run start every tied input from the value that it was set to. */
ORUN_API void orun_reset_state(orun_session *session);

enum { ORUN_ARENA_ALIGNMENT = 64 };

/* Does the planning of a run with the inputs as they are now set, and gives the size of its arena, the
 * threads' scratch included. Once an arena is set, that run allocates nothing. `arena_bytes` may be NULL.
 * Discards the outputs of the last run. Fails where a shape depends on computed data; there, run once and ask
 * orun_session_describe. */
ORUN_API orun_status orun_prepare(orun_session *session, size_t *arena_bytes, orun_error *error);

/* Has later runs work in `size` bytes of the caller's memory, aligned to ORUN_ARENA_ALIGNMENT. A run that
 * needs more fails, and says how much. Nothing stays there between runs, so sessions that take turns may
 * share an arena. NULL goes back to the session's own memory. */
ORUN_API orun_status orun_set_arena(orun_session *session, void *arena, size_t size, orun_error *error);

/* Runs the model. The first run with given shapes builds a plan; later ones allocate nothing. */
ORUN_API orun_status orun_run(orun_session *session, orun_error *error);

/* Has the run that is under way fail with ORUN_ERROR_STOPPED, usually within a millisecond. Later runs are
 * not affected. Unlike the other functions, this may be called from any thread, and from a signal handler. */
ORUN_API void orun_cancel(orun_session *session);

/* Returns whether to stop. It must not use the session. */
typedef bool orun_watcher(void *context);

/* Has a long run call `watcher` on its own thread about every 50 ms, to ask whether it is cancelled. NULL
 * turns it off. */
ORUN_API void orun_set_watcher(orun_session *session, orun_watcher *watcher, void *context);

/* An output of the last run, by its position in orun_model_outputs, valid until the next run. NULL if there
 * is no such output, or if the last run failed. */
ORUN_API const orun_value *orun_output(const orun_session *session, size_t index);

/* Memory from the model's allocator, or none if `data` is NULL. The default allocator's is for `free`. */
typedef struct orun_block {
    void *data;
    size_t size;
} orun_block;

/* Gives the session `block` to write an output into, and returns the block that it had, which is then yours.
 * If that block's `data` is the output's, the result lasts as long as you keep it; if not, copy the result.
 * `block` is empty or came from this function. A run replaces one that is too small. */
ORUN_API orun_block orun_exchange_output_memory(orun_session *session, size_t index, orun_block block);

typedef struct orun_session_info {
    const char *isa;
    int threads;
    size_t arena_bytes; /* the working memory of the largest plan so far */
    size_t plans_built;
} orun_session_info;

ORUN_API orun_session_info orun_session_describe(const orun_session *session);

/* The working memory that a run on one thread would need, found without running. The inputs' shapes must be
 * fixed, by the model or by its options. Fails where a shape depends on data. */
ORUN_API orun_status orun_model_arena_bytes(const orun_model *model, size_t *bytes, orun_error *error);

/* One step of a run. The strings live as long as the model. */
typedef struct orun_step_event {
    const char *node, *op, *kernel;
    int64_t start_ns, end_ns; /* on the monotonic clock */
    double flops, bytes;
} orun_step_event;

typedef void orun_profiler(void *context, const orun_step_event *event);

/* Has runs call `profiler` after each step. NULL turns it off. */
ORUN_API void orun_set_profiler(orun_session *session, orun_profiler *profiler, void *context);

#endif
