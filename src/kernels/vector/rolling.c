/* Rolls a window along a band of rows, for one vector of channels at a time. */
#include "kernels/rolling.h"

#include "kernels/prefetch.h"
#include "kernels/vector/window.h"

enum { MOST_ROWS = 4, WIDEST = 7, MOST_LINES = 8, WHOLE = !PARTS_ARE_FREE };

/* A build with ORUN_OPERATORS may plan no wider window than this, and may leave all to the general kernel. */
#ifndef WIDEST_CHOSEN
#define WIDEST_CHOSEN WIDEST
#endif
#ifndef ROLLS
#define ROLLS true
#endif

/* What stays the same along the band. */
struct lane {
    const float *lines[MOST_LINES];
    const float *later; /* the first row that only the next band reads */
    float *y;
    vec_part part, sources;
    int32_t order[LANES]; /* with repeats, the source of each channel */
    vec initial, weights[WIDEST][WIDEST];
};

/* sums[age][row] belongs to the window that opened `age` strides ago. */
typedef vec open_windows[WIDEST][MOST_ROWS];

ALWAYS_INLINE int line_count(struct rolling_form form) {
    return (form.rows - 1) * form.stride + form.kernel;
}

/* The column is `phase` past the start of the youngest window. */
ALWAYS_INLINE void add_column(open_windows sums, const struct lane *lane, int64_t at, int phase,
                              struct rolling_form form) {
    const int lines = line_count(form);
    UNROLLED_FOR (line, lines) {
        vec x = form.repeats ? vec_permute(vec_load_part(lane->lines[line] + at, lane->sources), lane->order)
                             : vec_load_if(lane->lines[line] + at, WHOLE, lane->part);
        UNROLLED_FOR (row, form.rows) {
            int i = line - row * form.stride;
            UNROLLED_FOR (age, WIDEST) {
                int j = age * form.stride + phase;
                if (i >= 0 && i < form.kernel && j < form.kernel)
                    sums[age][row] = window_combine(form.op, sums[age][row], x, lane->weights[i][j]);
            }
        }
    }
}

/* One pointer goes down the rows, where the compiler would spend a register on each. */
ALWAYS_INLINE void fetch_column(const float *pixel, int64_t row_floats, int rows) {
    UNROLLED_FOR (row, rows) {
        KEEP_IN_REGISTER(pixel);
        PREFETCH_FAR(pixel);
        pixel += row_floats;
    }
}

/* Does the outputs that are a multiple of the dilation past `first`. */
ALWAYS_INLINE void roll_lane(const struct rolling_band *band, const struct lane *lane, int64_t first,
                             struct rolling_form form) {
    const struct window_parameters *p = band->parameters;
    const struct window_axis *width = &p->axes[WIDTH];
    const int ages = (form.kernel + form.stride - 1) / form.stride;
    const int64_t x_step = width->dilation * p->x_pixel, y_step = width->dilation * p->y_pixel;
    const int64_t x_end = width->input * p->x_pixel, y_end = width->output * p->y_pixel;
    const int64_t y_row = p->axes[HEIGHT].dilation * y_end, rows = band->rows.outputs;
    const struct bounds bounds = bounds_of(p->activation);
    const bool fetches = p->cold;
    open_windows sums;
    UNROLLED_FOR (i, ages * form.rows)
        sums[i / form.rows][i % form.rows] = lane->initial;
    int64_t at = window_start(width, first) * p->x_pixel;
    for (int64_t to = first * p->y_pixel - (ages - 1) * y_step; to < y_end; to += y_step) {
        UNROLLED_FOR (phase, form.stride) {
            if (__builtin_expect((uint64_t)at < (uint64_t)x_end, 1))
                add_column(sums, lane, at, phase, form);
            if (fetches)
                fetch_column(lane->later + at, x_end, form.rows * form.stride);
            at += x_step;
        }
        int64_t place = to;
        UNROLLED_FOR (row, form.rows) {
            KEEP_IN_REGISTER(place);
            vec oldest = sums[ages - 1][row];
            if (form.op == WINDOW_WEIGHTED)
                oldest = vec_clamp(oldest, bounds.low, bounds.high);
            if (__builtin_expect(to >= 0 && (row == 0 || row < rows), 1))
                vec_store_if(lane->y + place, oldest, WHOLE, lane->part);
            place += y_row;
            UNROLLED_FOR (i, ages - 1)
                sums[ages - 1 - i][row] = sums[ages - 2 - i][row];
            sums[0][row] = lane->initial;
        }
        if (fetches)
            fetch_column(lane->y + place, y_row, form.rows);
    }
}

/* Returns the first input channel of the vector of outputs that starts at `channel`. */
ALWAYS_INLINE int64_t find_sources(struct lane *lane, const struct window_parameters *p, int64_t channel) {
    int64_t first = channel / p->repeats, left = p->repeats - channel % p->repeats;
    for (int32_t i = 0, source = 0; i < LANES; i++) {
        lane->order[i] = source;
        source += --left == 0;
        left = left ? left : p->repeats;
    }
    lane->sources = vec_first(min_i64(LANES, p->channels / p->repeats - first));
    return first;
}

ALWAYS_INLINE void roll(const struct rolling_band *band, struct rolling_form form) {
    const struct window_parameters *p = band->parameters;
    const int64_t channels = p->channels, x_row = p->axes[WIDTH].input * p->x_pixel;
    const int lines = line_count(form);
    for (int64_t next = 0; form.kernel <= WIDEST_CHOSEN && next < channels; next += LANES) {
        /* Where partial vectors are slow, the last one overlaps the one before. */
        int64_t channel = WHOLE ? min_i64(next, channels - LANES) : next;
        struct lane lane;
        lane.y = band->y + channel;
        lane.part = vec_first(min_i64(LANES, channels - channel));
        lane.initial = window_initial(form.op, band->bias, channel, WHOLE, lane.part);
        int64_t source = form.repeats ? find_sources(&lane, p, channel) : channel;
        UNROLLED_FOR (line, lines) {
            bool inside = line >= band->rows.inside.first && line < band->rows.inside.end;
            int64_t row = band->rows.input + line * p->axes[HEIGHT].dilation;
            lane.lines[line] = inside ? band->x + row * x_row + source : band->padding;
        }
        lane.later = band->x + (band->rows.input + lines) * x_row + source;
        int64_t at = channel;
        UNROLLED_FOR (i, form.kernel) {
            UNROLLED_FOR (j, form.kernel) {
                lane.weights[i][j] = form.op == WINDOW_WEIGHTED
                                         ? vec_load_if(band->weights + at, WHOLE, lane.part)
                                         : lane.initial;
                at += channels;
                KEEP_IN_REGISTER(at);
            }
        }
        for (int64_t first = 0; first < p->axes[WIDTH].dilation; first++)
            roll_lane(band, &lane, first, form);
    }
}

static void fill_padding(float *padding, const struct window_parameters *p) {
    vec neutral = vec_set(p->op == WINDOW_MAX ? -INFINITY : 0);
    for (int64_t pixel = 0, pixels = p->axes[WIDTH].input, step = p->x_pixel; pixel < pixels; pixel++)
        vec_store(padding + pixel * step, neutral);
}

#define NAME(prefix, op, kernel, stride, many, few, repeats) \
    prefix##_##op##_##kernel##_##stride##_##many##_##repeats

/* NOLINTBEGIN(bugprone-branch-clone): a form may have as many rows with narrow vectors as with wide */
#define DEFINE(...)                                                                  \
    static void NAME(roll, __VA_ARGS__)(const struct rolling_band *band) {           \
        roll(band, (struct rolling_form){ROLLING_FIELDS(LANES, __VA_ARGS__), NULL}); \
    }
ROLLING_FORMS(DEFINE)

#define NUMBER(...) NAME(FORM, __VA_ARGS__),
enum { ROLLING_FORMS(NUMBER) };

#define LIST(...)                        \
    {ROLLING_FIELDS(LANES, __VA_ARGS__), \
     IF_REACHED(rolling_form, NAME(FORM, __VA_ARGS__), NAME(roll, __VA_ARGS__))},
static const struct rolling_form forms[] = {ROLLING_FORMS(LIST)};
/* NOLINTEND(bugprone-branch-clone) */

const struct rolling_functions FOR_ISA(rolling) = {
    ROLLS ? forms : NULL, ROLLS ? sizeof forms / sizeof *forms : 0, WHOLE ? LANES : 1, fill_padding};
