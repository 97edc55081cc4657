/* Lists the operators of this build, which CMake gathers from each family's `registry.inc`. */
#include "ops/registry.h"

#include <string.h>

#define OP(descriptor) extern const struct op descriptor;
#include "chosen_operators.inc"
#undef OP

static const struct op *const registry[] = {
#define OP(descriptor) &(descriptor),
#include "chosen_operators.inc"
#undef OP
};

const struct op *registry_at(size_t index) {
    return index < COUNT_OF(registry) ? registry[index] : NULL;
}

const struct op *registry_find(const char *domain, const char *name, int opset) {
    for (size_t i = 0; i < COUNT_OF(registry); i++) {
        const struct op *op = registry[i];
        if (op->name[0] == name[0] && strcmp(op->name, name) == 0 && strcmp(op_domain(op), domain) == 0 &&
            opset >= op->since && (!op->until || opset < op->until))
            return op;
    }
    return NULL;
}
