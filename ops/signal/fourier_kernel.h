/* Fourier transforms of strided signals, real or complex. */
#ifndef OPS_SIGNAL_FOURIER_KERNEL_H
#define OPS_SIGNAL_FOURIER_KERNEL_H

#include "kernels/loop.h"
#include "ops/signal/fft_kernel.h"

/* A signal in a buffer. Strides are in real numbers. */
struct signal {
    int64_t count, stride;
    int64_t components, component_stride;
};

/* A unit is a signal. Buffers: y, x, a dense window or NULL, and the table. The scratch is the work of
 * fft_run.
 *
 * A real signal of even length is transformed as a complex one of half the length. The table then goes on
 * with the first roots of the whole length, as many as that half and one more. */
struct fourier_parameters {
    int32_t wide, inverse;
    int64_t length;
    struct fft fft;
    struct signal y, x; /* if y is real, x is one side of its spectrum */
    struct loop loop;   /* over y and x */
};

extern const struct kernel fourier;

#endif
