/* `onnx-run bench`: times loading, the first run, and the runs after it. */
#include "commands.h"
#include "profile.h"
#include "runner.h"

#include <stdlib.h>
#include <time.h>

enum { FEWEST_RUNS = 3, MOST_RUNS = 1 << 24, SETTLING_MS = 1, IDLE_MS = 200 };

/* In microseconds. */
struct timing {
    double load, first_run, least, median, p99;
    double settling_cpu, idle_cpu;
    size_t runs;
};

static double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static double now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

/* The CPU time that the other threads use while this one sleeps. */
static double cpu_while_asleep(long milliseconds) {
    double own = read_clock(CLOCK_THREAD_CPUTIME_ID), all = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
    all = read_clock(CLOCK_PROCESS_CPUTIME_ID) - all;
    own = read_clock(CLOCK_THREAD_CPUTIME_ID) - own;
    return all > own ? all - own : 0;
}

static orun_status time_idling(struct task *task, orun_session *session, struct timing *timing) {
    TRY(orun_run(session, &task->error));
    timing->settling_cpu = cpu_while_asleep(SETTLING_MS);
    timing->idle_cpu = cpu_while_asleep(IDLE_MS);
    return ORUN_OK;
}

static int ascending(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static orun_status time_runs(struct task *task, orun_session *session, double seconds,
                             struct timing *timing) {
    double start = now();
    TRY(orun_run(session, &task->error));
    timing->first_run = now() - start;
    while (now() - start < seconds * 1e6 / 10) /* caches and the CPU's clock settle */
        TRY(orun_run(session, &task->error));

    /* Not zeroed, so that only the pages that are written cost memory. */
    float *times = own(task, malloc(MOST_RUNS * sizeof *times), free);
    size_t runs = 0;
    double before = now(), deadline = before + seconds * 1e6;
    while (runs < FEWEST_RUNS || (runs < MOST_RUNS && before < deadline)) {
        TRY(orun_run(session, &task->error));
        double after = now();
        times[runs++] = (float)(after - before);
        before = after;
    }
    qsort(times, runs, sizeof *times, ascending);
    timing->runs = runs;
    timing->least = times[0];
    timing->median = times[runs / 2];
    timing->p99 = times[runs * 99 / 100];
    return ORUN_OK;
}

static const char *duration_text(struct task *task, double microseconds) {
    return microseconds < 1e3   ? format(task, "%.2f us", microseconds)
           : microseconds < 1e6 ? format(task, "%.3f ms", microseconds / 1e3)
                                : format(task, "%.3f s", microseconds / 1e6);
}

static void print_timing(struct task *task, const struct timing *timing, orun_session_info session) {
    printf("median     %s\n", duration_text(task, timing->median));
    printf("fastest    %s\n", duration_text(task, timing->least));
    printf("p99        %s\n", duration_text(task, timing->p99));
    printf("first run  %s\n", duration_text(task, timing->first_run));
    printf("load       %s\n", duration_text(task, timing->load));
    printf("arena      %s\n", amount_text(task, (double)session.arena_bytes, "B"));
    printf("runs       %zu, on %s with %d thread%s\n", timing->runs, session.isa, session.threads,
           plural((size_t)session.threads));
}

static void print_idling(struct task *task, const struct timing *timing) {
    printf("idle CPU   %s in the %d ms after a run, %s in the next %d ms\n",
           duration_text(task, timing->settling_cpu), SETTLING_MS, duration_text(task, timing->idle_cpu),
           IDLE_MS);
}

static void add_idling_json(const struct timing *timing, json_t *result) {
    json_object_set_new(result, "settling_cpu_us", json_real(timing->settling_cpu));
    json_object_set_new(result, "idle_cpu_us", json_real(timing->idle_cpu));
}

static json_t *timing_json(const struct timing *timing, orun_session_info session) {
    return json_pack("{sf sf sf sf sf sI sI ss si}", "median_us", timing->median, "min_us", timing->least,
                     "p99_us", timing->p99, "load_us", timing->load, "first_run_us", timing->first_run,
                     "runs", (json_int_t)timing->runs, "arena_bytes", (json_int_t)session.arena_bytes, "isa",
                     session.isa, "threads", session.threads);
}

orun_status command_bench(struct task *task, const struct options *options) {
    struct runner runner;
    struct timing timing = {0};
    struct profile profile;
    double start = now();
    TRY(runner_open(task, options->operands[0], options, &runner));
    timing.load = now() - start;
    TRY(bind_inputs(task, &runner, true));
    TRY(time_runs(task, runner.session, options->seconds, &timing));
    if (options->idle)
        TRY(time_idling(task, runner.session, &timing));
    if (options->profile) /* in runs of its own, since reading the clock at each step slows them */
        TRY(measure_profile(task, runner.session, timing.runs, &profile));

    if (options->trace)
        TRY(write_trace(task, runner.session, options->trace));

    orun_session_info session = orun_session_describe(runner.session);
    if (options->json) {
        json_t *result = timing_json(&timing, session);
        if (options->idle)
            add_idling_json(&timing, result);
        if (options->profile)
            add_profile_json(task, &profile, result);
        print_json(result);
    } else {
        print_timing(task, &timing, session);
        if (options->idle)
            print_idling(task, &timing);
        if (options->profile)
            print_profile(task, &profile);
    }
    return ORUN_OK;
}
