/* Every limit on what a file may ask of the loader. Past one, the error is ORUN_ERROR_LIMIT and names it.
 * The rank of a tensor has its limit in the API, as ORUN_MAX_RANK. */
#ifndef FORMAT_LIMITS_H
#define FORMAT_LIMITS_H

enum {
    /* Subgraphs and calls of functions within each other. Every pass over a graph recurses this deep. */
    MAX_NESTING = 64,

    /* Messages within each other. A subgraph takes three: a node, its attribute and the graph. */
    MAX_MESSAGE_DEPTH = 3 * MAX_NESTING + 16,

    /* A file without its large tensors. protobuf-c takes no more. */
    MAX_STRUCTURE_MIB = 2047,

    /* What comes through a pipe, and so is held whole, and what one encoded value may take. Protobuf
     * writers stop here too. */
    MAX_STREAM_MIB = 2047,

    /* These two bound what a small file can grow into. The memory that inlining all calls takes: */
    MAX_INLINED_MIB = 256,

    /* All sparse tensors, once they are dense. */
    MAX_DENSIFIED_MIB = 512,
};

#define MIB(count) ((size_t)(count) << 20)

#endif
