/* The descriptor of an operator. docs/adding-an-operator.md walks through one. */
#ifndef GRAPH_OP_H
#define GRAPH_OP_H

#include "graph/graph.h"

struct rule;        /* graph/rule.h */
struct host;        /* graph/host.h */
struct lowering;    /* lower/lower.h */
struct preparation; /* lower/lower.h */

/* From opset `since`, the type variable `letter` may also be one of `types`. */
struct type_rule {
    char letter;
    type_set types;
    int since;
};

#define TYPES(...) ((const struct type_rule[]){__VA_ARGS__, {0, 0, 0}})

/* The rules of the many operators that take the IEEE floats from the start, and bfloat16 later. */
#define FLOAT_RULES(letter, bfloat16_since)    \
    {letter, IEEE_FLOATS, 1}, {                \
        letter, TYPE(BFLOAT16), bfloat16_since \
    }

/* The rules of operators that only move elements, and that have taken each new type as it came. */
#define CLASSIC_RULES(letter)      \
    {letter, CLASSIC_TYPES, 1}, {  \
        letter, TYPE(BFLOAT16), 13 \
    }
#define NARROW_RULES(letter, float8_since)                                                \
    {letter, FLOAT8S, float8_since}, {letter, INT4S, 21}, {letter, TYPE(FLOAT4E2M1), 23}, \
        {letter, TYPE(FLOAT8E8M0), 24}, {                                                 \
        letter, INT2S, 25                                                                 \
    }

#define INPUT(index) (1U << (index))

/* Of the operators that rewrites make. A file cannot name them. */
#define INTERNAL_DOMAIN "onnxrun"

enum op_flag {
    OP_RANDOM = 1 << 0,     /* its results differ from run to run, so it is never folded */
    OP_CONTAINERS = 1 << 1, /* a type letter says nothing of kinds: `infer` checks those itself */
    /* Its deciding inputs often change while no shape does, as a window slides along in a loop. So that no
     * plan depends on them, `run` takes the cases where they are neither constant nor follow from shapes. */
    OP_SLIDING = 1 << 2,
    OP_NIBBLE_TABLE = 1 << 3, /* the packed form of a 4-bit first input is the one that files have */
};

struct op {
    const char *domain; /* NULL for ai.onnx */
    const char *name;
    int since; /* the first opset */
    int until; /* the first opset that another descriptor serves, or 0 */

    /* The signature has a letter for each input and output, followed by `?` if it may be left out, or by `*`
     * if it may repeat. Places with the same capital have the same type, one that `types` allows. The small
     * letters are fixed: b bool, f float32, i int32, l int64, s string. `_` is a value of any kind, with a
     * type of its own; any type, unless `types` has rules for it. */
    const char *inputs, *outputs;
    const struct type_rule *types;

    /* "name:type" for each, with `!` after a required one. Any other attribute is refused by name. The types
     * are int, ints, float, floats, string, strings, tensor, graph and type. */
    const char *attributes;

    /* INPUT(i) for each input whose elements `infer` or `lower` must know. A plan treats these as constants,
     * and is used only while they stay the same. */
    unsigned deciding_inputs;
    unsigned flags;

    /* States how the shapes of inputs and outputs relate, and checks the attributes. It runs on partial
     * facts, repeatedly, and on exact facts before each `lower` or `run`. */
    orun_status (*infer)(struct rule *rule);

    /* Optional: work that is done once per model and depends on no shape, such as packing weights. */
    orun_status (*prepare)(struct preparation *preparation);

    /* Turns the node into steps. It is not called when every output is empty. */
    orun_status (*lower)(struct lowering *lower);

    /* Computes the node directly, between plans. This is for results whose shape depends on data, and for
     * strings, containers and subgraphs. With both, `run` takes the cases where an input is not
     * a tensor or where `infer` leaves an output's shape open. */
    orun_status (*run)(struct host *host);

    /* Optional: the arithmetic in a node, given known shapes. The default is none. */
    double (*flops)(const struct rule *rule);

    /* Optional: the axis along which the inputs lie one after another in the output, so that they can be
     * computed there. See lower_destination. */
    int (*joined_axis)(const struct rule *rule);

    /* Optional: the input that an output extends along `*axis`, or -1. `lower` must write that output to
     * lower_destination, and copy nothing if the input is there already: a tied cache then grows in place. */
    int (*extended_input)(const struct node *node, int output, int *axis);

    const void *data; /* for functions that a family shares */
};

/* "" for ai.onnx, as files have it. */
static inline const char *op_domain(const struct op *op) {
    return op->domain ? op->domain : "";
}

/* The custom or built-in operator that a file means; NULL if there is none. */
const struct op *module_find_op(const struct module *module, const char *domain, const char *name, int opset);

/* The letter of an input or output, or 0 if the signature has no such place. */
char signature_letter(const char *signature, int index);

/* The types that a letter allows in an opset. */
type_set op_types(const struct op *op, char letter, int opset);

/* The type that an operator gives an attribute; ATTRIBUTE_OTHER if it has none of that name. */
enum attribute_type op_attribute_type(const struct op *op, const char *name);

/* Whether text from outside is a well-formed `attributes`, with no graph or type among them. */
bool declares_plain_attributes(const char *attributes);

/* Checks a node's numbers of inputs and outputs, and its attributes' names and types. */
orun_status node_check_signature(const struct node *node, orun_error *error);

#endif
