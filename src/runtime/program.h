/* A program: a module that is ready to plan. It holds all that depends on no shape. */
#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include "lower/draft.h"

struct program {
    struct module *module;
    const struct isa *isa;
    bool optimized;
    size_t node_count; /* in all graphs */
    /* By value id: the position of the last node of the value's own graph that reads it, even through a
     * subgraph; SIZE_MAX for an output of that graph. */
    size_t *last_read;
    derived_list *derived; /* by the position of a node; the only part that ever changes */
};

/* Takes a module with fresh facts, whose defaults are not to be overridden. Optimizes it, packs its weights
 * and numbers its nodes. The module belongs to the program whatever happens. */
orun_status program_create(struct program *program, struct module *module, const struct isa *isa,
                           bool optimize, orun_error *error);
void program_free(struct program *program);

#endif
