/* StringNormalizer, which drops stop words and changes the case of the rest. */
#include "base/table.h"
#include "lower/lower.h"
#include "ops/text/letter_case.h"
#include "ops/text/text.h"

enum case_action { CASE_KEEP, CASE_LOWER, CASE_UPPER };

struct normalizer {
    int action;
    bool ignores_case; /* of stop words, which are then kept in lower case */
    struct table stop_words;
    const struct case_rules *rules; /* NULL if no case is ever changed */
};

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    TRY(rule_ranks(rule, x, y, 0));
    if (fact_has_rank(x) && x->shape.rank != 1) {
        TRY(rule_shape(rule, x, &(orun_shape){2, {1, DIM_DYN}}));
        TRY(rule_dim(rule, y, 0, 1));
    }
    if (!attribute_list(rule->node, "stopwords").shape.dims[0])
        return infer_same_shape(rule);
    rule->why_dyn = "it depends on the data";
    return ORUN_OK;
}

static orun_status prepare(struct preparation *preparation) {
    const struct node *node = preparation->node;
    struct pool *pool = preparation->pool;
    orun_error *error = preparation->error;
    struct normalizer *normalizer = POOL_NEW(pool, struct normalizer, 1);
    if (!normalizer)
        return FAIL_MEMORY(error);
    preparation->node->prepared = normalizer;
    orun_value words = attribute_list(node, "stopwords");
    TRY(attribute_choice(node, "case_change_action", "NONE LOWER UPPER", &normalizer->action, error));
    normalizer->ignores_case = words.shape.dims[0] && !attribute_int(node, "is_case_sensitive", 0);
    if (normalizer->action != CASE_KEEP || normalizer->ignores_case)
        TRY(case_rules_create(attribute_string(node, "locale", ""), pool, &normalizer->rules, error));
    for (int64_t i = 0; i < words.shape.dims[0]; i++) {
        orun_string word = string_at(&words, i);
        if (normalizer->ignores_case)
            TRY(change_case(normalizer->rules, false, pool, &word, error));
        if (!table_put(&normalizer->stop_words, pool, word.data, word.size, normalizer))
            return FAIL_MEMORY(error);
    }
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    const struct normalizer *normalizer = host->node->prepared;
    orun_value y = *host->inputs[0];
    int64_t count = shape_count(&y.shape), kept = 0;
    void *scratch;
    TRY(host_scratch(host, tensor_bytes(&y), &scratch));
    orun_string *words = scratch;
    for (int64_t i = 0; i < count; i++) {
        orun_string word = string_at(&y, i), compared = word;
        if (normalizer->ignores_case)
            TRY(change_case(normalizer->rules, false, host->pool, &compared, host->error));
        if (table_get(&normalizer->stop_words, compared.data, compared.size))
            continue;
        if (normalizer->action == CASE_LOWER && normalizer->ignores_case)
            word = compared;
        else if (normalizer->action != CASE_KEEP)
            TRY(change_case(normalizer->rules, normalizer->action == CASE_UPPER, host->pool, &word,
                            host->error));
        words[kept++] = word;
    }
    if (count && !kept)
        words[kept++] = (orun_string){"", 0};
    y.shape.dims[y.shape.rank - 1] = kept;
    y.data = words;
    return host_output(host, 0, &y);
}

const struct op op_string_normalizer = {
    .name = "StringNormalizer",
    .since = 10,
    .inputs = "s",
    .outputs = "s",
    .attributes = "case_change_action:string is_case_sensitive:int locale:string stopwords:strings",
    .infer = infer,
    .prepare = prepare,
    .run = run,
};
