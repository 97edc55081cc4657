/* The machines that a model can be compiled for. */
#ifndef CODEGEN_TARGET_H
#define CODEGEN_TARGET_H

#include "codegen/job.h"
#include "kernels/isa.h"

struct target {
    const char *name;
    const char *isa; /* names the header in kernels/simd, whose constants follow; the code checks them */
    int lanes, registers, parts_are_free, dot_offset;
    const char *known;             /* #define and #undef lines for what the C compiler will have defined */
    const char *opening, *closing; /* what the code starts and ends with */
};

/* NULL if there is none. */
const struct target *find_target(const char *name);

/* An instruction set to plan with, on any host. It has the target's sizes, and the portable functions, which
 * are right only for packing weights. */
const struct isa *describe_target(struct job *job, const struct target *target, bool frugal);

#endif
