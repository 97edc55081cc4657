/* Joins neighbouring steps into pipelines, where what passes between them would not stay in cache. */
#include "kernels/pipeline.h"

#include "kernels/clamp_size.h"
#include "kernels/rolling.h"
#include "lower/draft.h"

#include <string.h>

/* In bytes, for a second-level cache of half a megabyte or more. */
enum { WORTH_JOINING = 192 << 10, USUAL_BANDS = 192 << 10, MOST_IN_CACHE = 512 << 10 };

/* The same for a frugal target, which joins steps to save memory. */
enum { FRUGAL_WORTH_JOINING = 4 << 10, FRUGAL_BANDS = 2 << 10, FRUGAL_PRODUCT_ROWS = 12 };

/* A step as a stage, with what only planning needs. */
struct candidate {
    const struct step *step;
    struct stage stage;
    int64_t images;   /* 0 unless it has a window: its rows may then be cut into any number of images */
    int64_t multiple; /* of rows, in which it is fastest */
    int64_t weight_bytes;
    int64_t product_rows;  /* that each of its rows gives to a matrix product; 0 if it has none */
    int64_t advance, span; /* the rows that it makes for one unit; the most that it holds for one band */
};

static void describe_rows(struct candidate *c, const struct loop_axis *rows, int operands) {
    c->stage.axis = (struct window_axis){rows->size, rows->size, 1, 1, 1, 0, 0};
    for (int i = 0; i < operands; i++)
        c->stage.pitches[i] = rows->strides[i] * (int64_t)sizeof(float);
}

static bool describe_matmul(struct candidate *c, const struct matmul_parameters *p) {
    c->stage.kind = STAGE_MATMUL;
    c->product_rows = 1;
    c->weight_bytes = p->depth * p->columns * (int64_t)sizeof(float);
    describe_rows(c, &p->loop.axes[0], p->loop.operands);
    return p->loop.rank == 1;
}

static bool describe_chain(struct candidate *c, const struct map_parameters *p) {
    c->stage.kind = STAGE_CHAIN;
    describe_rows(c, &p->loop.axes[p->loop.axes[0].size == 1], p->loop.operands);
    c->multiple = p->loop.axes[0].size == 1 ? MAP_TILE : 1;
    for (int i = 0; i < p->loop.operands; i++)
        if (p->operands[i].stored != ORUN_FLOAT32)
            return false;
    return p->loop.rank == 2 && p->outputs == 1;
}

static bool describe_window(struct candidate *c, const struct window_axis axes[WINDOW_AXES], int64_t y_pixel,
                            int64_t x_pixel, int64_t image_units) {
    const struct window_axis *height = &axes[HEIGHT];
    int64_t reach = (height->kernel - 1) * height->dilation;
    c->stage.axis = *height;
    c->stage.pitches[0] = axes[WIDTH].output * y_pixel * (int64_t)sizeof(float);
    c->stage.pitches[1] = axes[WIDTH].input * x_pixel * (int64_t)sizeof(float);
    c->images = c->step->units / image_units;
    return window_is_flat(axes) && height->before <= reach &&
           window_start(height, height->output - 1) < height->input;
}

static bool describe_convolution(struct candidate *c, const struct convolution_parameters *p) {
    enum { RESIDUAL = 3 };
    c->stage.kind = STAGE_CONVOLUTION;
    c->product_rows = p->bands.axes[WIDTH].output;
    c->stage.pitches[RESIDUAL] = p->bands.axes[WIDTH].output * p->residual_pixel * (int64_t)sizeof(float);
    c->weight_bytes = p->groups * p->group_weights * (int64_t)sizeof(float);
    return describe_window(c, p->bands.axes, p->y_pixel, p->bands.x_pixel,
                           divide_up(p->bands.axes[HEIGHT].output, p->bands.rows) * p->groups * p->panels) &&
           (p->bands.x_channel == 1 || c->images == p->bands.axes[DEPTH].output);
}

static bool describe_depthwise(const struct isa *isa, struct candidate *c,
                               const struct window_parameters *p) {
    int64_t rows = p->form < 0 ? 1 : isa->rolling->forms[p->form].rows;
    c->stage.kind = p->form < 0 ? STAGE_WINDOW : STAGE_ROLLING;
    c->multiple = rows > 1 ? rows * p->axes[HEIGHT].dilation : 1;
    return describe_window(c, p->axes, p->y_pixel, p->x_pixel, window_tile_count(&p->axes[HEIGHT], rows));
}

/* Returns false if the step cannot be a stage. */
static bool describe(const struct isa *isa, struct candidate *c, const struct step *step) {
    const struct kernel *kernel = step->kernel;
    *c = (struct candidate){step, .multiple = 1};
    if (kernel == &matmul)
        return describe_matmul(c, step->parameters);
    if (kernel == &map_chain)
        return describe_chain(c, step->parameters);
    if (kernel == &convolution)
        return describe_convolution(c, step->parameters);
    return (kernel == &depthwise || kernel == &pool || kernel == &rolling_depthwise ||
            kernel == &rolling_pool) &&
           describe_depthwise(isa, c, step->parameters);
}

/* Whether a step's output is large, and is for the next step alone. */
static bool passes_on(const struct draft *draft, int at) {
    const struct step *step = &draft->steps.items[at];
    const struct buffer *buffer = step->buffer_count && step->places[0].buffer >= 0
                                      ? &draft->buffers.items[step->places[0].buffer]
                                      : NULL;
    return buffer && buffer->storage == STORAGE_ARENA &&
           buffer->bytes >= (draft->isa->frugal ? FRUGAL_WORTH_JOINING : WORTH_JOINING) &&
           buffer->first_step == at && buffer->last_step == at + 1;
}

/* Whether the rows of a buffer tile all of it. */
static bool covers(const struct draft *draft, const struct candidate *c, int place) {
    int64_t rows = max_i64(c->images, 1) * (place == 1 ? c->stage.axis.input : c->stage.axis.output);
    return !c->step->places[place].offset &&
           rows * c->stage.pitches[place] ==
               (int64_t)draft->buffers.items[c->step->places[place].buffer].bytes;
}

/* Where a stage reads the one before; 0 unless it does so once, and row by row. */
static int find_link(const struct draft *draft, const struct candidate *c) {
    int link = 0, count = 0;
    for (int i = 0; i < c->step->buffer_count; i++) {
        if (c->step->places[i].buffer == c[-1].step->places[0].buffer) {
            link = i;
            count++;
        }
    }
    return count == 1 && (link == 1 || !c->images) && covers(draft, c - 1, 0) && covers(draft, c, link) ? link
                                                                                                        : 0;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* Lengthens the unit of `count` stages until `amount`, which is in proportion to it, is a multiple. */
static int64_t stretch(struct candidate *stages, int64_t count, int64_t amount, int64_t multiple) {
    int64_t factor = multiple / common_divisor(multiple, amount % multiple);
    for (int64_t i = 0; i < count; i++)
        stages[i].advance *= factor;
    return amount * factor;
}

/* Finds the shortest unit in which each stage advances by whole rows, and by its multiple. */
static bool choose_unit(const struct draft *draft, struct candidate *stages, int count) {
    stages[count - 1].advance = 1;
    for (int i = count - 1;; i--) {
        struct candidate *c = &stages[i];
        stretch(c, count - i, c->advance, c->multiple);
        if (!i || c->advance > MOST_IN_CACHE)
            return !i;
        int64_t bytes = c->advance * c->stage.axis.stride * c->stage.pitches[find_link(draft, c)];
        if (bytes > MOST_IN_CACHE)
            return false;
        c[-1].advance = stretch(c, count - i, bytes, c[-1].stage.pitches[0]) / c[-1].stage.pitches[0];
    }
}

/* The bytes of all the rows that are held for a band of this many units. */
static int64_t hold_band(const struct draft *draft, struct candidate *stages, int count, int64_t units) {
    int64_t total = 0;
    stages[count - 1].span = units * stages[count - 1].advance;
    for (struct candidate *c = &stages[count - 1]; c > stages; c--) {
        const struct window_axis *axis = &c->stage.axis;
        int64_t rows =
            min_i64(axis->input, (c->span - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1);
        int64_t pitch = c->stage.pitches[find_link(draft, c)], made = c[-1].stage.pitches[0];
        c[-1].span = divide_up(rows * pitch, made) + (pitch % made != 0);
        total += c[-1].span * made;
    }
    return total;
}

static int64_t count_images(const struct candidate *stages, int count) {
    int64_t images = 0;
    for (int i = 0; i < count; i++)
        images = max_i64(images, stages[i].images);
    return max_i64(images, 1);
}

/* Whether the last stage has fewer bytes held than if it stayed apart, and read its input whole. */
static bool saves_memory(const struct draft *draft, struct candidate *stages, int count) {
    int64_t joined = hold_band(draft, stages, count, 1);
    choose_unit(draft, stages, count - 1);
    return joined < hold_band(draft, stages, count - 1, 1) +
                        (int64_t)draft->buffers.items[stages[count - 2].step->places[0].buffer].bytes;
}

/* Whether the stages make a pipeline that fits in cache, with enough units for threads to share. */
static bool fit(const struct draft *draft, struct candidate *stages, int count) {
    enum { FEWEST_UNITS = 6 };
    int64_t images = count_images(stages, count), weight_bytes = 0, buffers = 2 - 2 * count;
    for (const struct candidate *c = stages; c < stages + count; c++) {
        if (c->images ? c->images != images : c->stage.axis.output % images)
            return false;
        weight_bytes += c->weight_bytes;
        for (int i = 0; i < c->step->buffer_count; i++)
            buffers += c->step->places[i].buffer >= 0;
    }
    const struct candidate *last = &stages[count - 1];
    if (buffers > STEP_BUFFERS || !find_link(draft, last) || !choose_unit(draft, stages, count))
        return false;
    if (draft->isa->frugal)
        return saves_memory(draft, stages, count);
    return hold_band(draft, stages, count, 1) + weight_bytes <= MOST_IN_CACHE &&
           last->stage.axis.output * max_i64(last->images, 1) >= FEWEST_UNITS * last->advance;
}

static int64_t reserve(struct step *step, size_t bytes) {
    size_t offset = align_up(step->scratch_bytes, MEMORY_ALIGNMENT);
    step->scratch_bytes = clamp_size((uint64_t)offset + bytes);
    return (int64_t)offset;
}

static void add_stage(struct step *step, struct stage *stage, const struct candidate *c, int link,
                      bool last) {
    *stage = c->stage;
    stage->parameters = (int32_t)step->parameter_bytes;
    memcpy((char *)step->parameters + stage->parameters, c->step->parameters, c->step->parameter_bytes);
    step->parameter_bytes += c->step->parameter_bytes;
    stage->parameter_bytes = (int32_t)c->step->parameter_bytes;
    stage->scratch = reserve(step, c->step->scratch_bytes);
    stage->rows = reserve(step, last ? 0 : (size_t)(c->span * stage->pitches[0]));
    for (int i = 0; i < STAGE_BUFFERS; i++) {
        if (i >= c->step->buffer_count || c->step->places[i].buffer < 0) {
            stage->buffers[i] = STAGE_NONE;
        } else if (i ? i == link : !last) {
            stage->buffers[i] = i ? STAGE_EARLIER_ROWS : STAGE_OWN_ROWS;
        } else {
            stage->buffers[i] = (int8_t)step->buffer_count;
            step->places[step->buffer_count++] = c->step->places[i];
        }
    }
    step->flops += c->step->flops;
    step->bytes += c->step->bytes;
}

static struct step join(struct draft *draft, struct candidate *stages, int count) {
    size_t size = sizeof(struct pipeline_parameters);
    for (int i = 0; i < count; i++)
        size += stages[i].step->parameter_bytes;
    struct pipeline_parameters *p = pool_allocate(draft->pool, 1, size);
    struct step step = {&pipeline,
                        p,
                        offsetof(struct pipeline_parameters, stages) + (size_t)count * sizeof *p->stages,
                        .places = POOL_NEW(draft->pool, struct buffer_place, STEP_BUFFERS),
                        .scratch_bytes = sizeof(struct pipeline_state),
                        .node = stages[count - 1].step->node};
    draft->exhausted |= !p || !step.places;
    if (draft->exhausted)
        return step;
    choose_unit(draft, stages, count);
    int64_t images = count_images(stages, count);
    p->stage_count = count;
    p->unit_rows = stages[count - 1].advance;
    p->band_units = max_i64(1, (draft->isa->frugal ? FRUGAL_BANDS : USUAL_BANDS) /
                                   max_i64(1, hold_band(draft, stages, count, 1)));
    for (int i = 0; draft->isa->frugal && i < count; i++)
        if (stages[i].product_rows) /* fewer would leave its tiles part empty */
            p->band_units = max_i64(
                p->band_units, divide_up(FRUGAL_PRODUCT_ROWS, stages[i].advance * stages[i].product_rows));
    hold_band(draft, stages, count, p->band_units);
    for (int i = 0; i < count; i++) {
        struct stage *stage = &p->stages[i];
        add_stage(&step, stage, &stages[i], i ? find_link(draft, &stages[i]) : 0, i == count - 1);
        if (!stages[i].images)
            stage->axis.input = stage->axis.output /= images;
        if (i)
            step.bytes -= 2 * (double)draft->buffers.items[stages[i - 1].step->places[0].buffer].bytes;
    }
    step.units = images * divide_up(p->stages[count - 1].axis.output, p->unit_rows);
    return step;
}

void draft_build_pipelines(struct draft *draft) {
    size_t kept = 0;
    for (int at = 0, count; at < (int)draft->steps.count; at += count) {
        struct candidate stages[PIPELINE_STAGES];
        const struct step *steps = draft->steps.items + at;
        count = 1;
        if (passes_on(draft, at) && describe(draft->isa, stages, steps))
            while (count < PIPELINE_STAGES && passes_on(draft, at + count - 1) &&
                   describe(draft->isa, &stages[count], &steps[count]) && fit(draft, stages, count + 1))
                count++;
        draft->steps.items[kept++] = count > 1 ? join(draft, stages, count) : *steps;
    }
    draft->steps.count = kept;
}
