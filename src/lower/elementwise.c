/* Lays out elementwise steps for the map driver. */
#include "lower/elementwise.h"

size_t map_tile(const struct map_parameters *map) {
    const struct loop_axis *rows = &map->loop.axes[map->loop.rank - 2], *columns = rows + 1;
    return align_up((size_t)(rows->step * columns->step), MEMORY_ALIGNMENT);
}

size_t map_lay_out(struct map_parameters *map, const struct view *const *views, const orun_type *computed,
                   int outputs, int count) {
    loop_over_tiles(&map->loop, views, count, MAP_TILE);
    const struct loop_axis *rows = &map->loop.axes[map->loop.rank - 2], *columns = rows + 1;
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
    map->outputs = outputs;
    map->spare = (int32_t)scratch;
    return scratch + spare;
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
