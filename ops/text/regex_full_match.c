/* RegexFullMatch. */
#include "graph/host.h"
#include "lower/lower.h"
#include "ops/text/regex.h"
#include "ops/text/text.h"

static orun_status prepare(struct preparation *preparation) {
    const struct regex *regex;
    TRY(regex_compile(attribute_text(preparation->node, "pattern"), true, preparation->pool, &regex,
                      preparation->error));
    preparation->node->prepared = regex;
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    const orun_value *x = host->inputs[0];
    struct searcher *searcher;
    void *results;
    TRY(searcher_create(host->node->prepared, host->pool, &searcher, host->error));
    TRY(host_tensor(host, 0, ORUN_BOOL, &x->shape, &results));
    for (int64_t i = 0, count = shape_count(&x->shape); i < count; i++) {
        struct match_span match;
        TRY(searcher_find(searcher, string_at(x, i), 0, &match, host->error));
        ((uint8_t *)results)[i] = match.found;
    }
    return ORUN_OK;
}

const struct op op_regex_full_match = {
    .name = "RegexFullMatch",
    .since = 20,
    .inputs = "s",
    .outputs = "b",
    .attributes = "pattern:string",
    .infer = infer_same_shape,
    .prepare = prepare,
    .run = run,
};
