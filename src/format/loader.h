/* What the parts that turn a ModelProto into a module share. model.c gives the order of the work. */
#ifndef FORMAT_LOADER_H
#define FORMAT_LOADER_H

#include "base/table.h"
#include "format/tensor.h"
#include "graph/op.h"

/* The opsets of a model or a function: from a domain's name to its `struct import`. */
struct imports {
    struct table domains;
};

struct function {
    const Onnx__FunctionProto *proto;
    struct imports imports;
    struct table defaults; /* from a name to its AttributeProto */
    size_t size;           /* in the file, without large tensors */
    size_t call_count;
};

/* What a node's domain and type stand for: an operator, a function, Constant, or else nothing. */
struct callee {
    const struct op *op;
    int opset;
    struct function *function;
    bool constant;
};

/* An attribute, and the scope whose names it may read if it is a graph. Behind a reference, that is the
 * scope of the call. */
struct argument {
    const Onnx__AttributeProto *proto; /* NULL for a reference to an attribute that was not given */
    struct scope *scope;
};

/* A call of a function, while its body is inlined. */
struct call {
    struct function *function;
    struct table arguments; /* from a name to its `struct argument` */
    const char *prefix;     /* keeps the names in this copy of the body apart from all others */
};

/* What a name stands for. */
struct binding {
    struct value *value; /* NULL for an input that a call leaves out */
    bool made;           /* it is no output of a node that comes later in the file */
    bool listed;         /* among the inputs of its graph or function */
    bool awaited;        /* an output of a call, which no node of the body has claimed yet */
};

/* The names of one graph, or of one call of a function. */
struct scope {
    struct scope *outer; /* NULL for the main graph and for a function, which see no other names */
    struct table names;  /* to a `struct binding` */
    struct graph *graph; /* that its nodes and values go into */
    struct imports *imports;
    struct call *call; /* that it is part of, or NULL */
};

/* A constant whose elements are read once the graph is known to be good. One of the two messages is set. */
struct weight {
    struct value *value;
    const Onnx__TensorProto *dense;
    const Onnx__SparseTensorProto *sparse;
};

struct loader {
    struct module *module;
    struct pool *scratch; /* lasts as long as the load, and holds the parsed messages */
    struct tensor_reader tensors;
    orun_error *error;

    struct imports imports;
    struct table functions;
    struct table missing_set;
    LIST(const char *) missing; /* operators, as they are named to the user */
    LIST(struct weight) weights;

    uint64_t node_count;
    int nesting;       /* of subgraphs and calls */
    int open_calls;    /* of those, the calls */
    size_t reread;     /* bytes of messages that calls have gone through again */
    size_t inlined;    /* the cost of the calls that are finished... */
    size_t call_start; /* ...and that of the whole load when the outermost open one began */
};

#define LOAD_FAIL(loader, ...) FAIL((loader)->error, ORUN_ERROR_MODEL, __VA_ARGS__)

/* Yields ORUN_OK if an allocation succeeded. */
#define ALLOCATED(loader, success) ((success) ? ORUN_OK : FAIL_MEMORY((loader)->error))

/* callee.c */

orun_status load_imports(struct loader *loader, Onnx__OperatorSetIdProto *const *protos, size_t count,
                         struct imports *imports);
orun_status load_function(struct loader *loader, const Onnx__FunctionProto *proto);

/* Notes an operator that is missing, and goes on, so that one message can name them all. */
orun_status find_callee(struct loader *loader, struct imports *imports, const Onnx__NodeProto *node,
                        struct callee *callee);
orun_status report_missing(const struct loader *loader);

/* scope.c */

/* A copy in the module, with the prefix of the scope's call. NULL when memory runs out. */
const char *scope_copy_name(const struct scope *scope, const char *name);

/* These refuse a name that the scope already has. The first also creates the value. */
orun_status scope_define(struct loader *loader, struct scope *scope, const char *name,
                         struct binding **binding);
orun_status scope_bind(struct loader *loader, struct scope *scope, const char *name, struct value *value,
                       struct binding **binding);

/* Looks in this scope alone; NULL if the name is not there. */
struct binding *scope_own(const struct scope *scope, const char *name);

/* Looks in the outer scopes too. The empty name gives NULL, and an undefined one an error. */
orun_status scope_read(struct loader *loader, const struct scope *scope, const char *name,
                       struct value **value);

/* Call before loading a subgraph or a function's body, and decrement `nesting` afterwards. */
orun_status scope_nest(struct loader *loader);

/* graph.c */

/* Fills in `scope->graph`. */
orun_status load_graph(struct loader *loader, struct scope *scope, const Onnx__GraphProto *proto);

/* node.c */

/* An output whose name is awaited becomes that value. Every other is a new one. */
orun_status load_nodes(struct loader *loader, struct scope *scope, Onnx__NodeProto *const *protos,
                       size_t count);

/* Whether an error's message can say where it arose. Deep in subgraphs only the innermost places are named,
 * or they would push the cause out of it. */
bool has_room_for_place(const struct loader *loader);

/* attribute.c */

orun_status load_attributes(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                            struct node *node);
orun_status load_constant(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                          struct value *value);

/* call.c */

/* `outputs` has a value, or NULL, for each output of the node. */
orun_status inline_call(struct loader *loader, struct scope *scope, const Onnx__NodeProto *node,
                        struct function *function, struct value *const *outputs);

/* Follows an attribute's reference, if it has one. */
orun_status resolve_attribute(struct loader *loader, struct scope *scope, const Onnx__AttributeProto *proto,
                              struct argument *argument);

/* Fails once inlining has cost more than its limit. */
orun_status check_inlining(const struct loader *loader);

#endif
