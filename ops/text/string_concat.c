/* StringConcat. */
#include "graph/host.h"
#include "lower/view.h"

#include <string.h>

static orun_status infer(struct rule *rule) {
    return rule_broadcast(rule, rule->inputs, 2, rule->outputs[0], 0);
}

static bool join(struct pool *pool, orun_string a, orun_string b, orun_string *joined) {
    if (!a.size || !b.size) {
        *joined = a.size ? a : b;
        return true;
    }
    char *bytes = pool_allocate(pool, 1, a.size + b.size);
    if (!bytes)
        return false;
    memcpy(bytes, a.data, a.size);
    memcpy(bytes + a.size, b.data, b.size);
    *joined = (orun_string){bytes, a.size + b.size};
    return true;
}

static orun_status run(struct host *host) {
    const orun_shape *shape = &host->rule->outputs[0]->shape;
    void *data;
    TRY(host_tensor(host, 0, ORUN_STRING, shape, &data));
    if (!shape_count(shape))
        return ORUN_OK;
    struct view views[2];
    for (int i = 0; i < 2; i++) {
        views[i] = (struct view){ORUN_STRING, .shape = host->inputs[i]->shape};
        view_lay_out(&views[i], layout_row_major());
        views[i] = view_broadcast(&views[i], shape);
    }
    struct loop loop;
    loop_over(&loop, (const struct view *[]){&views[0], &views[1]}, 2);
    const orun_string *a = host->inputs[0]->data, *b = host->inputs[1]->data;
    orun_string *joined = data;
    struct cursor cursor = {0};
    for (int64_t i = 0, count = shape_count(shape); i < count; i++, cursor_next(&cursor, &loop))
        if (!join(host->pool, a[cursor.offsets[0]], b[cursor.offsets[1]], &joined[i]))
            return FAIL_MEMORY(host->error);
    return ORUN_OK;
}

const struct op op_string_concat = {
    .name = "StringConcat",
    .since = 20,
    .inputs = "ss",
    .outputs = "s",
    .infer = infer,
    .run = run,
};
