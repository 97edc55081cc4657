/* Names and sizes of the element types. */
#include "base/types.h"

#include <string.h>

static const struct {
    char name[15];
    uint8_t bits;
} types[ORUN_TYPE_COUNT] = {
    [ORUN_DYN_TYPE] = {"?", 0},
    [ORUN_FLOAT32] = {"float32", 32},
    [ORUN_UINT8] = {"uint8", 8},
    [ORUN_INT8] = {"int8", 8},
    [ORUN_UINT16] = {"uint16", 16},
    [ORUN_INT16] = {"int16", 16},
    [ORUN_INT32] = {"int32", 32},
    [ORUN_INT64] = {"int64", 64},
    [ORUN_STRING] = {"string", 8 * sizeof(orun_string)},
    [ORUN_BOOL] = {"bool", 8},
    [ORUN_FLOAT16] = {"float16", 16},
    [ORUN_FLOAT64] = {"float64", 64},
    [ORUN_UINT32] = {"uint32", 32},
    [ORUN_UINT64] = {"uint64", 64},
    [ORUN_COMPLEX64] = {"complex64", 64},
    [ORUN_COMPLEX128] = {"complex128", 128},
    [ORUN_BFLOAT16] = {"bfloat16", 16},
    [ORUN_FLOAT8E4M3FN] = {"float8e4m3fn", 8},
    [ORUN_FLOAT8E4M3FNUZ] = {"float8e4m3fnuz", 8},
    [ORUN_FLOAT8E5M2] = {"float8e5m2", 8},
    [ORUN_FLOAT8E5M2FNUZ] = {"float8e5m2fnuz", 8},
    [ORUN_UINT4] = {"uint4", 4},
    [ORUN_INT4] = {"int4", 4},
    [ORUN_FLOAT4E2M1] = {"float4e2m1", 4},
    [ORUN_FLOAT8E8M0] = {"float8e8m0", 8},
    [ORUN_UINT2] = {"uint2", 2},
    [ORUN_INT2] = {"int2", 2},
    [ORUN_FLOAT6E2M3] = {"float6e2m3", 6},
    [ORUN_FLOAT6E3M2] = {"float6e3m2", 6},
};

const char *orun_type_name(orun_type type) {
    return types[type_valid(type) ? type : ORUN_DYN_TYPE].name;
}

orun_type orun_type_from_name(const char *name) {
    for (orun_type type = 0; type < ORUN_TYPE_COUNT; type++)
        if (strcmp(name, types[type].name) == 0)
            return type;
    return ORUN_DYN_TYPE;
}

int type_bits(orun_type type) {
    return type_valid(type) ? types[type].bits : 0;
}

size_t orun_type_size(orun_type type) {
    return (size_t)(type_bits(type) + 7) / 8;
}

orun_type type_for_compute(orun_type type) {
    if (type == ORUN_FLOAT64 || type == ORUN_UINT64)
        return type;
    return type_in(type, INTEGERS | INT4S | INT2S | TYPE(BOOL)) ? ORUN_INT64 : ORUN_FLOAT32;
}

struct text type_set_text(type_set set) {
    struct text text = {""};
    struct printer printer = {text.chars, sizeof text.chars, 0};
    for (orun_type type = 0; type < ORUN_TYPE_COUNT; type++)
        if (type_in(type, set))
            print(&printer, "%s%s",
                  !printer.length    ? ""
                  : set >> type >> 1 ? ", "
                                     : " or ",
                  types[type].name);
    return text;
}
