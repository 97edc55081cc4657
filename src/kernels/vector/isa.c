/* Gathers the groups of functions of the instruction set being compiled. */
#include "kernels/simd/simd.h"

/* A largest element, and its place, must be right however small it is. */
#ifdef FLUSHES_SUBNORMALS
#define reduce_neon reduce_scalar
#endif

#define GROUP(group) extern const struct group##_functions FOR_ISA(group);
ISA_GROUPS(GROUP)
#undef GROUP

#define GROUP(group) .group = &FOR_ISA(group),
const struct isa FOR_ISA(isa) = {.name = ISA_NAME, .lanes = LANES, ISA_GROUPS(GROUP)};
