/* Lays out elementwise steps for the map driver. */
#include "lower/elementwise.h"

size_t map_tile(const struct map_parameters *map) {
    const struct loop_axis *rows = &map->loop.axes[map->loop.rank - 2], *columns = rows + 1;
    return align_up((size_t)(rows->step * columns->step), MEMORY_ALIGNMENT);
}

/* Where all operands are bytes, as many as fill a tile of floats. */
static int64_t tile_size(const struct view *const *views, const orun_type *computed, int count) {
    for (int i = 0; i < count; i++)
        if (orun_type_size(views[i]->type) > 1 || orun_type_size(computed[i]) > 1)
            return MAP_TILE;
    return MAP_TILE * sizeof(float);
}

/* If the last two axes make a tile too small to be worth its turn, a longer one becomes the rows. */
static void lengthen_tiny_tiles(struct loop *loop) {
    enum { TINY = 32 };
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1, *longest = rows;
    for (struct loop_axis *axis = loop->axes; axis < rows; axis++)
        longest = axis->size > longest->size ? axis : longest;
    if (rows->size * columns->size >= TINY || longest->size < TINY)
        return;
    struct loop_axis outer = *rows;
    *rows = *longest;
    *longest = outer;
    longest->step = 1;
    rows->step = min_i64(rows->size, MAP_TILE / columns->size);
}

/* An input that changes only from row to row need not be spread out if a tile is one row. */
static void shorten_for_singles(struct loop *loop, int64_t tile) {
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    for (int i = 0; i < loop->operands; i++)
        if (4 * columns->step >= tile && !columns->strides[i] && rows->strides[i])
            rows->step = 1;
}

size_t map_lay_out(struct map_parameters *map, const struct view *const *views, const orun_type *computed,
                   int outputs, int count) {
    int64_t elements = tile_size(views, computed, count);
    loop_over_tiles(&map->loop, views, count, elements);
    const struct loop_axis *rows = &map->loop.axes[map->loop.rank - 2], *columns = rows + 1;
    lengthen_tiny_tiles(&map->loop);
    shorten_for_singles(&map->loop, elements);
    size_t scratch = 0, spare = 0, tile = map_tile(map);
    for (int i = 0; i < count; i++) {
        struct map_operand *operand = &map->operands[i];
        *operand = (struct map_operand){(uint8_t)views[i]->type, (uint8_t)computed[i],
                                        (uint8_t)orun_type_size(views[i]->type),
                                        (uint8_t)orun_type_size(computed[i]), -1};
        bool dense =
            (columns->size == 1 || columns->strides[i] == 1) &&
            (rows->step == 1 || (columns->step == columns->size && rows->strides[i] == columns->size));
        if (dense && operand->stored == operand->computed)
            continue;
        operand->staging = (int32_t)scratch;
        scratch += tile * operand->computed_size;
        if (tile * operand->stored_size > spare)
            spare = tile * operand->stored_size;
    }
    map->outputs = (int16_t)outputs;
    map->spare = (int32_t)scratch;
    return scratch + spare;
}

unsigned map_singles(const struct map_parameters *map) {
    const struct loop_axis *rows = &map->loop.axes[map->loop.rank - 2], *columns = rows + 1;
    unsigned singles = 0;
    for (int i = map->outputs; i < map->loop.operands; i++)
        singles |= (unsigned)(!columns->strides[i] && (rows->step == 1 || !rows->strides[i])) << i;
    return singles;
}

void lower_map(struct lowering *lower, const struct map_request *request) {
    enum { PLAIN_FLOPS = 8 };
    const struct view *output = request->operands[0].view;
    if (!view_count(output))
        return;
    struct map_parameters map = {0};
    struct step_request step = {request->kernel, &map,
                                .flops = (request->flops ? request->flops : PLAIN_FLOPS) *
                                         (double)view_count(output)};
    struct view views[LOOP_OPERANDS];
    orun_type computed[LOOP_OPERANDS];
    int count = 0;
    for (; count < LOOP_OPERANDS && request->operands[count].view; count++) {
        views[count] = view_broadcast(request->operands[count].view, &output->shape);
        computed[count] =
            request->operands[count].computed ? request->operands[count].computed : views[count].type;
        step.buffers[count] = &views[count];
    }
    for (int i = 0; i < MAP_CONSTANTS; i++)
        map.constants[i] = request->constants[i];
    step.scratch_bytes = map_lay_out(&map, step.buffers, computed, 1, count);
    map.singles = request->takes_singles ? (uint8_t)map_singles(&map) : 0;
    step.parameter_bytes = bytes_through_loop(&map, &map.loop);
    step.units = loop_turns(&map.loop);
    lower_step(lower, &step);
}

struct view lower_new_like(struct lowering *lower, orun_type type, const orun_shape *shape,
                           const struct view *const *inputs, int count) {
    struct layout layout = layout_row_major();
    int64_t best = 0;
    for (int i = 0; i < count; i++) {
        if (!inputs[i])
            continue;
        struct view input = view_broadcast(inputs[i], shape);
        int64_t distinct = 1;
        for (int axis = 0; axis < shape->rank; axis++)
            distinct *= input.strides[axis] ? shape->dims[axis] : 1;
        /* On a tie, a computed value wins over a constant: its readers were planned for its layout. */
        int64_t score = 2 * distinct + !lower_constant_data(lower, &input);
        if (score > best) {
            best = score;
            layout = layout_of(&input);
        }
    }
    return lower_new_in(lower, type, shape, layout);
}
