/* What a builder is made of. <onnxrun/build.h> says what its functions do. */
#ifndef BUILD_BUILDER_H
#define BUILD_BUILDER_H

#include "build/names.h"
#include "build/standard.h"
#include "infer/extend.h"

#include <onnxrun/build.h>

enum { DEFAULT_OPSET = 21 };

/* The `kind` of an orun_term, with the fields that it uses. */
enum term_kind {
    TERM_NONE,
    TERM_VALUE,    /* number `integer` of the `count` pointers to values at `data` */
    TERM_SUBGRAPH, /* `data` */
    TERM_OUTPUTS,  /* `integer` */
    TERM_INT,      /* `integer`. This and those below are the literals. */
    TERM_FLOAT,    /* `real` */
    TERM_INTS,     /* `data`, `count` */
    TERM_FLOATS,
    TERM_BOOL,  /* `integer` */
    TERM_TEXT,  /* `data` */
    TERM_TENSOR /* `data` */
};

struct orun_builder {
    struct pool scratch; /* holds the builder, and all else that the graph does not need */
    struct module *module;
    struct inference *inference;
    struct graph *graph; /* that nodes now go into; weights always go into the main one */
    int opset, depth;
    size_t node_count;
    struct names ports, node_names, keys; /* the last are those of the metadata */
    struct table outputs;                 /* of any graph, by id */
    struct table shared; /* from the address of a model's weight to the value that shares it */
    orun_status status;
    orun_error error;
};

#define BUILD_FAIL(builder, ...) FAIL(&(builder)->error, ORUN_ERROR_ARGUMENT, __VA_ARGS__)

/* Yields ORUN_OK if an allocation succeeded. */
#define BUILT(builder, success) ((success) ? ORUN_OK : FAIL_MEMORY(&(builder)->error))

/* Makes a call unless the builder has failed, and remembers how it went. */
#define BUILD_STEP(builder, call) \
    ((builder) && (builder)->status == ORUN_OK ? (void)((builder)->status = (call)) : (void)0)

/* builder.c */

/* Takes over an empty module, whatever happens. NULL when memory runs out, or for a NULL module. */
orun_builder *builder_create(struct module *module, node_evaluator *evaluate, int opset);

/* A copy in the module. NULL when memory runs out. */
const char *builder_keep(orun_builder *builder, const char *text);

/* These give the name as it is, which must be in the module and be free. */
orun_status builder_input(orun_builder *builder, const char *name, const struct fact *fact,
                          struct value **input);
orun_status builder_output(orun_builder *builder, const char *name, struct value *value);

/* What is known so far, without elements. */
struct fact builder_fact(const orun_builder *builder, const struct value *value);

/* Ends the inference, and has the inputs and outputs declare what it found. */
orun_status builder_close(orun_builder *builder);

/* term.c */

/* Stands for values that stay where they are. */
orun_term term_of(struct value *const *values, size_t count);

/* The type of a value or a literal, which may be weak or Dyn. */
orun_status term_type(orun_builder *builder, const orun_term *term, orun_type *type);

/* The value of a term, in `type`: a literal becomes a constant, and a tensor of another type gets a Cast. For
 * ORUN_DYN_TYPE it keeps its own. */
orun_status term_value(orun_builder *builder, const orun_term *term, orun_type type, struct value **value);

/* The attribute that a named term gives a node. */
orun_status term_attribute(orun_builder *builder, const orun_term *term, struct node *node,
                           struct attribute *attribute);

/* node.c */

orun_status builder_node(orun_builder *builder, const char *op, const orun_term *arguments, size_t count,
                         orun_term *outputs);

/* Puts a finished node last in the open graph, and infers what follows from it. */
orun_status builder_append(orun_builder *builder, struct node *node);

/* import.c */

orun_status builder_model(orun_builder *builder, const struct module *model, const orun_term *inputs,
                          size_t count, orun_term *outputs);

/* The rank and width of a shape, which is its last size, with all else Dyn. */
struct fact width_fact(const orun_shape *shape);

#endif
