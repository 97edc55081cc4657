/* The step of an operator that draws random numbers. */
#ifndef OPS_RANDOM_RANDOM_H
#define OPS_RANDOM_RANDOM_H

#include "lower/lower.h"
#include "ops/random/random_kernel.h"

struct draw {
    const struct kernel *kernel;
    struct random_parameters parameters; /* those of the distribution */
    const struct view *x, *ratio;        /* of any real type; or NULL */
    const struct view *mask;             /* dense; or NULL */
};

/* Makes the node's first output. Its stream goes on from run to run. It starts from the `seed` attribute, an
 * int or a float, or else from the session's seed and the node's place in the model. */
orun_status lower_draw(struct lowering *lower, struct draw draw);

#endif
