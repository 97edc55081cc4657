/* Elementwise steps, for any operator to use. Inputs are broadcast to the shape of the outputs. */
#ifndef LOWER_ELEMENTWISE_H
#define LOWER_ELEMENTWISE_H

#include "kernels/chain.h"
#include "lower/lower.h"

struct map_request {
    const struct kernel *kernel; /* built on map_run */
    struct {
        const struct view *view;
        orun_type computed;    /* what the row function sees; the default is the view's type */
    } operands[LOOP_OPERANDS]; /* the one output, then the inputs */
    float constants[MAP_CONSTANTS];
    double flops;       /* for one element; the default suits a cheap plain loop */
    bool takes_singles; /* as a kernel from MAP_ROW with several inputs does */
};

void lower_map(struct lowering *lower, const struct map_request *request);

/* A new view for an elementwise result, laid out as the largest of the inputs. NULL inputs are passed over.
 */
struct view lower_new_like(struct lowering *lower, orun_type type, const orun_shape *shape,
                           const struct view *const *inputs, int count);

/* An operation in float32, with a result of the given type. `b` is NULL for a unary one. Operations that
 * follow one another on one shape become a single step, and what only they read never reaches memory. */
struct view lower_vector(struct lowering *lower, orun_type type, enum vector_op op, const struct view *a,
                         const struct view *b, float alpha, float beta);

/* For chain.c: fills in a map's loop and operands, and returns the scratch that it needs. */
size_t map_lay_out(struct map_parameters *map, const struct view *const *views, const orun_type *computed,
                   int outputs, int count);

/* The set of its inputs that are one number in each tile. */
unsigned map_singles(const struct map_parameters *map);

/* The elements that a row of its scratch has room for. */
size_t map_tile(const struct map_parameters *map);

#endif
