/* The vector functions of one instruction set. Each group is declared in a header of this folder, and written
 * once in the file of the same name under vector/. */
#ifndef KERNELS_ISA_H
#define KERNELS_ISA_H

#include "kernels/kernel.h"

#define ISA_GROUPS(GROUP) \
    GROUP(gemm)           \
    GROUP(unpacked)       \
    GROUP(crossed)        \
    GROUP(narrow)         \
    GROUP(pairs)          \
    GROUP(dots)           \
    GROUP(integer)        \
    GROUP(rolling)        \
    GROUP(winograd)       \
    GROUP(window)         \
    GROUP(planar)         \
    GROUP(mix)            \
    GROUP(overlap)        \
    GROUP(recurrent)      \
    GROUP(attention)      \
    GROUP(copy)           \
    GROUP(riffle)         \
    GROUP(sieve)          \
    GROUP(reduce)         \
    GROUP(reduce_wide)    \
    GROUP(wide)           \
    GROUP(normalize)      \
    GROUP(resample)       \
    GROUP(svm)            \
    GROUP(plain)          \
    GROUP(convert)        \
    GROUP(chain)

enum { MAX_LANES = 16 };

struct isa {
    const char *name;
    int lanes;                                              /* floats in a vector */
#define GROUP(group) const struct group##_functions *group; /* NOLINT(bugprone-macro-parentheses) */
    ISA_GROUPS(GROUP)
#undef GROUP
    bool frugal; /* plans put memory and code size before speed */
};

/* Rounds a number of floats up. */
static inline int64_t whole_vectors(const struct isa *isa, int64_t floats) {
    return (floats + isa->lanes - 1) & -(int64_t)isa->lanes;
}

extern const struct isa isa_scalar;

/* The instruction sets that this CPU can run, the slowest first. NULL past the last. */
const struct isa *isa_available(int index);

#endif
