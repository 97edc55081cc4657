/* The operators in this build. */
#ifndef ONNXRUN_OPERATORS_H
#define ONNXRUN_OPERATORS_H

#include <onnxrun/core.h>

typedef struct orun_op_info {
    const char *domain; /* "" for ai.onnx */
    const char *name;
    int since;              /* the first opset that it serves */
    int until;              /* the first that it does not, or 0 if it serves all later ones */
    const char *attributes; /* such as "axis:int! keepdims:int", where `!` marks a required one */
} orun_op_info;

/* Describes the operator at `index`, counting from 0. Returns false past the last. */
ORUN_API bool orun_op_describe(size_t index, orun_op_info *info);

/* The element types that an input of that operator takes in an opset, as the bits `1 << type`. */
ORUN_API uint32_t orun_op_input_types(size_t index, int opset, int input);
ORUN_API uint32_t orun_op_output_types(size_t index, int opset, int output);

#endif
