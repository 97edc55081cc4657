/* Determinants, by Gaussian elimination with partial pivoting. */
#include "kernels/kernel.h"

#include <math.h>

/* Brings the largest element of the first column to the top, or a NaN. Returns the sign that this gives. */
static double raise_pivot(double *corner, int64_t size, int64_t stride) {
    double *best = corner;
    for (int64_t row = 1; row < size; row++)
        if (fabs(corner[row * stride]) > fabs(*best) || isnan(corner[row * stride]))
            best = corner + row * stride;
    for (int64_t i = 0; best != corner && i < size; i++) {
        double held = corner[i];
        corner[i] = best[i];
        best[i] = held;
    }
    return best == corner ? 1 : -1;
}

static double eliminate(double *matrix, int64_t size) {
    /* The product is kept as a fraction and an exponent, so that only the answer itself can overflow. */
    double fraction = 1;
    long exponent = 0;
    for (int64_t done = 0; done < size; done++) {
        double *corner = matrix + done * (size + 1), sign = raise_pivot(corner, size - done, size);
        int own, carried;
        fraction = frexp(fraction * sign * frexp(*corner, &own), &carried);
        exponent += (long)own + carried;
        for (int64_t row = 1; *corner != 0 && row < size - done; row++) {
            double *restrict below = corner + row * size, ratio = *below / *corner;
            for (int64_t i = 1; i < size - done; i++)
                below[i] -= ratio * corner[i];
        }
    }
    return scalbln(fraction, exponent);
}

/* A unit is a matrix, and the parameter is its side. Buffers: the results, the matrices, which it destroys.
 */
KERNEL(determinant) {
    int64_t size = *(const int64_t *)task->parameters;
    double *y = task->buffers[0], *matrices = task->buffers[1];
    for (int64_t unit = task->begin; unit < task->end; unit++)
        y[unit] = eliminate(matrices + unit * size * size, size);
    return FAULT_NONE;
}
