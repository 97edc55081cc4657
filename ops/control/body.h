/* The subgraph of a control-flow operator: inferring it, and running it turn after turn. */
#ifndef OPS_CONTROL_BODY_H
#define OPS_CONTROL_BODY_H

#include "graph/host.h"

#define CONTROL_RULES {'_', CLASSIC_TYPES, 1}, {'_', TYPE(BFLOAT16), 16}, NARROW_RULES('_', 19)

/* Of a bool tensor with one element. */
static inline bool condition_holds(const orun_value *condition) {
    return *(const uint8_t *)condition->data != 0;
}

/* body_rule.c */

orun_status rule_subgraph_counts(struct rule *rule, const char *attribute, size_t inputs, size_t outputs);

/* Passes on the error of a subgraph that cannot run, where it is sure to be reached. */
orun_status rule_subgraph_fails(struct rule *rule, const char *attribute);

/* Whether two facts allow one kind and one element type. */
bool facts_alike(const struct fact *a, const struct fact *b);

/* The inference of a "body", of which some outputs are fed back as inputs. */
struct body_facts {
    int carried, first_input, first_output; /* how many are fed back, and where they are in the body */
    struct fact *initial;                   /* the inputs of the first turn, for the operator to fill in */
    struct fact *first_outputs;             /* of the first turn */
    struct fact *inputs, *outputs;          /* of every turn */
    bool possible;
};

/* Allocates the facts, all Dyn. */
orun_status body_facts_open(struct rule *rule, struct body_facts *facts);

/* Weakens the inputs until they hold for the outputs too. */
orun_status body_facts_settle(struct rule *rule, struct body_facts *facts);

/* Fails if an output of the body cannot be a tensor. */
orun_status rule_body_tensor(struct rule *rule, const struct body_facts *facts, int output);

/* States the node's first outputs, which are the carried values after `fewest` to `most` turns. */
orun_status rule_carried(struct rule *rule, const struct body_facts *facts, int64_t fewest, int64_t most);

/* body.c */

struct body {
    struct host *host;
    const struct graph *graph;
    orun_value *inputs;
    const orun_value **outputs;
    struct block *blocks; /* for each input */
    struct stack *stacks; /* for each output, zeroed */
    struct block *piles;  /* for each output, to gather slices in while their number is not known */
};

/* Makes the node's "body" ready to run. This takes up host_scratch and host_blocks. */
orun_status body_open(struct host *host, struct body *body);

orun_status body_run(struct body *body, int64_t turn);

/* Makes outputs the next turn's inputs. They take over the memory, and may change shape and swap places. */
orun_status body_carry(struct body *body, int first_input, int first_output, int count);

/* Makes an input one position of a tensor's axes [first, end), which count as one and are dropped. */
orun_status body_feed(struct body *body, int input, const orun_value *tensor, int first, int end,
                      int64_t position);

/* Fails unless an output is a tensor. */
orun_status body_tensor(const struct body *body, int output);

#endif
