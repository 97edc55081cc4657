/* The small public functions that need no model. */
#include "base/types.h"
#include "kernels/convert.h"
#include "ops/registry.h"

#include <onnxrun/operators.h>

#include <string.h>

const char *orun_version(void) {
    return ORUN_VERSION;
}

orun_status orun_convert(orun_type to_type, void *to, orun_type from_type, const void *from, size_t count,
                         orun_error *error) {
    const type_set real = ALL_TYPES & ~(COMPLEXES | TYPE(STRING));
    if (!type_valid(to_type) || !type_valid(from_type) || !type_in(to_type, real) ||
        !type_in(from_type, real))
        return FAIL(error, ORUN_ERROR_ARGUMENT, "%s cannot be converted to %s", orun_type_name(from_type),
                    orun_type_name(to_type));
    if (count)
        convert(to_type, to, from_type, from, (int64_t)count);
    return ORUN_OK;
}

/* The operators that a file can name. */
static const struct op *public_op(size_t index) {
    const struct op *op;
    for (size_t at = 0; (op = registry_at(at)); at++)
        if (strcmp(op_domain(op), INTERNAL_DOMAIN) != 0 && index-- == 0)
            break;
    return op;
}

bool orun_op_describe(size_t index, orun_op_info *info) {
    const struct op *op = public_op(index);
    if (op)
        *info = (orun_op_info){op_domain(op), op->name, op->since, op->until,
                               op->attributes ? op->attributes : ""};
    return op != NULL;
}

uint32_t orun_op_input_types(size_t index, int opset, int input) {
    const struct op *op = public_op(index);
    return op ? op_types(op, signature_letter(op->inputs, input), opset) : 0;
}

uint32_t orun_op_output_types(size_t index, int opset, int output) {
    const struct op *op = public_op(index);
    return op ? op_types(op, signature_letter(op->outputs, output), opset) : 0;
}
