/* Seeds a node's random stream. */
#include "ops/random/random.h"

#include <string.h>

struct state {
    bool seeded;
    struct random random;
};

/* Sends seeds that are close to places in the stream that are far apart. */
static uint64_t scatter(uint64_t seed) {
    return random_bits(&(struct random){seed});
}

static uint64_t first_counter(const struct host *host) {
    const struct attribute *seed = attribute_find(host->node, "seed");
    if (!seed) /* a value's id, unlike a node's position, is the same with rewrites and without */
        return scatter(scatter(host->seed) + host->node->outputs[0]->id);
    if (seed->type == ATTRIBUTE_INT)
        return scatter((uint64_t)seed->ints[0]);
    uint32_t bits;
    memcpy(&bits, seed->floats, sizeof bits);
    return scatter(bits);
}

orun_status random_of_node(struct host *host, struct random **random) {
    void *memory;
    TRY(host_state(host, sizeof(struct state), &memory));
    struct state *state = memory;
    if (!state->seeded)
        *state = (struct state){true, {first_counter(host)}};
    *random = &state->random;
    return ORUN_OK;
}
