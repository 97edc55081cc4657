/* Takes elements to the type that they are interpolated in, and back. */
#include "ops/image/interpolate.h"

#include "chosen.h"
#include "lower/elementwise.h"
#include "ops/image/interpolate_kernel.h"

#include <math.h>

orun_status rule_interpolates(struct rule *rule, const struct fact *fact) {
    return fact->type == ORUN_STRING
               ? RULE_FAIL(rule, "strings cannot be interpolated, so mode must be 'nearest'")
               : ORUN_OK;
}

orun_type interpolated_type(orun_type type) {
    if (type_in(type, FLOATS | COMPLEXES))
        return type_in(type, FLOATS) ? type_for_compute(type) : type;
    return orun_type_size(type) == 1 ? ORUN_FLOAT32 : ORUN_FLOAT64;
}

orun_type component_type(orun_type type) {
    return type == ORUN_FLOAT32 || type == ORUN_COMPLEX64 ? ORUN_FLOAT32 : ORUN_FLOAT64;
}

void output_interpolated(struct lowering *lower, const struct view *result) {
    orun_type type = lower_type(lower, 0);
    if (type == result->type || type_in(type, FLOATS)) {
        lower_output(lower, 0, result);
        return;
    }
    bool is_signed = type_in(type, SIGNED_INTEGERS);
    double limit = ldexp(1, type == ORUN_BOOL ? 1 : type_bits(type) - is_signed);
    struct view low = lower_scalar(lower, ORUN_FLOAT64, is_signed ? -limit : 0);
    struct view high = lower_scalar(lower, ORUN_FLOAT64, floor(nextafter(limit, 0)));
    struct view y = lower_new_like(lower, type, &result->shape, &result, 1);
    bool narrow = HAS_CONVERSIONS && limit <= 0x1p31;
    lower_map(lower, &(struct map_request){narrow ? &round_to_int32 : &round_within,
                                           .operands = {{&y, narrow ? ORUN_INT32 : ORUN_FLOAT64},
                                                        {result, ORUN_FLOAT64},
                                                        {.view = &low},
                                                        {.view = &high}}});
    lower_output(lower, 0, &y);
}
