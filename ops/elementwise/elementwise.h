/* What the elementwise operators share. Such an operator names its row loops, and the rest is common. */
#ifndef OPS_ELEMENTWISE_ELEMENTWISE_H
#define OPS_ELEMENTWISE_ELEMENTWISE_H

#include "lower/elementwise.h"

/* A descriptor's `data`. A type that has no loop of its own is computed by the next wider one. */
struct elementwise {
    enum vector_op vector; /* for float32 and the narrower floats */
    const struct kernel *float64, *int64, *uint64;
    /* For symbolic elements, if shape arithmetic uses the operator. */
    int64_t (*symbolic)(struct symbols *symbols, int64_t a, int64_t b);
};

#define LOOPS(...)                                                    \
    .lower = lower_elementwise, .data = &(const struct elementwise) { \
        __VA_ARGS__                                                   \
    }

orun_status infer_binary(struct rule *rule);
orun_status lower_elementwise(struct lowering *lower);

#endif
