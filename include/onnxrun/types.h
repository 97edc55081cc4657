/* The plain data that crosses the API: element types, shapes and values. */
#ifndef ONNXRUN_TYPES_H
#define ONNXRUN_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Element types, numbered as in ONNX. In memory, a bool and each element of 2, 4 or 6 bits take a whole byte
 * (sign-extended for the signed integers), and a string is an orun_string. */
typedef enum orun_type {
    ORUN_DYN_TYPE = 0, /* not known; only in facts */
    ORUN_FLOAT32 = 1,
    ORUN_UINT8 = 2,
    ORUN_INT8 = 3,
    ORUN_UINT16 = 4,
    ORUN_INT16 = 5,
    ORUN_INT32 = 6,
    ORUN_INT64 = 7,
    ORUN_STRING = 8,
    ORUN_BOOL = 9,
    ORUN_FLOAT16 = 10,
    ORUN_FLOAT64 = 11,
    ORUN_UINT32 = 12,
    ORUN_UINT64 = 13,
    ORUN_COMPLEX64 = 14,
    ORUN_COMPLEX128 = 15,
    ORUN_BFLOAT16 = 16,
    ORUN_FLOAT8E4M3FN = 17,
    ORUN_FLOAT8E4M3FNUZ = 18,
    ORUN_FLOAT8E5M2 = 19,
    ORUN_FLOAT8E5M2FNUZ = 20,
    ORUN_UINT4 = 21,
    ORUN_INT4 = 22,
    ORUN_FLOAT4E2M1 = 23,
    ORUN_FLOAT8E8M0 = 24,
    ORUN_UINT2 = 25,
    ORUN_INT2 = 26,
    ORUN_FLOAT6E2M3 = 27,
    ORUN_FLOAT6E3M2 = 28,
    ORUN_TYPE_COUNT
} orun_type;

/* One element of a string tensor: `size` bytes of UTF-8, with no terminator. */
typedef struct orun_string {
    const char *data;
    size_t size;
} orun_string;

#define ORUN_MAX_RANK 12

/* A scalar has rank 0. */
typedef struct orun_shape {
    int rank;
    int64_t dims[ORUN_MAX_RANK];
} orun_shape;

typedef enum orun_kind {
    ORUN_TENSOR = 0,
    ORUN_SEQUENCE,
    ORUN_MAP,
    ORUN_NONE,    /* an optional that holds nothing; one that holds something is just that value */
    ORUN_DYN_KIND /* not known; only in facts */
} orun_kind;

/* Describes data without owning it. A tensor needs three fields:
 *
 *     orun_value x = {.type = ORUN_FLOAT32, .shape = {2, {1, 784}}, .data = pixels};
 */
typedef struct orun_value {
    orun_type type;   /* of a tensor's elements, a sequence's tensors or a map's values */
    orun_shape shape; /* of a tensor */
    const void *data; /* a tensor's elements, row-major, aligned as their C type */
    orun_kind kind;
    size_t count;                   /* of items */
    const struct orun_value *items; /* a sequence's members, or a map's two 1-D tensors: keys, values */
} orun_value;

#endif
