/* Runs a chain of vector operations over each tile of a map. */
#include "kernels/chain.h"

#include "kernels/isa.h"

static float *row_named(void *const *rows, const struct task *task, int name) {
    const struct links *links = chain_links(task->parameters);
    if (name < CHAIN_FIRST_TEMPORARY)
        return rows[name];
    return (float *)((char *)task->scratch + links->temporaries) +
           (name - CHAIN_FIRST_TEMPORARY) * links->temporary_floats;
}

ALWAYS_INLINE struct row_input input_named(void *const *rows, const struct task *task,
                                           const struct link *link, int name) {
    const struct map_parameters *map = task->parameters;
    if (name == CHAIN_CONSTANT)
        return (struct row_input){&link->constant, 0};
    return (struct row_input){row_named(rows, task, name), !(map->singles >> name & 1)};
}

static enum fault chain_row(void *const *rows, int64_t count, const struct task *task) {
    const struct links *links = chain_links(task->parameters);
    for (const struct link *link = links->at; link < links->at + links->count; link++)
        task->isa->chain->rows[link->op](
            row_named(rows, task, link->out), input_named(rows, task, link, link->a),
            input_named(rows, task, link, link->b), count, link->alpha, link->beta);
    return FAULT_NONE;
}

KERNEL(map_chain) {
    return map_run(task, chain_row);
}
