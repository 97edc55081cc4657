/* The matrix product with a third fewer multiplications, for CPUs whose adders work beside their multipliers.
 *
 * It rests on an identity of Winograd's:
 *
 *     a1 b1 + a2 b2 = (a1 + b2)(a2 + b1) - a1 a2 - b1 b2
 *
 * The last two terms are summed once for a row of A and once for a column of B. The first third of the depth
 * is crossed with the second in this way, and the last is multiplied plainly, which keeps both kinds of unit
 * busy.
 *
 * Adding a to b loses the smaller unless they are alike in size. So B is *balanced* at load: its rows and
 * columns are scaled to about 1. A row of A is *staged*: it takes over the scales of B's rows, and is then
 * scaled to match. All scales are powers of two, and exact. A row that no scale suits, such as one with an
 * infinity, is multiplied plainly throughout. */
#ifndef KERNELS_CROSSED_H
#define KERNELS_CROSSED_H

#include "kernels/gemm.h"

/* What follows the panels of a balanced B: three arrays, of these sizes in whole vectors. */
struct balance {
    float *depth_scales;  /* [depth] */
    float *column_scales; /* [columns] */
    float *corrections;   /* [columns]: minus the sum of b1 b2 */
};

static inline int64_t balance_floats(const struct isa *isa, int64_t depth, int64_t columns) {
    return whole_vectors(isa, depth) + 2 * whole_vectors(isa, columns);
}

static inline struct balance balance_of(const struct isa *isa, const float *b, int64_t depth,
                                        int64_t columns) {
    int64_t width = whole_vectors(isa, columns);
    float *scales = (float *)b + depth * width, *rest = scales + whole_vectors(isa, depth);
    return (struct balance){scales, rest, rest + width};
}

/* One more than any tile has, as a pair of rows may start at its last. */
enum { MOST_CROSSED_ROWS = 6 };

/* Rows that are a multiple of this leave no tile part empty. */
enum { CROSSED_ROW_MULTIPLE = 10 };

/* The rows of one register tile, staged. */
struct staged_tile {
    float corrections[MOST_CROSSED_ROWS]; /* minus the sum of a1 a2 */
    float scales[MOST_CROSSED_ROWS];      /* that undo the staging */
    float rest[2][MOST_CROSSED_ROWS];     /* the steps past the three thirds */
    uint32_t plain;                       /* a bit for each row that must be multiplied plainly */
    _Alignas(CACHE_LINE) float steps[];   /* [vector of a third, third, row, lane] */
};

/* The scratch of a crossed product. */
struct staging {
    int64_t block; /* which rows are staged; the caller numbers them, and sets this to -1 at first */
    _Alignas(CACHE_LINE) float floats[]; /* one tile's rows, if they have to be gathered; then the tiles */
};

/* Memory that will be staged next. */
struct upcoming {
    uintptr_t address;
    int64_t floats;
};

struct crossed_functions {
    int64_t rows; /* of a tile; 0 where the instruction set has no such product */

    /* Balances panels in place, and fills in the zeros that follow them. Returns false, with the panels
     * unchanged, for weights that are sparse or not finite: a result that should hang on a few steps alone
     * would take on the rounding of all the others. */
    bool (*balance)(float *b, const struct balance *balance, int64_t depth, int64_t columns);

    /* Stages `count` rows of A from `first`. */
    void (*stage)(const struct product *product, const float *depth_scales, int64_t first, int64_t count);

    /* As the plain `multiply`, on the staged rows. The balance is that of this panel. */
    void (*multiply)(const struct product *product, const struct balance *balance, struct upcoming rows);
};

static inline int64_t staged_tile_floats(int64_t rows, int64_t lanes, int64_t depth) {
    return (int64_t)(sizeof(struct staged_tile) / sizeof(float)) +
           divide_up(depth / 3, lanes) * 3 * rows * lanes;
}

static inline int64_t gathered_floats(int64_t depth) {
    return divide_up(MOST_CROSSED_ROWS * depth, MAX_LANES) * MAX_LANES;
}

/* Whether the crossed product is the faster one on this CPU. */
bool crossing_pays(const struct isa *isa);

/* Whether it saves more than staging costs, for a matrix of this size. */
bool crossing_suits(const struct isa *isa, int64_t depth, int64_t columns);

/* The scratch for a product of this many rows. */
size_t staging_bytes(const struct isa *isa, int64_t rows, int64_t depth);

/* gemm_panels for a balanced B. */
void crossed_panels(const struct isa *isa, const struct product *product, int64_t first, int64_t end);

#endif
