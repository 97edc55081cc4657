/* Building a graph from inputs, constants, operators and whole models. docs/making-models.md walks through
 * one.
 *
 *     orun_builder *b = orun_builder_create(NULL);
 *     orun_term x = orun_build_input(b, "x", "uint8[N,3]");
 *     orun_term scaled = ORUN_NODE(b, "Div", x, orun_float(255));
 *     orun_build_output(b, "y", ORUN_NODE(b, "Softmax", scaled, orun_named("axis", orun_int(1))));
 *     if (orun_builder_finish(b, &graph, &error)) ...
 *
 * Types and shapes are inferred at each call. A builder remembers its first error and from then on does
 * nothing, so only orun_builder_finish needs a check. It is for one thread at a time. */
#ifndef ONNXRUN_BUILD_H
#define ONNXRUN_BUILD_H

#include <onnxrun/model.h>

typedef struct orun_builder orun_builder;

/* A NULL pointer, or a zero in any field, gives the default. */
typedef struct orun_builder_options {
    const orun_allocator *allocator;
    const char *name; /* of the graph */
    int opset; /* of ai.onnx, from 13; the default is 21. A newer operator gets the first that has it. */
    const struct orun_custom_op *custom_ops; /* as in orun_options */
    size_t custom_op_count;
} orun_builder_options;

/* Returns NULL if memory has run out. Every function here takes that as a builder with this error. */
ORUN_API orun_builder *orun_builder_create(const orun_builder_options *options);

/* The first error so far, or ORUN_OK. */
ORUN_API orun_status orun_builder_status(const orun_builder *builder, orun_error *error);

/* Gives the graph or the first error, and frees the builder either way. What no output needs is left out. */
ORUN_API orun_status orun_builder_finish(orun_builder *builder, orun_graph **graph, orun_error *error);

/* Abandons a builder that is not to be finished. */
ORUN_API void orun_builder_free(orun_builder *builder);

/* An argument of a node: a value in the graph, a literal, or an attribute. Its fields are private. Whatever a
 * literal points to is copied by the call that takes it. */
typedef struct orun_term {
    int kind;
    const char *name;
    const void *data;
    size_t count;
    int64_t integer;
    double real;
} orun_term;

/* Numbers, and lists of them. Their types are weak (see promotion.h), so they take that of the operands
 * beside them. An integer that does not fit it is an error. */
ORUN_API orun_term orun_int(int64_t number);
ORUN_API orun_term orun_float(double number);
ORUN_API orun_term orun_ints(const int64_t *numbers, size_t count);
ORUN_API orun_term orun_floats(const double *numbers, size_t count);

/* Literals with a type of their own. */
ORUN_API orun_term orun_bool(bool truth);
ORUN_API orun_term orun_text(const char *text);
ORUN_API orun_term orun_tensor(const orun_value *tensor);

/* An optional input that is left out. */
ORUN_API orun_term orun_none(void);

/* A literal or a subgraph as an attribute, converted to what the operator takes. A list of strings is a
 * tensor, and a type is the text of a fact. */
ORUN_API orun_term orun_named(const char *attribute, orun_term content);

/* Among a node's arguments: how many outputs it has. The default is the number that it must have, or 1. */
ORUN_API orun_term orun_outputs(int count);

/* One output of a node or a model, counting from 0. Their term alone stands for the first. */
ORUN_API orun_term orun_nth(orun_term outputs, int index);

/* Adds an input, with a fact such as "float32[N,3,?,?]". One name is one size throughout the builder. What
 * the fact leaves open is filled in if the nodes settle it. */
ORUN_API orun_term orun_build_input(orun_builder *builder, const char *name, const char *fact);

/* Adds a copy of a tensor, which any number of nodes may read. */
ORUN_API orun_term orun_build_constant(orun_builder *builder, const char *name, const orun_value *tensor);

/* Adds an operator, such as "Conv" or "ai.onnx.ml.Scaler". Its inputs come in order, with attributes anywhere
 * among them. Inputs that must have one type get the Casts that promotion chooses. */
ORUN_API orun_term orun_build_node(orun_builder *builder, const char *op, const orun_term *arguments,
                                   size_t count);

/* Adds the nodes of a whole model, with a term for each input that it needs. An input is cast if it can be
 * promoted to the model's type. The model stays unchanged, and may be freed at once. Its weights are shared,
 * however often it is added, and its defaults and metadata come along. */
ORUN_API orun_term orun_build_model(orun_builder *builder, const orun_graph *model, const orun_term *inputs,
                                    size_t count);

/* Adds an output. No two inputs or outputs may have one name; any other value makes way for theirs. */
ORUN_API void orun_build_output(orun_builder *builder, const char *name, orun_term value);

/* Between these two, inputs, nodes and outputs go into a subgraph, which may read the values around it. The
 * result is an attribute for one node, such as If or Loop. */
ORUN_API void orun_build_begin(orun_builder *builder);
ORUN_API orun_term orun_build_end(orun_builder *builder);

/* States a fact about a value, where inference cannot work it out. A contradiction is an error. */
ORUN_API void orun_build_assume(orun_builder *builder, orun_term value, const char *fact);

/* What is known of a value so far. It lasts as long as the builder. NULL after an error. */
ORUN_API const orun_fact *orun_build_fact(orun_builder *builder, orun_term value);

/* Sets an entry of the model's metadata. */
ORUN_API void orun_build_metadata(orun_builder *builder, const char *key, const char *value);

/* Makes a graph ready to run, whether it was built, composed or loaded. It stays unchanged, and may be freed
 * at once. The options are as for loading, but the allocator and the custom operators are the graph's. */
ORUN_API orun_status orun_model_from_graph(const orun_graph *graph, const orun_options *options,
                                           orun_model **model, orun_error *error);

/* For C: the same calls, with their lists written in place. */
#define ORUN_LIST(type, ...) (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type)
#define ORUN_INTS(...) orun_ints(ORUN_LIST(int64_t, __VA_ARGS__))
#define ORUN_FLOATS(...) orun_floats(ORUN_LIST(double, __VA_ARGS__))
#define ORUN_NODE(builder, op, ...) orun_build_node(builder, op, ORUN_LIST(orun_term, __VA_ARGS__))
#define ORUN_MODEL(builder, model, ...) orun_build_model(builder, model, ORUN_LIST(orun_term, __VA_ARGS__))

#endif
