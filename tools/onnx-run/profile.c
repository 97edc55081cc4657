/* Gathers the library's step events, and prints them as tables or as JSON. */
#include "profile.h"

#include <stdlib.h>
#include <string.h>

/* Steps are told apart by their place in a run, and a first run counts the places. Each keeps its shortest
 * time, as one interruption would outweigh thousands of runs of a small step. */
struct recorder {
    struct cost *steps;
    size_t count, next;
};

static void record(void *context, const orun_step_event *event) {
    struct recorder *recorder = context;
    size_t place = recorder->next++;
    if (place >= recorder->count)
        return;
    struct cost *step = &recorder->steps[place];
    double nanoseconds = (double)(event->end_ns - event->start_ns);
    if (step->calls && step->nanoseconds < nanoseconds)
        return;
    *step = (struct cost){event->node ? event->node : "",
                          event->op ? event->op : "",
                          event->kernel ? event->kernel : "",
                          1,
                          nanoseconds,
                          event->flops,
                          event->bytes};
}

static int by_kernel(const void *left, const void *right) {
    return strcmp(((const struct cost *)left)->kernel, ((const struct cost *)right)->kernel);
}

static int dearest_first(const void *left, const void *right) {
    double a = ((const struct cost *)left)->nanoseconds, b = ((const struct cost *)right)->nanoseconds;
    return (a < b) - (a > b);
}

static void total_by_kernel(struct task *task, struct profile *profile) {
    struct cost *kernels = profile->kernels = allocate(task, profile->step_count, sizeof *kernels);
    memcpy(kernels, profile->steps, profile->step_count * sizeof *kernels);
    qsort(kernels, profile->step_count, sizeof *kernels, by_kernel);
    for (size_t i = 0; i < profile->step_count; i++) {
        struct cost step = kernels[i];
        if (!profile->kernel_count || by_kernel(&step, &kernels[profile->kernel_count - 1]) != 0)
            kernels[profile->kernel_count++] = (struct cost){.kernel = step.kernel};
        struct cost *total = &kernels[profile->kernel_count - 1];
        total->calls++;
        total->nanoseconds += step.nanoseconds;
        total->flops += step.flops;
        total->bytes += step.bytes;
        profile->nanoseconds += step.nanoseconds;
    }
    qsort(kernels, profile->kernel_count, sizeof *kernels, dearest_first);
}

orun_status measure_profile(struct task *task, orun_session *session, size_t runs, struct profile *profile) {
    struct recorder recorder = {0};
    orun_set_profiler(session, record, &recorder);
    orun_status status = orun_run(session, &task->error);
    recorder.count = recorder.next;
    recorder.steps = allocate(task, recorder.count, sizeof *recorder.steps);
    for (size_t run = 0; run < runs && status == ORUN_OK; run++) {
        recorder.next = 0;
        status = orun_run(session, &task->error);
    }
    orun_set_profiler(session, NULL, NULL);
    TRY(status);
    *profile = (struct profile){.steps = recorder.steps};
    while (profile->step_count < recorder.count && recorder.steps[profile->step_count].calls > 0)
        profile->step_count++; /* random control flow can make later runs shorter than the first */
    total_by_kernel(task, profile);
    return ORUN_OK;
}

static double ratio(double part, double whole) {
    return part > 0 && whole > 0 ? part / whole : 0;
}

static void print_cost(const struct cost *cost, double total) {
    printf("%10.2f %5.1f%% %8.1f %7.1f  ", cost->nanoseconds / 1e3, 100 * ratio(cost->nanoseconds, total),
           ratio(cost->flops, cost->nanoseconds), ratio(cost->bytes, cost->nanoseconds));
}

void print_profile(struct task *task, const struct profile *profile) {
    static const char heading[] = "        us  share  GFLOP/s    GB/s";
    printf("\n%s  %-28s %-20s node\n", heading, "kernel", "operator");
    for (const struct cost *step = profile->steps; step < profile->steps + profile->step_count; step++) {
        print_cost(step, profile->nanoseconds);
        printf("%-28s %-20s %s\n", step->kernel, escape(task, step->op), escape(task, step->node));
    }
    printf("\n%s  %-28s steps\n", heading, "kernel");
    for (size_t i = 0; i < profile->kernel_count; i++) {
        print_cost(&profile->kernels[i], profile->nanoseconds);
        printf("%-28s %.0f\n", profile->kernels[i].kernel, profile->kernels[i].calls);
    }
}

static json_t *costs_json(struct task *task, const struct cost *costs, size_t count, double total) {
    json_t *list = json_array();
    for (const struct cost *cost = costs; cost < costs + count; cost++) {
        json_t *object = cost->node ? json_pack("{so so}", "node", json_name(task, cost->node), "op",
                                                json_name(task, cost->op))
                                    : json_pack("{sI}", "steps", (json_int_t)cost->calls);
        json_object_update_new(object,
                               json_pack("{ss sf sf sf sf}", "kernel", cost->kernel, "us",
                                         cost->nanoseconds / 1e3, "share", ratio(cost->nanoseconds, total),
                                         "gflop_per_s", ratio(cost->flops, cost->nanoseconds), "gb_per_s",
                                         ratio(cost->bytes, cost->nanoseconds)));
        json_array_append_new(list, object);
    }
    return list;
}

void add_profile_json(struct task *task, const struct profile *profile, json_t *object) {
    double total = profile->nanoseconds;
    json_object_set_new(object, "steps", costs_json(task, profile->steps, profile->step_count, total));
    json_object_set_new(object, "kernels", costs_json(task, profile->kernels, profile->kernel_count, total));
}
