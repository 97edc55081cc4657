/* Writes the library's step events as a trace. */
#include "buffer.h"
#include "profile.h"

enum { RUNS = 5 };

static void record(void *events, const orun_step_event *event) {
    *(orun_step_event *)buffer_extend(events, sizeof *event) = *event;
}

/* Times are in microseconds. */
static json_t *span_json(json_t *name, const char *category, int64_t start_ns, int64_t end_ns,
                         json_t *details) {
    return json_pack("{so ss ss sf sf si si so}", "name", name, "cat", category, "ph", "X", "ts",
                     (double)start_ns / 1e3, "dur", (double)(end_ns - start_ns) / 1e3, "pid", 1, "tid", 1,
                     "args", details);
}

static void add_run(struct task *task, json_t *spans, const orun_step_event *events, size_t count,
                    int64_t origin) {
    json_array_append_new(spans, span_json(json_string("run"), "run", events[0].start_ns - origin,
                                           events[count - 1].end_ns - origin, json_object()));
    for (const orun_step_event *event = events; event < events + count; event++) {
        json_t *details = json_pack("{so so so sf sf}", "node", json_name(task, event->node), "op",
                                    json_name(task, event->op), "kernel", json_name(task, event->kernel),
                                    "flops", event->flops, "bytes", event->bytes);
        json_array_append_new(spans,
                              span_json(json_name(task, event->op && *event->op ? event->op : event->kernel),
                                        "step", event->start_ns - origin, event->end_ns - origin, details));
    }
}

orun_status write_trace(struct task *task, orun_session *session, const char *path) {
    struct buffer *recorded = new_buffer(task);
    size_t ends[RUNS + 1] = {0};
    orun_status status = ORUN_OK;
    orun_set_profiler(session, record, recorded);
    for (int run = 1; run <= RUNS && status == ORUN_OK; run++) {
        status = orun_run(session, &task->error);
        ends[run] = recorded->size / sizeof(orun_step_event);
    }
    orun_set_profiler(session, NULL, NULL);
    TRY(status);

    struct draft draft;
    TRY(draft_open(task, path, &draft));
    const orun_step_event *events = (const orun_step_event *)recorded->data;
    json_t *spans = json_array(),
           *trace = json_pack("{so ss}", "traceEvents", spans, "displayTimeUnit", "ns");
    for (int run = 0; run < RUNS; run++)
        if (ends[run + 1] > ends[run])
            add_run(task, spans, events + ends[run], ends[run + 1] - ends[run], events->start_ns);
    dump_json(draft.stream, trace);
    return draft_close(task, &draft, ORUN_OK);
}
