/* Runs the stages of a pipeline over each band. Rows that two bands share are kept, not computed again. */
#include "kernels/pipeline.h"

#include "kernels/rolling.h"

#include <string.h>

union stage_parameters {
    struct matmul_parameters matmul;
    struct chain_parameters chain;
    struct convolution_parameters convolution;
    struct window_parameters window;
};

/* The rows of the input that some rows of the output read. */
static struct range rows_read(const struct window_axis *axis, struct range rows) {
    int64_t end = window_start(axis, rows.end - 1) + (axis->kernel - 1) * axis->dilation + 1;
    return (struct range){max_i64(0, window_start(axis, rows.first)), min_i64(axis->input, end)};
}

static int64_t earlier_pitch(const struct stage *stage) {
    int at = 1;
    while (stage->buffers[at] != STAGE_EARLIER_ROWS)
        at++;
    return stage->pitches[at];
}

/* Makes the parameters those of an image with this height, and gives the task its units. */
static const struct kernel *crop(const struct stage *stage, union stage_parameters *p,
                                 const struct window_axis *height, struct task *task) {
    if (IS_REACHED(stage_kind, stage->kind, STAGE_MATMUL)) {
        p->matmul.loop.axes[0].size = height->output;
        task->end = loop_turns(&p->matmul.loop) * p->matmul.panels;
        return &matmul;
    }
    if (IS_REACHED(stage_kind, stage->kind, STAGE_CHAIN)) {
        p->chain.map.loop.axes[p->chain.map.loop.axes[0].size == 1].size = height->output;
        task->end = loop_turns(&p->chain.map.loop);
        return &map_chain;
    }
    if (IS_REACHED(stage_kind, stage->kind, STAGE_CONVOLUTION)) {
        p->convolution.bands.axes[HEIGHT] = *height;
        task->end = divide_up(height->output, p->convolution.bands.rows) * p->convolution.groups *
                    p->convolution.panels;
        return &convolution;
    }
    if (IS_REACHED(stage_kind, stage->kind, STAGE_WINDOW)) {
        p->window.axes[HEIGHT] = *height;
        task->end = height->output;
        return &depthwise;
    }
    p->window.axes[HEIGHT] = *height;
    p->window.cold &= stage->buffers[0] != STAGE_OWN_ROWS || stage->buffers[1] != STAGE_EARLIER_ROWS;
    task->end = window_tile_count(height, task->isa->rolling->forms[p->window.form].rows);
    return IF_REACHED(stage_kind, STAGE_ROLLING, &rolling_depthwise);
}

static void run_stage(const struct task *task, int64_t index, struct range rows, bool resumed) {
    const struct stage *stage = ((const struct pipeline_parameters *)task->parameters)->stages + index;
    const struct pipeline_state *state = task->scratch;
    struct range read = rows_read(&stage->axis, rows);
    char *scratch = task->scratch;
    void *buffers[STAGE_BUFFERS] = {0};
    for (int i = 0; i < STAGE_BUFFERS; i++) {
        int64_t offset = (i == 1 ? read.first : rows.first) * stage->pitches[i];
        int64_t image = (i == 1 ? stage->axis.input : stage->axis.output) * stage->pitches[i];
        if (stage->buffers[i] == STAGE_OWN_ROWS)
            buffers[i] = scratch + stage->rows + (offset - state->held[index].first * stage->pitches[0]);
        else if (stage->buffers[i] == STAGE_EARLIER_ROWS)
            buffers[i] =
                scratch + stage[-1].rows + (offset - state->held[index - 1].first * stage[-1].pitches[0]);
        else if (stage->buffers[i] != STAGE_NONE)
            buffers[i] = (char *)task->buffers[stage->buffers[i]] + state->image * image + offset;
    }
    struct window_axis height = stage->axis;
    height.input = (index ? read.end : height.input) - read.first;
    height.output = rows.end - rows.first;
    height.before = read.first - window_start(&stage->axis, rows.first);
    height.after += stage->axis.input - read.first - height.input;
    union stage_parameters parameters;
    memcpy(&parameters, (const char *)task->parameters + stage->parameters, (size_t)stage->parameter_bytes);
    struct task band = {&parameters, buffers, .scratch = scratch + stage->scratch, task->isa, resumed};
    crop(stage, &parameters, &height, &band)->run(&band);
}

/* Has a stage make these rows, with the earlier stages making what it reads. */
static void produce(const struct task *task, int64_t index, struct range rows, bool resumed) {
    const struct pipeline_parameters *p = task->parameters;
    const struct stage *stage = &p->stages[index];
    struct range *held = &((struct pipeline_state *)task->scratch)->held[index], fresh = rows;
    if (index < p->stage_count - 1) {
        if (held->first <= rows.first && rows.first < held->end && held->end <= rows.end) {
            char *start = (char *)task->scratch + stage->rows;
            memmove(start, start + (rows.first - held->first) * stage->pitches[0],
                    (size_t)((held->end - rows.first) * stage->pitches[0]));
            fresh.first = held->end;
        }
        *held = rows;
    }
    if (fresh.first == fresh.end)
        return;
    if (index) {
        struct range read = rows_read(&stage->axis, fresh);
        int64_t pitch = earlier_pitch(stage), made = stage[-1].pitches[0];
        produce(task, index - 1, (struct range){read.first * pitch / made, divide_up(read.end * pitch, made)},
                resumed);
    }
    run_stage(task, index, fresh, resumed);
}

KERNEL(pipeline) {
    const struct pipeline_parameters *p = task->parameters;
    struct pipeline_state *state = task->scratch;
    int64_t rows = p->stages[p->stage_count - 1].axis.output, image_units = divide_up(rows, p->unit_rows);
    for (int64_t unit = task->begin, count; unit < task->end; unit += count) {
        bool resumed = task->resumed || unit > task->begin;
        int64_t image = unit / image_units, first = unit % image_units;
        count = min_i64(p->band_units, min_i64(task->end - unit, image_units - first));
        if (!resumed || state->image != image)
            *state = (struct pipeline_state){.image = image};
        produce(task, p->stage_count - 1,
                (struct range){first * p->unit_rows, min_i64(rows, (first + count) * p->unit_rows)}, resumed);
    }
    return FAULT_NONE;
}
