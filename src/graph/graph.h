/* The graph: values, the nodes that compute them, and the module that owns both.
 *
 * Names play no part after loading. A node points at its values, and a node of a subgraph points straight at
 * the outer values that it reads. Nodes are always in an order that can run. */
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "base/limits.h"
#include "graph/attribute.h"
#include "graph/fact.h"

#include <onnxrun/graph.h>

struct value {
    const char *name;
    size_t id;                      /* its index in module->values */
    struct graph *graph;            /* where it is defined */
    struct node *producer;          /* NULL for a graph's input and for a weight */
    size_t use_count;               /* as an input of a node or an output of a graph */
    struct fact fact;               /* has `data` for a constant */
    const struct fact *declared;    /* what the file says of it, or NULL */
    struct blob *blob;              /* owns `fact.data`, unless a pool or the caller does */
    bool packed;                    /* `fact.data` is in the layout that its readers' `prepare` chose */
    bool balanced;                  /* and that is for the crossed product */
    const char *why_dyn;            /* why inference left a part of `fact` Dyn, or NULL */
    const struct value *dyn_source; /* the value that `why_dyn` speaks of: this one, or one upstream */
    struct value *replacement;      /* what its readers get instead: from a rewrite, or last from packing */
};

struct node {
    const struct op *op;
    const char *name; /* may be "" */
    int opset;        /* of its domain */
    int input_count, output_count, attribute_count;
    struct value **inputs, **outputs; /* NULL where an optional one is left out */
    struct attribute *attributes;
    const void *prepared; /* whatever the operator's `prepare` built */
    struct graph *graph;
    struct node *previous, *next;
    size_t position; /* among all the nodes of a program; it rises along each graph */
};

struct graph {
    struct module *module;
    struct node *owner; /* the node that holds this subgraph, or NULL */
    const char *name;
    size_t id; /* its index in module->graphs */
    LIST(struct value *) inputs;
    LIST(struct value *) outputs;
    struct node *first, *last;
};

/* Finds an operator; NULL if there is none. The default domain is "". */
typedef const struct op *op_finder(const char *domain, const char *name, int opset);

/* A whole model file. All of it lives in the pool, apart from the blobs of its weights. */
struct module {
    struct pool pool;
    struct symbols *symbols;
    op_finder *find_op;
    LIST(const struct op *) custom_ops; /* the caller's, which only loading looks for */
    struct graph *main;
    LIST(struct value *) values;
    LIST(struct graph *) graphs;
    LIST(struct value *) defaults; /* constants that a caller may override; these are not in main->inputs */
    const char *producer, *producer_version, *domain, *description, *graph_description;
    int64_t ir_version, version;
    LIST(const char *) data_files; /* the locations of external weights */
    LIST(orun_opset) opsets;
    LIST(orun_metadata) metadata;
    const struct remarks *remarks; /* what else its file says, kept for saving; or NULL */
    LIST(const char *) warnings;
    LIST(struct module *) lenders; /* see module_borrow */
    atomic_size_t borrowers;
    orun_limits limits;
    double folding_work;    /* so far */
    bool only_to_run;       /* nobody will look at the weights, so the loader may leave some packed */
    bool crossed_products;  /* they may round as kernels/crossed.h does, and it pays */
    bool bfloat16_products; /* the caller allows products to round their factors to bfloat16, and it pays */
};

#define FOR_EACH_NODE(each, graph) for (struct node * (each) = (graph)->first; (each); (each) = (each)->next)

/* Whatever returns a pointer here returns NULL when memory runs out. Names are not copied. */

/* With an empty main graph. */
struct module *module_create(const orun_allocator *allocator, op_finder *find_op);
void module_free(struct module *module);

/* Keeps all that is in the pool of `lender` until `module` is freed. Freeing the lender still releases its
 * blobs. Threads may borrow from one lender at the same time. Returns whether there was memory. */
bool module_borrow(struct module *module, const struct module *lender);

/* A copy to rewrite, with the same value ids. It shares the weights, and borrows names and attributes. Only
 * constants keep their facts. */
struct module *module_clone(const struct module *module);

/* Takes work from what its limit allows for folding, if that much is left. */
bool module_affords_folding(struct module *module, double work);

struct graph *graph_create(struct module *module, struct node *owner);
bool graph_add_input(struct graph *graph, struct value *value);
bool graph_add_output(struct graph *graph, struct value *value);

/* With a Dyn fact. */
struct value *value_create(struct graph *graph, const char *name);

/* Makes a value a constant, and returns its elements to fill in. The shape must be checked. */
void *value_make_constant(struct value *value, orun_type type, const orun_shape *shape);

/* Whether it is a constant that no node makes. */
static inline bool value_is_weight(const struct value *value) {
    return value->fact.data && !value->producer;
}

/* Frees a constant's elements. Its type and shape remain. */
void value_release_data(struct value *value);

/* A node with all its inputs and outputs left out, and not yet in the graph's order. */
struct node *node_create(struct graph *graph, const struct op *op, int opset, int input_count,
                         int output_count);

/* Puts a node before another, or last if that is NULL. */
void node_insert(struct node *node, struct node *before);

/* Takes a node out of its graph, with its subgraphs, and gives up its uses. Its `next` stays valid. */
void node_remove(struct node *node);

/* These keep `use_count` and `producer` right. `value` may be NULL. */
void node_set_input(struct node *node, int index, struct value *value);
void node_set_output(struct node *node, int index, struct value *value);

/* Changes the number of inputs; new ones are left out. Returns whether there was memory for it. */
bool node_resize_inputs(struct node *node, int count);

static inline struct value *node_input(const struct node *node, int index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

static inline struct value *node_output(const struct node *node, int index) {
    return index < node->output_count ? node->outputs[index] : NULL;
}

/* The first attribute from position `index` on that holds a graph, or NULL. */
static inline struct attribute *node_subgraph_from(const struct node *node, ptrdiff_t index) {
    while (index < node->attribute_count && node->attributes[index].type != ATTRIBUTE_GRAPH)
        index++;
    return index < node->attribute_count ? &node->attributes[index] : NULL;
}

/* `each` is the attribute. */
#define FOR_EACH_SUBGRAPH(each, node)                                     \
    for (struct attribute * (each) = node_subgraph_from(node, 0); (each); \
         (each) = node_subgraph_from(node, (each) - (node)->attributes + 1))

/* Whether it is this operator of the default domain. `node` may be NULL. */
bool node_is(const struct node *node, const char *name);

/* Visits each place where a node reads a value: its inputs, and all the inputs and outputs within its
 * subgraphs, whether the value there is an outer one or not. */
typedef void read_visitor(void *context, struct value **place);
void node_visit_reads(struct node *node, read_visitor *visit, void *context);

/* "node 'conv1' (Conv)", or "the Conv that makes 'y'" for a node with no name. */
struct text node_text(const struct node *node);

#endif
