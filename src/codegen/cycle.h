/* What Loop and Scan have in common: a body that runs turn after turn. */
#ifndef CODEGEN_CYCLE_H
#define CODEGEN_CYCLE_H

#include "codegen/author.h"

/* A tensor that has a slice for each turn. */
struct pile {
    struct held whole;
    int64_t axis; /* may be negative */
    bool backwards;
};

/* The body takes the turn's number if it is `numbered`, the carried values and a slice of each source. It
 * gives the carried values and a slice of each stack. */
struct cycle {
    const struct node *node;
    const struct graph *body;
    int64_t turns;             /* at most; -1 if that is not known */
    const struct value *limit; /* that holds the most turns, if they are not known; or NULL */
    bool numbered;             /* then the first carried value is a condition */
    bool heeded;               /* it stops when that is false */
    int carried_count, source_count, stack_count;
    struct held *carried;          /* the first values, and afterwards the last */
    struct pile *sources, *stacks; /* of a stack, `whole` is filled in; its region may be set beforehand */
};

/* As a C loop where one plan serves every turn, and otherwise turn by turn. */
orun_status add_cycle(struct author *author, struct cycle *cycle);

/* The shape in which the body of a Loop takes the turn's number or the condition. */
orun_shape single_shape(const struct graph *body, int input);

#endif
