/* Determinants, by Gaussian elimination with partial pivoting. A large matrix loses a band of columns at a
 * time, so that most of the work is a matrix product. */
#include "kernels/unpacked.h"

#include <math.h>

enum { BAND = 8, SMALL = 2 * BAND };

/* It is kept as a fraction and an exponent, so that only the answer itself can overflow. */
struct product_of_pivots {
    double fraction;
    long exponent;
};

static void multiply_by(struct product_of_pivots *product, double pivot) {
    int own, carried;
    product->fraction = frexp(product->fraction * frexp(pivot, &own), &carried);
    product->exponent += (long)own + carried;
}

/* Brings the largest element of a column to the diagonal, or a NaN. Returns the sign that this gives. */
static double raise_pivot(double *corner, int64_t size, int64_t stride, int64_t column) {
    double *top = corner + column * stride, *best = top;
    for (int64_t index = column + 1; index < size; index++) {
        double *row = corner + index * stride;
        if (fabs(row[column]) > fabs(best[column]) || isnan(row[column]))
            best = row;
    }
    for (int64_t i = 0; best != top && i < size; i++) {
        double held = top[i];
        top[i] = best[i];
        best[i] = held;
    }
    return best == top ? 1 : -1;
}

/* Eliminates within the first columns, and leaves there what each row must gain of each row above it. */
static void eliminate_band(struct product_of_pivots *product, double *corner, int64_t size, int64_t stride,
                           int64_t band) {
    for (int64_t column = 0; column < band; column++) {
        double sign = raise_pivot(corner, size, stride, column);
        const double *top = corner + column * stride, pivot = top[column];
        multiply_by(product, sign * pivot);
        for (int64_t row = column + 1; pivot != 0 && row < size; row++) {
            double *restrict below = corner + row * stride, gain = below[column] = -below[column] / pivot;
            for (int64_t i = column + 1; i < band; i++)
                below[i] += gain * top[i];
        }
    }
}

/* Adds those gains to the other columns. The band's own rows go one by one, as each needs those above it.
 * The product may read past the ends of those, into the rows that follow. */
static void update_rest(const struct isa *isa, double *corner, int64_t size, int64_t stride) {
    const int64_t panel = isa->gemm->panel / 2;
    for (int64_t row = 1; row < BAND; row++) {
        for (int64_t above = 0; above < row; above++) {
            double *restrict below = corner + row * stride, gain = below[above];
            for (int64_t i = BAND; i < size; i++)
                below[i] += gain * corner[above * stride + i];
        }
    }
    double *rest = corner + BAND * stride;
    for (int64_t column = BAND; column < size; column += panel)
        isa->unpacked->multiply[FACTOR_FLOAT64](
            &(struct wide_product){rest + column, rest, corner + column, stride, stride, stride, size - BAND,
                                   min_i64(panel, size - column), BAND, true});
}

static double eliminate(const struct isa *isa, double *corner, int64_t stride) {
    struct product_of_pivots product = {1, 0};
    int64_t size = stride;
    for (; size > SMALL; size -= BAND, corner += BAND * (stride + 1)) {
        eliminate_band(&product, corner, size, stride, BAND);
        update_rest(isa, corner, size, stride);
    }
    eliminate_band(&product, corner, size, stride, size);
    return scalbln(product.fraction, product.exponent);
}

/* A unit is a matrix, and the parameter is its side. Buffers: the results, the matrices, which it destroys.
 */
KERNEL(determinant) {
    int64_t size = *(const int64_t *)task->parameters;
    double *y = task->buffers[0], *matrices = task->buffers[1];
    for (int64_t unit = task->begin; unit < task->end; unit++)
        y[unit] = eliminate(task->isa, matrices + unit * size * size, size);
    return FAULT_NONE;
}
