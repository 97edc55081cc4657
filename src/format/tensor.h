/* From a TensorProto or a SparseTensorProto to elements in memory. */
#ifndef FORMAT_TENSOR_H
#define FORMAT_TENSOR_H

#include "format/external.h"
#include "graph/graph.h"

struct tensor_reader {
    struct source *source;     /* that the messages were parsed from */
    struct external *external; /* NULL where external data is refused */
    struct pool *pool;         /* owns the bytes of strings, and tensors that have no holder */
    struct pool *scratch;
    const orun_limits *limits;
    uint64_t total, densified; /* bytes so far: of all tensors, and of those that were sparse */
    bool may_stay_packed;      /* if the next tensor is large and of 4 bits; its holder is then `packed` */
    orun_error *error;
};

/* With a `holder`, these also make that value the constant, and it owns the elements. */
orun_status read_tensor(struct tensor_reader *reader, const Onnx__TensorProto *proto, struct value *holder,
                        orun_value *tensor);
orun_status read_sparse_tensor(struct tensor_reader *reader, const Onnx__SparseTensorProto *proto,
                               struct value *holder, orun_value *tensor);

/* What a tensor would take in memory; 0 if its type or shape is bad. */
size_t tensor_claimed_bytes(int32_t type, const int64_t *dims, size_t rank);

/* Fails if sparse tensors may not take so much. */
orun_status check_densified(const struct tensor_reader *reader, uint64_t bytes);

/* These check a number from a file. */
orun_status read_rank(size_t rank, orun_shape *shape, orun_error *error);
orun_status read_element_type(int32_t number, orun_type *type, orun_error *error);

/* Makes terminated copies in the pool. Returns whether there was memory for them. */
bool copy_strings(struct pool *pool, const ProtobufCBinaryData *from, size_t count, orun_string *to);

#endif
