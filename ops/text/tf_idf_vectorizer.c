/* TfIdfVectorizer. Each token of the input is looked up once, and then its n-grams are counted. */
#include "base/table.h"
#include "ops/ml/dictionary.h"
#include "ops/text/tf_idf_kernel.h"

enum mode { MODE_TF, MODE_IDF, MODE_TFIDF };

struct vectorizer {
    struct dictionary tokens, dictionary;
    struct table known; /* from keys to grams, while they are being added */
    int64_t *keys;
    struct gram *grams; /* with room for one for each item of the pool */
    int64_t gram_count;
    int mode;
    int64_t columns, most_skipped;
};

/* The gram of some items of the pool. NULL if memory runs out. */
static struct gram *add_gram(struct vectorizer *v, struct pool *pool, int64_t first, int64_t length) {
    const orun_value *items = &v->tokens.keys;
    struct gram *gram = NULL;
    for (int64_t i = first; i < first + length; i++) {
        int64_t token =
            dictionary_find(&v->tokens, (const char *)items->data + (size_t)i * orun_type_size(items->type));
        int64_t *key = &v->keys[v->gram_count];
        *key = gram_key(gram ? gram - v->grams : EMPTY_GRAM, token);
        if (gram)
            gram->continues = true;
        gram = table_get(&v->known, key, sizeof *key);
        if (gram)
            continue;
        gram = &v->grams[v->gram_count++];
        gram->column = -1;
        if (!table_put(&v->known, pool, key, sizeof *key, gram))
            return NULL;
    }
    return gram;
}

static orun_status read_pool(const struct node *node, orun_value *items, orun_error *error) {
    return attribute_one_list(node, "pool_int64s pool_strings", true, items, error);
}

static orun_status add_grams(struct vectorizer *vectorizer, const struct preparation *preparation) {
    const struct node *node = preparation->node;
    int64_t pooled = vectorizer->tokens.parameters.count;
    orun_value starts = attribute_list(node, "ngram_counts");
    orun_value columns = attribute_list(node, "ngram_indexes"), weights = attribute_list(node, "weights");
    int64_t shortest = attribute_int(node, "min_gram_length", 1),
            longest = attribute_int(node, "max_gram_length", 1);
    if (shortest < 1 || longest < shortest)
        return FAIL(preparation->error, ORUN_ERROR_MODEL,
                    "min_gram_length must be from 1 to max_gram_length");
    if (weights.shape.dims[0] && weights.shape.dims[0] != columns.shape.dims[0])
        return FAIL(preparation->error, ORUN_ERROR_MODEL, "weights must be as long as ngram_indexes");
    for (int64_t length = 1, number = 0; length <= starts.shape.dims[0]; length++) {
        int64_t at = tensor_int(&starts, length - 1);
        int64_t end = length < starts.shape.dims[0] ? tensor_int(&starts, length) : pooled;
        if (at < 0 || end < at || end > pooled || (end - at) % length)
            return FAIL(preparation->error, ORUN_ERROR_MODEL,
                        "ngram_counts does not cut whole %" PRId64 "-grams from the pool", length);
        if ((end - at) / length > columns.shape.dims[0] - number)
            return FAIL(preparation->error, ORUN_ERROR_MODEL, "the pool has more n-grams than ngram_indexes");
        for (; at < end; at += length, number++) {
            if (length < shortest || length > longest)
                continue;
            struct gram *gram = add_gram(vectorizer, preparation->pool, at, length);
            if (!gram)
                return FAIL_MEMORY(preparation->error);
            gram->column = tensor_int(&columns, number);
            gram->weight = weights.shape.dims[0] && vectorizer->mode != MODE_TF
                               ? (float)tensor_real(&weights, number)
                               : 1;
        }
    }
    return ORUN_OK;
}

static orun_status build_trie(struct vectorizer *v, const struct preparation *preparation) {
    orun_value items;
    TRY(read_pool(preparation->node, &items, preparation->error));
    TRY(dictionary_build(&v->tokens, &items, preparation->pool, preparation->error));
    v->keys = POOL_NEW(preparation->pool, int64_t, (size_t)items.shape.dims[0]);
    v->grams = POOL_NEW(preparation->pool, struct gram, (size_t)items.shape.dims[0]);
    if (!v->keys || !v->grams)
        return FAIL_MEMORY(preparation->error);
    TRY(add_grams(v, preparation));
    return dictionary_build(&v->dictionary, &(orun_value){ORUN_INT64, {1, {v->gram_count}}, .data = v->keys},
                            preparation->pool, preparation->error);
}

/* The rule is applied for every plan, so it goes through the list only until the node is prepared. */
static orun_status count_columns(const struct node *node, int64_t *columns, orun_error *error) {
    const struct vectorizer *vectorizer = node->prepared;
    *columns = vectorizer ? vectorizer->columns : 0;
    orun_value indexes = attribute_list(node, "ngram_indexes");
    for (int64_t i = 0; !vectorizer && i < indexes.shape.dims[0]; i++) {
        int64_t index = tensor_int(&indexes, i);
        if (index < 0 || index == INT64_MAX)
            return FAIL(error, ORUN_ERROR_MODEL, "ngram_indexes holds %" PRId64 ", which is out of range",
                        index);
        *columns = max_i64(*columns, index + 1);
    }
    return ORUN_OK;
}

static orun_status prepare(struct preparation *preparation) {
    const struct node *node = preparation->node;
    struct vectorizer *vectorizer = POOL_NEW(preparation->pool, struct vectorizer, 1);
    if (!vectorizer)
        return FAIL_MEMORY(preparation->error);
    vectorizer->most_skipped = attribute_int(node, "max_skip_count", 0);
    if (vectorizer->most_skipped < 0)
        return FAIL(preparation->error, ORUN_ERROR_MODEL, "max_skip_count must not be negative");
    TRY(attribute_choice(node, "mode", "TF IDF TFIDF", &vectorizer->mode, preparation->error));
    TRY(count_columns(node, &vectorizer->columns, preparation->error));
    TRY(build_trie(vectorizer, preparation));
    preparation->node->prepared = vectorizer;
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    orun_value items;
    int64_t columns;
    TRY(read_pool(rule->node, &items, rule->error));
    TRY(count_columns(rule->node, &columns, rule->error));
    if (x->type && (x->type == ORUN_STRING) != (items.type == ORUN_STRING))
        return RULE_FAIL(rule, "the input is %s, but the pool is %s", orun_type_name(x->type),
                         orun_type_name(items.type));
    TRY(rule_ranks(rule, x, y, 0));
    if (fact_has_rank(x) && x->shape.rank != 1) {
        TRY(rule_rank(rule, x, 2));
        TRY(rule_same_dim(rule, x, 0, y, 0));
    }
    return rule_dim(rule, y, -1, columns);
}

static orun_status lower(struct lowering *lower) {
    enum { FLOPS_PER_TOKEN = 400 };
    const void *prepared;
    TRY(lower_prepared(lower, &prepared));
    const struct vectorizer *v = prepared;
    const struct view *x = lower->inputs[0];
    struct gram_parameters p = {
        v->dictionary.parameters, x->shape.dims[x->shape.rank - 1], v->columns,
        v->most_skipped,          v->tokens.parameters.count,       .adds = v->mode != MODE_IDF};
    struct view tokens = lower_look_up(lower, &v->tokens, x, NULL),
                y = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, 0));
    struct view slots = lower_held(lower, &v->dictionary.slots),
                keys = lower_held(lower, &v->dictionary.keys);
    struct view grams = lower_held(
        lower, &(orun_value){ORUN_UINT8, {2, {v->gram_count, sizeof *v->grams}}, .data = v->grams});
    lower_step(lower, &(struct step_request){&count_grams,
                                             PARAMETERS(p),
                                             {&y, &tokens, &slots, &keys, &grams},
                                             view_count(&y) / v->columns,
                                             .flops = FLOPS_PER_TOKEN * (double)view_count(x)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_tf_idf_vectorizer = {
    .name = "TfIdfVectorizer",
    .since = 9,
    .inputs = "T",
    .outputs = "f",
    .types = TYPES({'T', TYPE(STRING) | INDEX_TYPES, 1}),
    .attributes =
        "max_gram_length:int! max_skip_count:int! min_gram_length:int! mode:string! ngram_counts:ints! "
        "ngram_indexes:ints! pool_int64s:ints pool_strings:strings weights:floats",
    .infer = infer,
    .prepare = prepare,
    .lower = lower,
};
