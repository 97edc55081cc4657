/* What an operator works with when it computes directly, through `run`. */
#ifndef GRAPH_HOST_H
#define GRAPH_HOST_H

#include "graph/rule.h"

struct host {
    const struct node *node;
    const orun_value *const *inputs; /* NULL where one is left out; tensors are row-major */
    struct rule *rule; /* already applied to these inputs, so it holds the outputs' types and static shapes */
    struct pool *pool; /* lasts until the next run: for the bytes of strings and the members of containers */
    const struct isa *isa;
    orun_error *error;
    const struct host_calls *calls;
    void *context;
};

/* The runtime's side of the functions below. */
struct host_calls {
    orun_status (*tensor)(struct host *host, int index, orun_type type, const orun_shape *shape, void **data);
    void (*container)(struct host *host, int index, const orun_value *value);
    orun_status (*scratch)(struct host *host, size_t size, void **data);
    orun_status (*blocks)(struct host *host, size_t count, struct block **blocks);
    struct fact (*inferred)(const struct host *host, int index);
    orun_status (*call)(struct host *host, const struct graph *graph, const orun_value *inputs,
                        const orun_value **outputs);
    struct block *(*result)(const struct host *host, const struct graph *graph, int index);
};

#define HOST_FAIL(host, ...) FAIL((host)->error, ORUN_ERROR_INPUT, __VA_ARGS__)

static inline const orun_value *host_input(const struct host *host, int index) {
    return index < host->node->input_count ? host->inputs[index] : NULL;
}

/* Makes an output a tensor, checking its size, and gives its elements to fill in. It may be called again for
 * the same output, which loses the elements. It works for an output that the node leaves out, too. */
static inline orun_status host_tensor(struct host *host, int index, orun_type type, const orun_shape *shape,
                                      void **data) {
    return host->calls->tensor(host, index, type, shape, data);
}

/* Makes an output a copy of any value. A container's members are shared, as they never change once they are
 * in the pool; so are the bytes of strings. */
orun_status host_output(struct host *host, int index, const orun_value *value);

/* The same, but a tensor's elements are shared too. They must last the run, and the model must not give this
 * output out. */
static inline void host_share(struct host *host, int index, const orun_value *value) {
    host->calls->container(host, index, value);
}

/* Working memory, not zeroed, valid until `run` returns. It is reused, so a later run allocates nothing. */
static inline orun_status host_scratch(struct host *host, size_t size, void **data) {
    return host->calls->scratch(host, size, data);
}

/* The node's own blocks, always as many, to grow with the pool's allocator. The session frees them. */
static inline orun_status host_blocks(struct host *host, size_t count, struct block **blocks) {
    return host->calls->blocks(host, count, blocks);
}

/* What inference found of an output that is not left out, with this run's sizes in the place of symbols. */
static inline struct fact host_inferred(const struct host *host, int index) {
    return host->calls->inferred(host, index);
}

/* Runs a subgraph. Its inputs are read in place. Its outputs are its own, and are overwritten by its next
 * run, so copy those that are to be fed back. A branch, whose `inputs` is NULL, makes them in the
 * memory of the node's own; a cache that grew is then NULL. */
static inline orun_status host_call(struct host *host, const struct graph *graph, const orun_value *inputs,
                                    const orun_value **outputs) {
    return host->calls->call(host, graph, inputs, outputs);
}

/* The memory of a tensor that a body gave. Trading another block for it keeps the tensor without a copy. */
static inline struct block *host_result(const struct host *host, const struct graph *graph, int index) {
    return host->calls->result(host, graph, index);
}

#endif
