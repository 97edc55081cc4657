/* A model while it is being changed: what mutator.c, for nodes, shares with tensors.c. */
#ifndef FUZZ_MUTATION_H
#define FUZZ_MUTATION_H

#include "support.h"

#include "base/memory.h"
#include "onnx.pb-c.h"

/* The lists hold the parts of all graphs and functions, as they were before the present change. */
struct mutation {
    uint64_t state;
    struct pool pool;
    Onnx__ModelProto *model;
    LIST(Onnx__NodeProto *) nodes;
    LIST(Onnx__AttributeProto *) attributes;
    LIST(Onnx__TensorProto *) tensors;
    LIST(char *) names;
};

typedef void change(struct mutation *m);

#define BELOW(count) random_below(&m->state, count)
#define ANY_OF(array) ((array)[BELOW(COUNT_OF(array))])
#define ANY_IN(list) ((list).count ? (list).items[BELOW((list).count)] : NULL)

/* For a repeated field of a message. GROW adds a zeroed item at the end, and yields it. */
#define GROW(message, field)                                                                          \
    (*((message)->field = grown(m, (message)->field, (message)->n_##field, sizeof *(message)->field), \
       &(message)->field[(message)->n_##field++]))
void *grown(struct mutation *m, const void *items, size_t count, size_t size);
void *new_message(struct mutation *m, const ProtobufCMessageDescriptor *descriptor);

/* Near the old one, small, or at an edge of some type. */
int64_t odd_integer(struct mutation *m, int64_t old);
double odd_real(struct mutation *m);
void change_text(struct mutation *m, ProtobufCBinaryData *text);
char *new_name(struct mutation *m);

change resize_everywhere, resize_axis, change_rank, make_empty_and_vast, change_type, change_elements,
    change_feeding, change_strides;

/* Adds a small initializer, and returns its name. */
char *add_tensor(struct mutation *m);

#endif
