/* The random stream of a node: SplitMix64, which scrambles a counter. */
#ifndef OPS_RANDOM_RANDOM_H
#define OPS_RANDOM_RANDOM_H

#include "graph/host.h"

struct random {
    uint64_t counter;
};

/* The node's stream, which takes up its host_state and so goes on from run to run. It starts from the `seed`
 * attribute, an int or a float, or else from the session's seed and the node's place in the model. */
orun_status random_of_node(struct host *host, struct random **random);

static inline uint64_t random_bits(struct random *random) {
    uint64_t bits = random->counter += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* Uniform in [0, 1). */
static inline double random_unit(struct random *random) {
    return (double)(int64_t)(random_bits(random) >> 11) * 0x1p-53;
}

#endif
