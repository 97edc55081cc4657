/* The table of element types, and sets of them. */
#ifndef BASE_TYPES_H
#define BASE_TYPES_H

#include "base/error.h"

typedef uint32_t type_set;

#define TYPE(name) ((type_set)1 << ORUN_##name)

#define IEEE_FLOATS (TYPE(FLOAT16) | TYPE(FLOAT32) | TYPE(FLOAT64))
#define FLOATS (IEEE_FLOATS | TYPE(BFLOAT16))
#define FLOAT8S (TYPE(FLOAT8E4M3FN) | TYPE(FLOAT8E4M3FNUZ) | TYPE(FLOAT8E5M2) | TYPE(FLOAT8E5M2FNUZ))
#define FLOAT6S (TYPE(FLOAT6E2M3) | TYPE(FLOAT6E3M2))
#define SIGNED_INTEGERS (TYPE(INT8) | TYPE(INT16) | TYPE(INT32) | TYPE(INT64))
#define UNSIGNED_INTEGERS (TYPE(UINT8) | TYPE(UINT16) | TYPE(UINT32) | TYPE(UINT64))
#define INTEGERS (SIGNED_INTEGERS | UNSIGNED_INTEGERS)
#define BYTE_INTEGERS (TYPE(INT8) | TYPE(UINT8))
#define SMALL_INTEGERS (BYTE_INTEGERS | TYPE(INT16) | TYPE(UINT16))
#define WIDE_INTEGERS (INTEGERS & ~SMALL_INTEGERS)
#define INDEX_TYPES (TYPE(INT32) | TYPE(INT64))
#define INT4S (TYPE(INT4) | TYPE(UINT4))
#define INT2S (TYPE(INT2) | TYPE(UINT2))
#define COMPLEXES (TYPE(COMPLEX64) | TYPE(COMPLEX128))
/* The fifteen types of the first opset. */
#define CLASSIC_TYPES (IEEE_FLOATS | INTEGERS | COMPLEXES | TYPE(BOOL) | TYPE(STRING))
#define ALL_TYPES (((type_set)1 << ORUN_TYPE_COUNT) - 2)

static inline bool type_valid(int64_t number) {
    return number > ORUN_DYN_TYPE && number < ORUN_TYPE_COUNT;
}

static inline bool type_in(orun_type type, type_set set) {
    return set >> type & 1;
}

/* The bits that an element takes in an ONNX file, where the narrow types are packed. */
int type_bits(orun_type type);

/* The type that arithmetic on `type` is done in: float32, float64, int64 or uint64. */
orun_type type_for_compute(orun_type type);

/* "float16, float32 or float64" */
struct text type_set_text(type_set set);

#endif
