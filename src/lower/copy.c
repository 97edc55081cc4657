/* The tiles of a copy. */
#include "lower/copy.h"

#include <stdlib.h>

enum { WIDE = 16 /* elements */ };

/* Starting a rectangle costs as much as a hundred elements, and taking its rows apart a pass for each. */
static bool is_tiny(const struct loop_axis *rows, const struct loop_axis *columns) {
    enum { FEW_ROWS = 4 };
    return rows->size * columns->size < (rows->size <= FEW_ROWS ? 128 : 32);
}

/* A tiny rectangle takes a longer axis for its rows.
 */
static void lengthen_rows(struct loop *loop, int64_t tile) {
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    for (int at = loop->rank - 3; at >= 0 && is_tiny(rows, columns); at--) {
        struct loop_axis other = loop->axes[at];
        if (other.size <= rows->size)
            continue;
        rows->step = 1;
        loop->axes[at] = *rows;
        *rows = other;
        rows->step = min_i64(rows->size, tile / columns->size);
    }
}

/* A transposition reads and writes runs of whole cache lines. */
static void square_tiles(struct loop_axis *rows, struct loop_axis *columns, int64_t size) {
    enum { SIDE = 128 /* rows */, TILE = 4 * COPY_TILE };
    columns->step = min_i64(columns->size, TILE / size / min_i64(rows->size, SIDE) / WIDE * WIDE);
    rows->step = min_i64(rows->size, max_i64(TILE / size / columns->step / SIDE, 1) * SIDE);
}

/* Dense runs of 8 bytes, such as the two parts of a complex number, transpose best as single elements. */
static void widen_elements(struct copy_parameters *parameters) {
    enum { WIDENED = 8 /* bytes */ };
    struct loop *loop = &parameters->loop;
    const struct loop_axis *run = &loop->axes[loop->rank - 1];
    if (run->size == 1 || run->size * parameters->size != WIDENED || run->strides[0] != 1 ||
        run->strides[1] != 1)
        return;
    struct view to = {.shape.rank = loop->rank - 1}, from = {0};
    for (int at = 0; at < to.shape.rank; at++) {
        const struct loop_axis *axis = &loop->axes[at];
        if (axis->strides[0] % run->size || axis->strides[1] % run->size)
            return;
        to.shape.dims[at] = axis->size;
        to.strides[at] = axis->strides[0] / run->size;
        from.strides[at] = axis->strides[1] / run->size;
    }
    from.shape = to.shape;
    parameters->size = WIDENED;
    loop_over_tiles(loop, (const struct view *[]){&to, &from}, 2, COPY_TILE / WIDENED);
}

void plan_copy(struct copy_parameters *parameters, const struct view *to, const struct view *from) {
    enum { LONGER_FILLS = 8 /* which the C library does faster */ };
    struct loop *loop = &parameters->loop;
    parameters->size = (int64_t)orun_type_size(to->type);
    loop_over_tiles(loop, (const struct view *[]){to, from}, 2, COPY_TILE / parameters->size);
    widen_elements(parameters);
    int64_t tile = COPY_TILE / parameters->size;
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    if (rows->strides[1] == 1 && llabs(columns->strides[1]) > 1 && min_i64(rows->size, columns->size) >= WIDE)
        square_tiles(rows, columns, parameters->size);
    else if (!columns->strides[1])
        columns->step = min_i64(columns->size, LONGER_FILLS * tile);
    lengthen_rows(loop, tile);
}
