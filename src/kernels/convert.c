/* The ways into the converter, which each instruction set has its own copy of. */
#include "kernels/convert.h"

#include "kernels/isa.h"

void convert_with(const struct isa *isa, unsigned flags, orun_type to_type, void *to, orun_type from_type,
                  const void *from, int64_t count) {
    isa->convert->run(flags, to_type, to, from_type, from, count);
}

void convert(orun_type to_type, void *to, orun_type from_type, const void *from, int64_t count) {
    convert_with(&isa_scalar, 0, to_type, to, from_type, from, count);
}
