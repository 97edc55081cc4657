/* The tiles of a copy. */
#include "lower/copy.h"

#include <stdlib.h>

/* Starting a rectangle costs as much as dozens of elements. So a tiny one takes a longer axis for its rows.
 */
static void lengthen_rows(struct loop *loop, int64_t tile) {
    enum { TINY = 32 /* elements */ };
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    for (int at = loop->rank - 3; at >= 0 && rows->size * columns->size < TINY; at--) {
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
    columns->step = min_i64(columns->size, TILE / size / min_i64(rows->size, SIDE));
    rows->step = min_i64(rows->size, max_i64(TILE / size / columns->step / SIDE, 1) * SIDE);
}

void plan_copy(struct copy_parameters *parameters, const struct view *to, const struct view *from) {
    enum { WIDE = 16 /* elements */, LONGER_FILLS = 8 /* which the C library does faster */ };
    struct loop *loop = &parameters->loop;
    parameters->size = (int64_t)orun_type_size(to->type);
    int64_t tile = COPY_TILE / parameters->size;
    loop_over_tiles(loop, (const struct view *[]){to, from}, 2, tile);
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    if (rows->strides[1] == 1 && llabs(columns->strides[1]) > 1 && min_i64(rows->size, columns->size) >= WIDE)
        square_tiles(rows, columns, parameters->size);
    else if (!columns->strides[1])
        columns->step = min_i64(columns->size, LONGER_FILLS * tile);
    lengthen_rows(loop, tile);
}
