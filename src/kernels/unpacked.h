/* Matrix products whose right factor is read where it lies. They serve the types that have no packed form,
 * and a float32 factor that changes with each run and is used too little for packing all of it to pay. */
#ifndef KERNELS_UNPACKED_H
#define KERNELS_UNPACKED_H

#include "kernels/gemm.h"

/* Integers have 64 bits, and wrap. */
enum factor_type { FACTOR_FLOAT32, FACTOR_FLOAT64, FACTOR_INTEGER, FACTOR_TYPES };

enum unpacked_method {
    BY_DOTS,  /* each row of A on its own, with the columns of B, which are dense */
    BY_ROWS,  /* each row of A on its own weighs the rows of B, which are dense */
    BY_PANELS /* a chunk of a panel of B is copied to the scratch, for a block of rows */
};

enum { UNPACKED_CHUNK = 512 /* of the depth */ };

/* A unit is a span of the columns of a block of rows. Buffers: c, a, b; the first two have dense rows. */
struct unpacked_parameters {
    int64_t columns, depth;
    int64_t b_row, b_column; /* strides */
    int64_t span, spans;     /* by panels, a span has the bytes of a panel of float32 */
    int32_t type, method;
    struct activation activation; /* for float32 */
    struct loop loop;             /* the batch, and last the rows, cut into blocks */
};

extern const struct kernel matmul_unpacked;

/* Of a vector and a matrix with dense rows. No size is 0. */
typedef void vector_product(void *y, const void *x, const void *matrix, int64_t stride, int64_t rows,
                            int64_t columns);

/* C = A B or C += A B, in elements of 8 bytes. B has at most the bytes of a panel in a row. */
struct wide_product {
    void *c;
    const void *a, *b;
    int64_t c_stride, a_stride, b_stride;
    int64_t rows, columns, depth;
    bool adds;
};

struct unpacked_functions {
    vector_product *dot_rows[FACTOR_TYPES];   /* y = matrix x */
    vector_product *weigh_rows[FACTOR_TYPES]; /* y = x matrix */
    /* For all but float32, which has the kernel of gemm.h. Rows of B may be read to the end of a vector. */
    void (*multiply[FACTOR_TYPES])(const struct wide_product *product);
};

#endif
