/* Stages the operands of elementwise work, a tile at a time. */
#include "kernels/map.h"

#include "kernels/convert.h"
#include "kernels/copy.h"

struct tile {
    int64_t rows, columns;
};

/* Moves a tile between an operand and its dense row in the scratch, in either direction. */
static void stage(const struct task *task, int index, char *place, struct tile tile, bool inwards) {
    const struct map_parameters *p = task->parameters;
    const struct map_operand *operand = &p->operands[index];
    int64_t row = p->loop.axes[p->loop.rank - 2].strides[index];
    int64_t column = p->loop.axes[p->loop.rank - 1].strides[index];
    bool dense = column == 1 && (tile.rows == 1 || row == tile.columns);
    bool converted = operand->stored != operand->computed;
    char *computed = (char *)task->scratch + operand->staging;
    char *stored = !converted ? computed : dense ? place : (char *)task->scratch + p->spare;
    if (inwards) {
        struct plane plane = {tile.rows, tile.columns, tile.columns, 1, row, column};
        if (stored != place)
            copy_plane(task->isa, stored, place, &plane, operand->stored_size);
        if (converted)
            convert_with(task->isa, 0, operand->computed, computed, operand->stored, stored,
                         tile.rows * tile.columns);
    } else {
        struct plane plane = {tile.rows, tile.columns, row, column, tile.columns, 1};
        if (converted)
            convert_with(task->isa, 0, operand->stored, stored, operand->computed, computed,
                         tile.rows * tile.columns);
        if (stored != place)
            copy_plane(task->isa, place, stored, &plane, operand->stored_size);
    }
}

static struct tile single_tile(struct tile tile, const struct map_operand *operand) {
    return (struct tile){
        1, min_i64(tile.rows * tile.columns, SINGLE_BYTES >> __builtin_ctz(operand->computed_size))};
}

enum fault map_run(const struct task *task, map_row *row) {
    const struct map_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    char *places[LOOP_OPERANDS] = {0};
    void *rows[LOOP_OPERANDS] = {0};
    struct tile previous = {0, 0};
    struct cursor cursor;
    cursor_seek(&cursor, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&cursor, loop)) {
        struct tile tile = {cursor_extent(&cursor, loop, loop->rank - 2),
                            cursor_extent(&cursor, loop, loop->rank - 1)};
        bool covered = tile.rows <= previous.rows && tile.columns == previous.columns;
        for (int i = 0; i < loop->operands; i++) {
            const struct map_operand *operand = &p->operands[i];
            char *place = (char *)task->buffers[i] + cursor.offsets[i] * operand->stored_size;
            rows[i] = operand->staging < 0 ? place : (char *)task->scratch + operand->staging;
            /* A broadcast input is often the same as in the previous tile. */
            if (operand->staging >= 0 && i >= p->outputs && !(covered && place == places[i]))
                stage(task, i, place, p->singles >> i & 1 ? single_tile(tile, operand) : tile, true);
            places[i] = place;
        }
        enum fault fault = row(rows, tile.rows * tile.columns, task);
        if (fault)
            return fault;
        for (int i = 0; i < p->outputs; i++)
            if (p->operands[i].staging >= 0)
                stage(task, i, places[i], tile, false);
        previous = tile;
    }
    return FAULT_NONE;
}

static enum fault convert_row(void *const *rows, int64_t count, const struct task *task) {
    const struct map_parameters *p = task->parameters;
    convert_with(task->isa, (unsigned)p->constants[0], p->operands[0].computed, rows[0],
                 p->operands[1].computed, rows[1], count);
    return FAULT_NONE;
}

KERNEL(map_convert) {
    return map_run(task, convert_row);
}
