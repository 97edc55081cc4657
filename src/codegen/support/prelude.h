#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || defined __ASSOCIATIVE_MATH__
#error "The kernels rely on IEEE arithmetic: build this file without -ffast-math and its parts."
#endif
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The weights are little-endian."
#endif
_Static_assert(
    __FLT_EVAL_METHOD__ != 2 && sizeof(struct {
                                    char c;
                                    int64_t i;
                                }) == 16 &&
        sizeof(double) == 8,
    "Numbers must be laid out and rounded as usual: on i386, add -msse2 -mfpmath=sse -malign-double.");

/* Macros define kernels in families, of which the C compiler drops the rest. Weights are long strings. */
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Woverlength-strings"

/* Runs a kernel on its buffers, and returns from the caller if it reports a fault. */
#define STEP(kernel, parameters, units, scratch, ...)                                         \
    do {                                                                                      \
        const void *buffers[] = {__VA_ARGS__};                                                \
        int fault = run_step(&(kernel), parameters, units, scratch, buffers, sizeof buffers); \
        if (fault)                                                                            \
            return fault;                                                                     \
    } while (0)
