/* Combinators, which make one model of several. docs/making-models.md gives their rules. */
#ifndef ONNXRUN_COMPOSE_H
#define ONNXRUN_COMPOSE_H

#include <onnxrun/build.h>

/* Inputs and outputs are matched by position. */
typedef enum orun_combinator {
    ORUN_ADD,   /* f(x) + g(x) + ... */
    ORUN_CHAIN, /* ...g(f(x)) */
    ORUN_CONCAT /* f(x), g(x), ... joined along the last axis */
} orun_combinator;

/* A NULL pointer, or a zero in any field, gives the default. */
typedef struct orun_compose_options {
    const orun_allocator *allocator;
    const char *const *names; /* for messages, one for each model; the default is its position and name */
    /* Examples of the first inputs and outputs, which settle widths that the models leave open. Only their
     * shapes are read: the rank and, from rank 2, the last size. */
    const orun_value *sample_inputs, *sample_outputs;
    size_t sample_input_count, sample_output_count;
} orun_compose_options;

/* Makes a new graph of one or more models. They stay unchanged, and may be freed at once. Their weights are
 * shared, not copied. Models that do not fit together give ORUN_ERROR_MODEL, with the names of both. */
ORUN_API orun_status orun_compose(orun_combinator combinator, orun_graph *const *models, size_t count,
                                  const orun_compose_options *options, orun_graph **graph, orun_error *error);

#endif
