/* The state of one inference, shared by the files of this folder. */
#ifndef INFER_INFERENCE_H
#define INFER_INFERENCE_H

#include "infer/infer.h"

/* Who stated a part of a fact: a node, or else the weight or the declaration of a value. */
struct origin {
    const struct node *node;
    const struct value *value;
};

/* The parts of a fact that each have an origin. Axis i is PART_DIMS + i. */
enum { PART_TYPE, PART_RANK, PART_DIMS, PART_COUNT = PART_DIMS + MAX_RANK };

/* A node, as the worklist sees it. */
struct work_item {
    struct node *node;
    struct work_item *next_in_graph, *next_queued;
    bool holds_subgraph, queued;
    bool unfinished; /* its rule may make more of what it has just learnt */
    bool evaluated;  /* or tried and failed, which a run will report */
    const char *why_dyn;
    struct origin origin;
};

struct reader {
    struct work_item *task;
    struct reader *next;
};

/* What inference keeps beside a value. A read from within a subgraph counts as one by the node that holds
 * it. */
struct note {
    struct work_item *producer;
    struct reader *readers;
    struct origin self;
    const struct origin **origins; /* of each part; NULL unless the inference `explains` */
};

struct queue {
    struct work_item *head, *tail;
};

/* What inference keeps beside a graph. */
struct worklist {
    struct work_item *tasks; /* in the graph's order */
    struct queue due;
    struct queue wide;   /* nodes with many places or a subgraph wait, so that one pass serves many changes */
    struct pool scratch; /* for one rule at a time */
};

/* A fact as it was before a declaration was tried. */
struct undo {
    struct value *value;
    struct fact fact;
};

enum { SMALLEST_BUDGET = 1 << 14 };

struct inference {
    struct module *module;
    struct symbols *symbols;
    node_evaluator *evaluate;
    orun_error *error;
    struct pool pool;
    struct note *notes;         /* by value id */
    struct worklist *worklists; /* by graph id */

    /* Nested subgraphs and false declarations make for repeated work. Each rule applied takes one from this;
     * once it is spent neither is tried any more, which loses only precision. */
    int64_t budget;

    bool explains; /* it keeps track of origins, which only messages need */

    bool may_bind;
    LIST(const struct origin *) binders; /* of each binding of a symbol, in order */

    bool declaring; /* facts rest on declarations, so they only fill in what is Dyn, and can be undone */
    LIST(struct undo) journal;
};

static inline struct note *note_of(const struct inference *inference, const struct value *value) {
    return &inference->notes[value->id];
}

/* A node's inputs and then its outputs are its places. NULL where one is left out. */
static inline struct value *node_place(const struct node *node, int place) {
    return place < node->input_count ? node->inputs[place] : node->outputs[place - node->input_count];
}

/* worklist.c */

/* Makes the notes, the worklists and the budget. Returns whether there was memory. */
bool inference_prepare(struct inference *inference);
void inference_release(struct inference *inference);

/* Makes the task of a node, and those of its subgraphs. NULL when memory runs out. */
struct work_item *task_create(struct inference *inference, struct node *node);

/* Does nothing for NULL, or for a task that is already due. */
void task_enqueue(struct inference *inference, struct work_item *task);

/* Forgets the facts of a graph and its subgraphs, constants aside, and queues every node. */
void graph_forget(struct inference *inference, struct graph *graph);

/* Applies rules until the graph's worklist is empty. */
orun_status graph_settle(struct inference *inference, struct graph *graph);

/* Queues the nodes that make and read a value. */
void value_wake(struct inference *inference, const struct value *value);

/* Gives a value a more precise type and shape, and wakes it if that is a change. `origin` is credited with
 * what is new, unless it only passed that on; it is NULL where bindings were substituted. */
orun_status value_refine(struct inference *inference, struct value *value, const struct fact *fact,
                         const struct origin *origin);

/* Gives a value that can carry elements these, or its `data` if they are all numbers. */
orun_status value_set_elements(struct inference *inference, struct value *value, const int64_t *elements);

/* Gives a value of known type and shape a copy of these bytes as its `data`. */
orun_status value_set_data(struct inference *inference, struct value *value, const void *data);

/* Substitutes the bindings in a value's fact. */
orun_status value_resolve(struct inference *inference, struct value *value);

/* apply.c */

/* Applies a node's rule, and keeps what it learnt. */
orun_status task_apply(struct inference *inference, struct work_item *task);

/* explain.c */

/* Notes the origins of the parts in which `fact` differs from the value's own. */
void origins_record(struct inference *inference, const struct value *value, const struct fact *fact,
                    const struct origin *origin);

/* Adds to a rule's error the node, its facts, and where those in conflict came from. */
void explain_failure(const struct inference *inference, const struct rule *rule);

/* Sets `why_dyn` throughout a graph whose facts are final. */
void explain_dyn(const struct inference *inference, const struct graph *graph);

/* declared.c */

/* Lets the declarations of the main graph's other values fill in what is Dyn, or warns of them. */
orun_status declarations_apply(struct inference *inference);

/* Adds to module->warnings. */
orun_status module_warn(struct module *module, const orun_error *warning, orun_error *error);

#endif
