/* Gathers the groups of functions of the instruction set being compiled. */
#include "kernels/simd/simd.h"

#define GROUP(group) extern const struct group##_functions FOR_ISA(group), group##_scalar;
ISA_GROUPS(GROUP)
#undef GROUP

/* A build with ORUN_OPERATORS has only some groups, and may share the portable form of one that is seldom
 * used. */
#ifndef CHOSEN_GROUPS
#define CHOSEN_GROUPS(OWN, PORTABLE) ISA_GROUPS(OWN)
#endif

#define OWN(group) .group = &FOR_ISA(group),
#define PORTABLE(group) .group = &group##_scalar,
const struct isa FOR_ISA(isa) = {.name = ISA_NAME, .lanes = LANES, CHOSEN_GROUPS(OWN, PORTABLE)};
