/* The default limits, and the message for one that is passed. */
#include "base/limits.h"

#include <inttypes.h>

const orun_limits default_limits = {.nesting = 64,
                                    .nodes = 1 << 21,
                                    .expanded_bytes = 512 << 20,
                                    .tensor_bytes = UINT64_C(16) << 30,
                                    .total_bytes = UINT64_C(128) << 30,
                                    .folding_work = UINT64_C(16) << 30};

/* Nothing real comes near the ceiling, and sums of a few limits cannot overflow. */
static void adjust(uint64_t *limit, uint64_t wanted) {
    const uint64_t ceiling = UINT64_C(1) << 56;
    *limit = wanted > ceiling ? ceiling : wanted ? wanted : *limit;
}

orun_status limits_adjust(orun_limits *limits, const orun_limits *wanted, orun_error *error) {
    enum { DEEPEST = 256 }; /* every pass over a graph recurses this deep */
    if (wanted->nesting > DEEPEST)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the limit `nesting` is %" PRIu64 ", but can be at most %d",
                    wanted->nesting, DEEPEST);
    adjust(&limits->nesting, wanted->nesting);
    adjust(&limits->nodes, wanted->nodes);
    adjust(&limits->expanded_bytes, wanted->expanded_bytes);
    adjust(&limits->tensor_bytes, wanted->tensor_bytes);
    adjust(&limits->total_bytes, wanted->total_bytes);
    adjust(&limits->folding_work, wanted->folding_work);
    return ORUN_OK;
}

orun_status fail_past_limit(const char *name, uint64_t limit, const char *what, uint64_t bytes,
                            orun_error *error) {
    return FAIL(error, ORUN_ERROR_LIMIT, "%s would take %" PRIu64 " bytes, but the limit `%s` is %" PRIu64,
                what, bytes, name, limit);
}
