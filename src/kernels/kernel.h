/* A kernel is the function of a step: it crunches numbers on plain pointers, and knows nothing of graphs. */
#ifndef KERNELS_KERNEL_H
#define KERNELS_KERNEL_H

#include <onnxrun/types.h>

/* What the data can do wrong. */
enum fault { FAULT_NONE, FAULT_INDEX, FAULT_DIVISION, FAULT_RANGE, FAULT_PROBABILITY };

enum { STEP_BUFFERS = 16 };

/* A step's work is a number of units that write to different places. Threads take ranges of them, and how a
 * unit is computed never depends on the range, so the result is the same at any thread count. */
struct task {
    const void *parameters; /* a struct of fixed-width fields, with no pointer in it */
    void *const *buffers;   /* aligned as their elements only; nothing past their ends may be touched */
    int64_t begin, end;     /* the units to do */
    void *scratch;          /* this thread's own, 64-byte aligned, not zeroed */
    const struct isa *isa;
    bool resumed; /* the scratch is as this thread left it after other units of the same step and run */
};

struct kernel {
    const char *name;
    enum fault (*run)(const struct task *task);
};

/* Defines a kernel. The function's body follows, and sees `task`. */
#define KERNEL(name)                                       \
    static enum fault name##_run(const struct task *task); \
    const struct kernel name = {#name, name##_run};        \
    static enum fault name##_run(const struct task *task)

/* Whether any of a set of variants can be reached. In the library, all can. A compiled model defines this
 * from its plan, so that the C compiler drops the others; codegen/variants.h lists the families. */
#ifndef REACHED
#define REACHED(family, variants) true
#endif
#define VARIANT_BIT(number) (UINT64_C(1) << (number))
#define IS_REACHED(family, variable, number) (REACHED(family, VARIANT_BIT(number)) && (variable) == (number))
#define IF_REACHED(family, number, function) (REACHED(family, VARIANT_BIT(number)) ? (function) : NULL)

/* For a function that is specialized by being called with constants. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

#endif
