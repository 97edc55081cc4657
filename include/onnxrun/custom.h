/* Custom operators: your own C functions as nodes of a model. docs/custom-operators.md walks through one. */
#ifndef ONNXRUN_CUSTOM_H
#define ONNXRUN_CUSTOM_H

#include <onnxrun/facts.h>

/* One node, as a callback sees it. It and the facts that it gives last until the callback returns. A call
 * remembers its first error, and from then on does nothing, so a callback need not check each statement. */
typedef struct orun_call orun_call;

#define ORUN_CUSTOM_MAX_VALUES 32 /* inputs and outputs together */

/* An operator on tensors. List these in orun_options; loading copies them and their strings. */
typedef struct orun_custom_op {
    const char *domain, *name; /* not those of a built-in operator; it serves every opset of the domain */
    int inputs;                /* that a node must give */
    int optional_inputs;       /* that may follow them */
    int outputs;               /* at least 1; a node may leave out all but the first */

    /* Such as "axis:int! alpha:float", where `!` marks a required one, or NULL. The types are int, ints,
     * float, floats, string, strings and tensor. A node with any other attribute is refused. */
    const char *attributes;

    /* The shape rule, which states what must hold. It is called on partial facts while a model loads, perhaps
     * many times, and on exact ones before each `compute`. With NULL, the outputs are Dyn. */
    void (*infer)(orun_call *call, void *context);

    /* Sessions that run at the same time call this at the same time. */
    void (*compute)(orun_call *call, void *context);

    void *context; /* must outlive the model */
} orun_custom_op;

/* For both callbacks. */

/* Fails the load or the run. The engine adds the node and its inputs to the message. */
ORUN_API void orun_call_fail(orun_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* An attribute as a tensor: a scalar or a list of int64, float32 or string. False if the node lacks it. */
ORUN_API bool orun_call_attribute(const orun_call *call, const char *name, orun_value *value);

/* An attribute of type int or float, or `fallback` if the node has none of that name and type. */
ORUN_API int64_t orun_call_int(const orun_call *call, const char *name, int64_t fallback);
ORUN_API float orun_call_float(const orun_call *call, const char *name, float fallback);

/* For `infer`. */

/* NULL if the node leaves it out. */
ORUN_API orun_fact *orun_call_input_fact(orun_call *call, int index);
ORUN_API orun_fact *orun_call_output_fact(orun_call *call, int index);

/* Each statement makes the facts in it more precise, or fails if they contradict it. It does nothing for a
 * NULL fact, for ORUN_DYN_TYPE, or for a rank or size of -1, which is how facts.h says "unknown". An axis
 * may be negative, and a statement about one does nothing while the rank is unknown. */
ORUN_API void orun_require_type(orun_call *call, orun_fact *fact, orun_type type);
ORUN_API void orun_require_rank(orun_call *call, orun_fact *fact, int rank);
ORUN_API void orun_require_dim(orun_call *call, orun_fact *fact, int axis, int64_t size);

/* These carry symbolic sizes too, in both directions. */
ORUN_API void orun_require_same_dim(orun_call *call, orun_fact *a, int a_axis, orun_fact *b, int b_axis);
ORUN_API void orun_require_same_shape(orun_call *call, orun_fact *a, orun_fact *b);

/* For `compute`. */

/* NULL if the node leaves it out. */
ORUN_API const orun_value *orun_call_input(const orun_call *call, int index);

/* Makes an output, which must agree with the rule, and returns its elements to fill in, or NULL after an
 * error. Ask for every output; one that the node leaves out is thrown away. */
ORUN_API void *orun_call_output(orun_call *call, int index, orun_type type, const orun_shape *shape);

/* Zeroed memory that lasts as long as the run's results, as the bytes of strings must. NULL after an error.
 */
ORUN_API void *orun_call_allocate(orun_call *call, size_t size);

#endif
