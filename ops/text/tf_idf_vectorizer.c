/* TfIdfVectorizer, which counts n-grams. They form a trie, so a search ends at the first token that leads
 * nowhere, and each token of the input is hashed once. */
#include "base/table.h"
#include "graph/host.h"
#include "lower/lower.h"

#include <string.h>

enum mode { MODE_TF, MODE_IDF, MODE_TFIDF };

/* A token is the gram of itself alone. */
struct gram {
    const struct gram *path[2]; /* the key of a longer one: the gram without its last token, and that token */
    int64_t column;             /* or -1 if it is not counted */
    float weight;
    bool continues;
};

struct vectorizer {
    struct table tokens, grams;
    int mode;
    int64_t columns, most_skipped;
};

/* The bytes by which an element is looked up. Those of an integer are in `*room`. */
static orun_string token_key(const orun_value *tensor, int64_t index, int64_t *room) {
    if (tensor->type == ORUN_STRING)
        return ((const orun_string *)tensor->data)[index];
    const int64_t *wide = tensor->data;
    if (tensor->type == ORUN_INT32)
        *room = ((const int32_t *)tensor->data)[index];
    return (orun_string){(const char *)(tensor->type == ORUN_INT32 ? room : wide + index), sizeof *wide};
}

static struct gram *add_token(struct vectorizer *vectorizer, struct pool *pool, orun_string key) {
    struct gram *token = table_get(&vectorizer->tokens, key.data, key.size);
    if (token)
        return token;
    token = pool_copy(pool, &(struct gram){.column = -1}, sizeof *token);
    return token && table_put(&vectorizer->tokens, pool, key.data, key.size, token) ? token : NULL;
}

static struct gram *add_longer(struct vectorizer *vectorizer, struct pool *pool, struct gram *start,
                               const struct gram *token) {
    struct gram wanted = {{start, token}, .column = -1};
    struct gram *gram = table_get(&vectorizer->grams, wanted.path, sizeof wanted.path);
    if (gram)
        return gram;
    start->continues = true;
    gram = pool_copy(pool, &wanted, sizeof wanted);
    return gram && table_put(&vectorizer->grams, pool, gram->path, sizeof gram->path, gram) ? gram : NULL;
}

/* NULL if memory runs out. */
static struct gram *add_gram(struct vectorizer *vectorizer, struct pool *pool, const orun_value *items,
                             int64_t first, int64_t length) {
    struct gram *gram = NULL;
    for (int64_t i = 0, unused; i < length && (gram || !i); i++) {
        struct gram *token = add_token(vectorizer, pool, token_key(items, first + i, &unused));
        gram = gram && token ? add_longer(vectorizer, pool, gram, token) : token;
    }
    return gram;
}

static orun_status read_pool(const struct node *node, orun_value *items, orun_error *error) {
    return attribute_one_list(node, "pool_int64s pool_strings", true, items, error);
}

static orun_status add_grams(struct vectorizer *vectorizer, const struct preparation *preparation) {
    const struct node *node = preparation->node;
    orun_value items, starts = attribute_list(node, "ngram_counts");
    orun_value columns = attribute_list(node, "ngram_indexes"), weights = attribute_list(node, "weights");
    TRY(read_pool(node, &items, preparation->error));
    int64_t shortest = attribute_int(node, "min_gram_length", 1),
            longest = attribute_int(node, "max_gram_length", 1);
    if (shortest < 1 || longest < shortest)
        return FAIL(preparation->error, ORUN_ERROR_MODEL,
                    "min_gram_length must be from 1 to max_gram_length");
    if (weights.shape.dims[0] && weights.shape.dims[0] != columns.shape.dims[0])
        return FAIL(preparation->error, ORUN_ERROR_MODEL, "weights must be as long as ngram_indexes");
    for (int64_t length = 1, number = 0; length <= starts.shape.dims[0]; length++) {
        int64_t at = tensor_int(&starts, length - 1);
        int64_t end = length < starts.shape.dims[0] ? tensor_int(&starts, length) : items.shape.dims[0];
        if (at < 0 || end < at || end > items.shape.dims[0] || (end - at) % length)
            return FAIL(preparation->error, ORUN_ERROR_MODEL,
                        "ngram_counts does not cut whole %" PRId64 "-grams from the pool", length);
        if ((end - at) / length > columns.shape.dims[0] - number)
            return FAIL(preparation->error, ORUN_ERROR_MODEL, "the pool has more n-grams than ngram_indexes");
        for (; at < end; at += length, number++) {
            if (length < shortest || length > longest)
                continue;
            struct gram *gram = add_gram(vectorizer, preparation->pool, &items, at, length);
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

/* The rule is applied in every run, so it goes through the list only until the node is prepared. */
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
    TRY(add_grams(vectorizer, preparation));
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

static void count_gram(const struct vectorizer *vectorizer, const struct gram *gram, float *row) {
    if (gram && gram->column >= 0)
        row[gram->column] = gram->weight + (vectorizer->mode == MODE_IDF ? 0 : row[gram->column]);
}

/* Counts the grams that start with the first of `count` tokens. One that is not in the pool is NULL. */
static void count_from(const struct vectorizer *vectorizer, const struct gram *const *tokens, int64_t count,
                       float *row) {
    count_gram(vectorizer, tokens[0], row);
    for (int64_t step = 1; step < count && step - 1 <= vectorizer->most_skipped; step++) {
        const struct gram *gram = tokens[0];
        for (int64_t at = step; at < count && tokens[at] && gram && gram->continues; at += step) {
            const struct gram *path[] = {gram, tokens[at]};
            gram = table_get(&vectorizer->grams, path, sizeof path);
            count_gram(vectorizer, gram, row);
        }
    }
}

static orun_status run(struct host *host) {
    const struct vectorizer *vectorizer = host->node->prepared;
    const orun_value *x = host->inputs[0];
    const orun_shape *shape = &host->rule->outputs[0]->shape;
    int64_t rows = shape_product(&x->shape, 0, x->shape.rank - 1), length = x->shape.dims[x->shape.rank - 1];
    void *data, *scratch;
    TRY(host_tensor(host, 0, ORUN_FLOAT32, shape, &data));
    if (!shape_count(shape))
        return ORUN_OK;
    TRY(host_scratch(host, (size_t)length * sizeof(struct gram *), &scratch));
    const struct gram **tokens = scratch;
    for (int64_t row = 0; row < rows; row++) {
        float *counts =
            memset((float *)data + row * vectorizer->columns, 0, (size_t)vectorizer->columns * sizeof(float));
        for (int64_t i = 0, room; i < length; i++) {
            orun_string key = token_key(x, row * length + i, &room);
            tokens[i] = table_get(&vectorizer->tokens, key.data, key.size);
        }
        for (int64_t i = 0; i < length; i++)
            count_from(vectorizer, tokens + i, length - i, counts);
    }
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
    .run = run,
};
