/* The forward Fourier transform of complex float64, in n log n for any length. */
#ifndef OPS_SIGNAL_FFT_KERNEL_H
#define OPS_SIGNAL_FFT_KERNEL_H

#include "kernels/kernel.h"

/* The real part and the imaginary one. They share a register wherever the machine has one of that size. */
typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(sizeof(double))));

static inline pair pair_conjugate(pair a) {
    return a * (pair){1, -1};
}

/* Times -i. */
static inline pair pair_turn(pair a) {
    return pair_conjugate((pair){a[1], a[0]});
}

static inline pair pair_multiply(pair a, pair b) {
    return a * b[0] + (pair){a[1], a[0]} * (pair){-b[1], b[1]};
}

/* exp(-2 pi i k / n), exact at each quarter of a turn. */
pair root_of_unity(int64_t k, int64_t n);

/* A length with a large prime factor becomes a convolution of a greater one, `padded`, that has none. */
struct fft {
    int64_t length, padded;
};

struct fft fft_plan(int64_t length);

/* In pairs. */
int64_t fft_table_size(struct fft fft);

/* `work` has room for twice `padded`. */
void fft_fill_table(struct fft fft, pair *table, pair *work);

/* Transforms the start of `work`, and returns where in `work` the result is. */
pair *fft_run(struct fft fft, const pair *table, pair *work);

#endif
