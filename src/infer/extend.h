/* Inference that keeps up with a module as it grows. Each step costs only what it changes. */
#ifndef INFER_EXTEND_H
#define INFER_EXTEND_H

#include "infer/infer.h"

struct inference;

/* For a module with no nodes yet. All its errors go to `error`, which must not be NULL. NULL on failure. */
struct inference *inference_open(struct module *module, node_evaluator *evaluate, orun_error *error);

/* Until this, symbols keep their bindings, and a fact must be resolved before it is read. Accepts NULL. */
void inference_close(struct inference *inference);

/* Takes in a new node, and passes what it implies forwards and backwards. */
orun_status inference_add(struct inference *inference, struct node *node);

/* Does the same for a statement about a value. */
orun_status inference_state(struct inference *inference, struct value *value, const struct fact *fact);

#endif
