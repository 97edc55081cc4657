/* Says where the crossed product pays, and drives it over blocks of staged rows. */
#include "kernels/crossed.h"

bool crossing_pays(const struct isa *isa) {
#ifdef __x86_64__
    /* Every Zen core has two vector adders beside its two multipliers. Intel's cores share ports between
     * them. */
    return isa->crossed->rows && __builtin_cpu_is("amd");
#else
    (void)isa;
    return false;
#endif
}

/* In cycles for a row. */
bool crossing_suits(const struct isa *isa, int64_t depth, int64_t columns) {
    double vectors = (double)divide_up(columns, isa->lanes), plain = 0.5 * (double)depth * vectors;
    double staging = 12 + 2.5 * (double)depth / isa->lanes;
    return columns >= isa->gemm->panel && 0.73 * plain + vectors + staging < 0.88 * plain;
}

/* So many rows are staged at a time that they stay in the second-level cache, beside a panel. */
static int64_t rows_at_once(int64_t rows, int64_t depth) {
    enum { STAGED_FLOATS = 112 << 10, FEWEST = 60, MULTIPLE = CROSSED_ROW_MULTIPLE };
    return even_blocks(rows, max_i64(FEWEST, STAGED_FLOATS / depth / MULTIPLE * MULTIPLE), MULTIPLE);
}

size_t staging_bytes(const struct isa *isa, int64_t rows, int64_t depth) {
    int64_t tile_rows = isa->crossed->rows, tiles = divide_up(rows_at_once(rows, depth), tile_rows);
    int64_t floats = gathered_floats(depth) + tiles * staged_tile_floats(tile_rows, isa->lanes, depth);
    return sizeof(struct staging) + (size_t)(floats + MAX_LANES) * sizeof(float);
}

void crossed_panels(const struct isa *isa, const struct product *product, int64_t first, int64_t end) {
    int64_t depth = product->tap_count * product->run, width = isa->gemm->panel;
    int64_t step = rows_at_once(product->most_rows, depth);
    struct balance whole = balance_of(isa, product->b, depth, product->columns);
    for (int64_t row = 0; row < product->rows; row += step) {
        struct product rows = *product;
        rows.rows = min_i64(step, product->rows - row);
        rows.c += row * rows.c_stride;
        rows.residual = rows.residual ? rows.residual + row * rows.residual_stride : NULL;
        /* Whoever starts at a later panel may have done the one before it. */
        if (!first || rows.rows < product->rows || product->staging->block != product->block)
            isa->crossed->stage(product, whole.depth_scales, row, rows.rows);
        product->staging->block = product->block;
        /* Staging waits on memory and the products do not, so each panel fetches a share of the next rows. */
        bool dense = product->tap_count == 1 && product->a_stride <= 2 * depth;
        struct upcoming next = {(uintptr_t)product->a +
                                    (uintptr_t)((row + rows.rows) * rows.a_stride) * sizeof(float),
                                dense ? rows.rows * rows.a_stride / (end - first) : 0};
        for (int64_t column = first * width; column < end * width; column += width) {
            struct product panel = gemm_panel(isa, &rows, column);
            isa->crossed->multiply(
                &panel, &(struct balance){NULL, whole.column_scales + column, whole.corrections + column},
                next);
            activate_rows(isa, panel.activation, panel.c, panel.rows, panel.columns, panel.c_stride);
            next.address += (uintptr_t)next.floats * sizeof(float);
        }
    }
}
