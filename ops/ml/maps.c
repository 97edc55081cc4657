/* ZipMap, which makes maps, and DictVectorizer and CastMap, which make a row of one. */
#include "base/sort.h"
#include "ops/cast/cast.h"
#include "ops/ml/dictionary.h"
#include "ops/ml/ml.h"

#include <string.h>

static orun_status rule_keys(struct rule *rule, struct fact *fact, orun_kind kind, orun_type key_type) {
    TRY(rule_kind(rule, fact, kind));
    if (fact->key_type && fact->key_type != key_type)
        return RULE_FAIL(rule, "the keys of %s are %s, but must be %s", rule_place(rule, fact).chars,
                         orun_type_name(fact->key_type), orun_type_name(key_type));
    fact->key_type = key_type;
    return ORUN_OK;
}

static orun_status infer_zip_map(struct rule *rule) {
    orun_value labels;
    TRY(read_labels(rule->node, &labels, rule->error));
    TRY(rule_keys(rule, rule->outputs[0], ORUN_SEQUENCE, labels.type));
    TRY(rule_rows(rule));
    return rule_dim(rule, rule->inputs[0], -1, list_length(&labels));
}

static orun_status run_zip_map(struct host *host) {
    const orun_value *x = host->inputs[0];
    orun_value labels;
    TRY(read_labels(host->node, &labels, host->error));
    size_t rows = x->shape.rank == 1 ? 1 : (size_t)x->shape.dims[0];
    const float *scores = pool_copy(host->pool, x->data, tensor_bytes(x));
    orun_value *maps = POOL_NEW(host->pool, orun_value, 3 * rows);
    if (!scores || !maps)
        return FAIL_MEMORY(host->error);
    for (size_t row = 0; row < rows; row++, scores += list_length(&labels)) {
        orun_value *pair = &maps[rows + 2 * row];
        pair[0] = pair[1] = labels;
        pair[1].type = maps[row].type = ORUN_FLOAT32;
        pair[1].data = scores;
        maps[row].kind = ORUN_MAP;
        maps[row].count = 2;
        maps[row].items = pair;
    }
    return host_output(host, 0,
                       &(orun_value){ORUN_FLOAT32, .kind = ORUN_SEQUENCE, .count = rows, .items = maps});
}

static orun_status read_vocabulary(const struct node *node, orun_value *vocabulary, orun_error *error) {
    return attribute_one_list(node, "int64_vocabulary string_vocabulary", true, vocabulary, error);
}

static orun_status infer_dict_vectorizer(struct rule *rule) {
    orun_value vocabulary;
    TRY(read_vocabulary(rule->node, &vocabulary, rule->error));
    TRY(rule_keys(rule, rule->inputs[0], ORUN_MAP, vocabulary.type));
    TRY(rule_kind(rule, rule->outputs[0], ORUN_TENSOR));
    return rule_shape(rule, rule->outputs[0], &(orun_shape){2, {1, list_length(&vocabulary)}});
}

static orun_status prepare_dict_vectorizer(struct preparation *preparation) {
    orun_value vocabulary;
    TRY(read_vocabulary(preparation->node, &vocabulary, preparation->error));
    return prepare_dictionary(preparation, &vocabulary);
}

/* A key that is not in the vocabulary is passed over, as it is by the libraries that models come from. */
static orun_status run_dict_vectorizer(struct host *host) {
    const struct dictionary *dictionary = host->node->prepared;
    const orun_value *keys = &host->inputs[0]->items[0], *values = keys + 1;
    size_t key_size = orun_type_size(keys->type), size = orun_type_size(values->type);
    size_t count = (size_t)dictionary->parameters.count;
    void *row;
    TRY(host_tensor(host, 0, values->type, &host->rule->outputs[0]->shape, &row));
    memset(row, 0, count * size);
    for (size_t i = 0; i < (size_t)list_length(keys); i++) {
        size_t position = (size_t)dictionary_find(dictionary, (const char *)keys->data + i * key_size);
        if (position < count)
            memcpy((char *)row + position * size, (const char *)values->data + i * size, size);
    }
    return ORUN_OK;
}

static orun_status read_sparse(struct rule *rule, int *sparse) {
    return attribute_choice(rule->node, "map_form", "DENSE SPARSE", sparse, rule->error);
}

static orun_status infer_cast_map(struct rule *rule) {
    int sparse, target;
    int64_t length = attribute_int(rule->node, "max_map", 1);
    TRY(read_sparse(rule, &sparse));
    TRY(attribute_choice(rule->node, "cast_to", "TO_FLOAT TO_STRING TO_INT64", &target, rule->error));
    if (sparse && length < 0)
        return RULE_FAIL(rule, "max_map must not be negative");
    TRY(rule_keys(rule, rule->inputs[0], ORUN_MAP, ORUN_INT64));
    TRY(rule_kind(rule, rule->outputs[0], ORUN_TENSOR));
    TRY(rule_type(rule, rule->outputs[0], (orun_type[]){ORUN_FLOAT32, ORUN_STRING, ORUN_INT64}[target]));
    if (!sparse)
        rule->why_dyn = "it depends on the size of the map";
    return rule_shape(rule, rule->outputs[0], &(orun_shape){2, {1, sparse ? length : DIM_DYN}});
}

static int compare_keys(const void *left, const void *right) {
    int64_t a = **(const int64_t *const *)left, b = **(const int64_t *const *)right;
    return (a > b) - (a < b);
}

/* Puts the values in `row`, which is zeroed: each at its key if the map is sparse, or else at its key's rank.
 */
static orun_status spread_values(struct host *host, bool sparse, const orun_value *row) {
    const orun_value *values = &host->inputs[0]->items[1];
    const int64_t *keys = host->inputs[0]->items[0].data;
    size_t count = (size_t)list_length(values), size = orun_type_size(values->type);
    const int64_t **order = POOL_NEW(host->pool, const int64_t *, 2 * count);
    if (!order)
        return FAIL_MEMORY(host->error);
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        order[i] = &keys[i];
        sorted &= !i || keys[i - 1] < keys[i];
    }
    if (!sorted && !sparse)
        merge_sort(order, order + count, count, sizeof *order, compare_keys);
    for (int64_t i = 0; row->type == ORUN_STRING && i < row->shape.dims[1]; i++)
        ((orun_string *)row->data)[i] = (orun_string){"0", 1};
    for (size_t i = 0; i < count; i++) {
        int64_t position = sparse ? *order[i] : (int64_t)i;
        if (position < 0 || position >= row->shape.dims[1])
            return HOST_FAIL(host, "key %" PRId64 " is out of range, as max_map is %" PRId64, position,
                             row->shape.dims[1]);
        memcpy((char *)row->data + (size_t)position * size,
               (const char *)values->data + (size_t)(order[i] - keys) * size, size);
    }
    return ORUN_OK;
}

static orun_status run_cast_map(struct host *host) {
    const orun_value *values = &host->inputs[0]->items[1];
    const struct fact *y = host->rule->outputs[0];
    int sparse;
    TRY(read_sparse(host->rule, &sparse));
    orun_value row = {values->type, .shape = {2, {1, sparse ? y->shape.dims[1] : list_length(values)}}};
    void *elements;
    TRY(host_tensor(host, 0, y->type, &row.shape, &elements));
    row.data = pool_allocate(host->pool, (size_t)row.shape.dims[1], orun_type_size(row.type));
    if (!row.data)
        return FAIL_MEMORY(host->error);
    TRY(spread_values(host, sparse, &row));
    if (row.type == y->type)
        return host_output(host, 0, &row);
    if (row.type != ORUN_STRING && y->type != ORUN_STRING) {
        convert(y->type, elements, row.type, row.data, row.shape.dims[1]);
        return ORUN_OK;
    }
    struct host cast = *host;
    cast.inputs = (const orun_value *[]){&row};
    return cast_strings(&cast, 0);
}

const struct op op_zip_map = {
    .domain = ML_DOMAIN,
    .name = "ZipMap",
    .since = 1,
    .inputs = "f",
    .outputs = "_",
    .types = TYPES({'_', TYPE(FLOAT32), 1}),
    .attributes = "classlabels_int64s:ints classlabels_strings:strings",
    .infer = infer_zip_map,
    .run = run_zip_map,
};

const struct op op_dict_vectorizer = {
    .domain = ML_DOMAIN,
    .name = "DictVectorizer",
    .since = 1,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES({'T', TYPE(FLOAT32) | TYPE(FLOAT64) | TYPE(INT64) | TYPE(STRING), 1}),
    .attributes = "int64_vocabulary:ints string_vocabulary:strings",
    .flags = OP_CONTAINERS,
    .infer = infer_dict_vectorizer,
    .prepare = prepare_dict_vectorizer,
    .run = run_dict_vectorizer,
};

const struct op op_cast_map = {
    .domain = ML_DOMAIN,
    .name = "CastMap",
    .since = 1,
    .inputs = "T",
    .outputs = "U",
    .types =
        TYPES({'T', TYPE(FLOAT32) | TYPE(STRING), 1}, {'U', TYPE(FLOAT32) | TYPE(INT64) | TYPE(STRING), 1}),
    .attributes = "cast_to:string map_form:string max_map:int",
    .flags = OP_CONTAINERS,
    .infer = infer_cast_map,
    .run = run_cast_map,
};
