/* Names that do not collide. */
#ifndef BUILD_NAMES_H
#define BUILD_NAMES_H

#include "base/table.h"
#include "graph/graph.h"

/* Start it as {.scratch = ..., .home = ...}. */
struct names {
    struct pool *scratch, *home; /* for the table, and for the names that are made */
    struct table taken;
};

bool names_taken(const struct names *names, const char *name);

/* Takes `wanted`, which is not copied, or else the first free one of wanted_2, wanted_3... NULL when memory
 * runs out. */
const char *names_claim(struct names *names, const char *wanted);

/* Whether names_claim could have given `name` for `wanted`. */
bool name_stands_for(const char *name, const char *wanted);

/* Gives each value a name of its own. The main graph's inputs and outputs choose first, and subgraphs last.
 * Returns whether there was memory. */
bool name_values_apart(struct module *module, struct pool *scratch);

#endif
