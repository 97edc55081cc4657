/* Gathers the pieces of strings into a tensor with one more axis. */
#include "ops/text/text.h"

orun_status rule_pieces(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    rule->why_dyn = "it depends on the data";
    TRY(rule_ranks(rule, x, y, 1));
    return fact_has_rank(x) ? rule_same_dims(rule, x, 0, y, 0, x->shape.rank) : ORUN_OK;
}

orun_status output_pieces(struct host *host, cutter *cut, void *context, orun_string padding,
                          struct pieces *pieces) {
    const orun_value *x = host->inputs[0];
    int64_t count = shape_count(&x->shape), most = 0;
    pieces->counts = POOL_NEW(host->pool, int64_t, (size_t)count);
    if (!pieces->counts)
        return FAIL_MEMORY(host->error);
    for (int64_t i = 0; i < count; i++) {
        size_t before = pieces->list.count;
        TRY(cut(host, context, string_at(x, i), pieces));
        pieces->counts[i] = (int64_t)(pieces->list.count - before);
        most = max_i64(most, pieces->counts[i]);
    }
    orun_shape shape = x->shape;
    shape.dims[shape.rank++] = most;
    void *data;
    TRY(host_tensor(host, 0, ORUN_STRING, &shape, &data));
    orun_string *to = data;
    const orun_string *from = pieces->list.items;
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < most; j++)
            *to++ = j < pieces->counts[i] ? *from++ : padding;
    return ORUN_OK;
}
