/* LabelEncoder, CategoryMapper and OneHotEncoder, which look each element up in a list. */
#include "kernels/convert.h"
#include "ops/ml/dictionary.h"
#include "ops/ml/ml.h"

#include <string.h>

#define LABEL_TYPES (TYPE(STRING) | TYPE(INT64))
#define TENSOR_LABEL_TYPES (FEATURE_TYPES | TYPE(STRING) | TYPE(INT16))

/* One direction of a mapping. */
struct encoding {
    struct dictionary dictionary;
    orun_value values; /* with the default after the last */
};

/* The one element that stands for an absent key, in the type of the values or one that converts to it. */
static orun_status read_default(const struct node *node, orun_type type, orun_value *fallback,
                                orun_error *error) {
    static const orun_string unused = {"_Unused", sizeof "_Unused" - 1};
    static const int64_t minus_one = -1;
    static const float minus_zero = -0.0F;
    *fallback = attribute_list(node, "default_tensor");
    if (fallback->type && fallback->type != type)
        return FAIL(error, ORUN_ERROR_MODEL, "default_tensor is %s, but the values are %s",
                    orun_type_name(fallback->type), orun_type_name(type));
    if (fallback->type)
        return check_length(fallback, "default_tensor", 1, error);
    bool text = type == ORUN_STRING, real = type_in(type, FLOATS);
    *fallback = attribute_list(node, text ? "default_string" : real ? "default_float" : "default_int64");
    if (!fallback->type)
        *fallback = text   ? (orun_value){ORUN_STRING, .data = &unused}
                    : real ? (orun_value){ORUN_FLOAT32, .data = &minus_zero}
                           : (orun_value){ORUN_INT64, .data = &minus_one};
    return ORUN_OK;
}

static orun_status build_encoding(struct preparation *preparation, const orun_value *keys,
                                  const orun_value *values, struct encoding *encoding) {
    orun_value fallback;
    TRY(read_default(preparation->node, values->type, &fallback, preparation->error));
    size_t size = orun_type_size(values->type), count = (size_t)list_length(values);
    char *table = pool_allocate(preparation->pool, count + 1, size);
    if (!table)
        return FAIL_MEMORY(preparation->error);
    memcpy(table, values->data, count * size);
    if (fallback.type == values->type)
        memcpy(table + count * size, fallback.data, size);
    else
        convert(values->type, table + count * size, fallback.type, fallback.data, 1);
    encoding->values = (orun_value){values->type, {1, {(int64_t)count + 1}}, .data = table};
    return dictionary_build(&encoding->dictionary, keys, preparation->pool, preparation->error);
}

/* Prepares the encoding from the keys to the values, and after it the reverse if there are two `ways`. */
static orun_status prepare_encodings(struct preparation *preparation, const orun_value *keys,
                                     const orun_value *values, size_t ways) {
    struct encoding *encodings = POOL_NEW(preparation->pool, struct encoding, ways);
    if (!encodings)
        return FAIL_MEMORY(preparation->error);
    preparation->node->prepared = encodings;
    TRY(build_encoding(preparation, keys, values, &encodings[0]));
    return ways == 2 ? build_encoding(preparation, values, keys, &encodings[1]) : ORUN_OK;
}

static orun_status lower_encoding(struct lowering *lower) {
    const void *prepared;
    TRY(lower_prepared(lower, &prepared));
    const struct encoding *encoding = prepared;
    encoding += encoding->values.type != lower_type(lower, 0);
    struct view values = lower_held(lower, &encoding->values);
    struct view y = lower_look_up(lower, &encoding->dictionary, lower->inputs[0], &values);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status read_pairs(const struct node *node, orun_value *keys, orun_value *values,
                              orun_error *error) {
    TRY(attribute_one_list(node, "keys_floats keys_int64s keys_strings keys_tensor", true, keys, error));
    TRY(attribute_one_list(node, "values_floats values_int64s values_strings values_tensor", true, values,
                           error));
    if (!type_in(keys->type, TENSOR_LABEL_TYPES) || !type_in(values->type, TENSOR_LABEL_TYPES))
        return FAIL(error, ORUN_ERROR_MODEL, "the keys and the values must be %s",
                    type_set_text(TENSOR_LABEL_TYPES).chars);
    return check_length(values, "the values", list_length(keys), error);
}

static orun_status infer_label_encoder(struct rule *rule) {
    orun_value keys, values;
    TRY(read_pairs(rule->node, &keys, &values, rule->error));
    TRY(rule_type(rule, rule->inputs[0], keys.type));
    TRY(rule_type(rule, rule->outputs[0], values.type));
    return infer_same_shape(rule);
}

static orun_status prepare_label_encoder(struct preparation *preparation) {
    orun_value keys, values;
    TRY(read_pairs(preparation->node, &keys, &values, preparation->error));
    return prepare_encodings(preparation, &keys, &values, 1);
}

/* Strings become integers, and integers strings. */
static orun_status infer_two_way(struct rule *rule) {
    struct fact *sides[] = {rule->inputs[0], rule->outputs[0]};
    for (int i = 0; i < 2; i++)
        if (sides[i]->type)
            TRY(rule_type(rule, sides[!i], sides[i]->type == ORUN_STRING ? ORUN_INT64 : ORUN_STRING));
    return infer_same_shape(rule);
}

static orun_status prepare_category_mapper(struct preparation *preparation) {
    orun_value strings, numbers = attribute_list(preparation->node, "cats_int64s");
    TRY(attribute_one_list(preparation->node, "cats_strings", true, &strings, preparation->error));
    TRY(check_length(&numbers, "cats_int64s", list_length(&strings), preparation->error));
    return prepare_encodings(preparation, &strings, &numbers, 2);
}

/* In the first opset, the number of a class is its position. */
static orun_status prepare_label_encoder_1(struct preparation *preparation) {
    orun_value strings;
    TRY(attribute_one_list(preparation->node, "classes_strings", true, &strings, preparation->error));
    int64_t *positions = POOL_NEW(preparation->pool, int64_t, (size_t)list_length(&strings));
    if (!positions)
        return FAIL_MEMORY(preparation->error);
    for (int64_t i = 0; i < list_length(&strings); i++)
        positions[i] = i;
    return prepare_encodings(preparation, &strings,
                             &(orun_value){ORUN_INT64, strings.shape, .data = positions}, 2);
}

static orun_status read_categories(const struct node *node, orun_value *categories, orun_error *error) {
    return attribute_one_list(node, "cats_int64s cats_strings", true, categories, error);
}

static orun_status infer_one_hot(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    orun_value categories;
    TRY(read_categories(rule->node, &categories, rule->error));
    if (x->type && (x->type == ORUN_STRING) != (categories.type == ORUN_STRING))
        return RULE_FAIL(rule, "the input is %s, but the categories are %s", orun_type_name(x->type),
                         orun_type_name(categories.type));
    TRY(rule_ranks(rule, x, y, 1));
    TRY(rule_dim(rule, y, -1, list_length(&categories)));
    return fact_has_rank(x) ? rule_same_dims(rule, x, 0, y, 0, x->shape.rank) : ORUN_OK;
}

static orun_status prepare_one_hot(struct preparation *preparation) {
    orun_value categories;
    TRY(read_categories(preparation->node, &categories, preparation->error));
    return prepare_dictionary(preparation, &categories);
}

static orun_status lower_one_hot(struct lowering *lower) {
    const void *prepared;
    TRY(lower_prepared(lower, &prepared));
    const struct dictionary *dictionary = prepared;
    struct view positions = lower_look_up(lower, dictionary, lower->inputs[0], NULL);
    struct view y = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, 0));
    struct one_hot_parameters parameters = {dictionary->parameters.count,
                                            attribute_int(lower->node, "zeros", 1)};
    lower_step(lower, &(struct step_request){&encode_one_hot,
                                             PARAMETERS(parameters),
                                             {&y, &positions},
                                             .units = view_count(&positions)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define ENCODER .domain = ML_DOMAIN, .inputs = "T", .outputs = "U", .lower = lower_encoding
#define LABEL_RULES(letter)                                 \
    {letter, LABEL_TYPES, 1}, {letter, TYPE(FLOAT32), 2}, { \
        letter, TENSOR_LABEL_TYPES, 4                       \
    }

static const struct type_rule two_way_types[] = {{'T', LABEL_TYPES, 1}, {'U', LABEL_TYPES, 1}, {0}};

const struct op op_label_encoder_1 = {
    .name = "LabelEncoder",
    .since = 1,
    .until = 2,
    ENCODER,
    .types = two_way_types,
    .attributes = "classes_strings:strings default_int64:int default_string:string",
    .infer = infer_two_way,
    .prepare = prepare_label_encoder_1,
};

const struct op op_label_encoder = {
    .name = "LabelEncoder",
    .since = 2,
    ENCODER,
    .types = TYPES(LABEL_RULES('T'), LABEL_RULES('U')),
    .attributes = "default_float:float default_int64:int default_string:string default_tensor:tensor "
                  "keys_floats:floats keys_int64s:ints keys_strings:strings keys_tensor:tensor "
                  "values_floats:floats values_int64s:ints values_strings:strings values_tensor:tensor",
    .infer = infer_label_encoder,
    .prepare = prepare_label_encoder,
};

const struct op op_category_mapper = {
    .name = "CategoryMapper",
    .since = 1,
    ENCODER,
    .types = two_way_types,
    .attributes = "cats_int64s:ints cats_strings:strings default_int64:int default_string:string",
    .infer = infer_two_way,
    .prepare = prepare_category_mapper,
};

const struct op op_one_hot_encoder = {
    .domain = ML_DOMAIN,
    .name = "OneHotEncoder",
    .since = 1,
    .inputs = "T",
    .outputs = "f",
    .types = TYPES({'T', FEATURE_TYPES | TYPE(STRING), 1}),
    .attributes = "cats_int64s:ints cats_strings:strings zeros:int",
    .infer = infer_one_hot,
    .prepare = prepare_one_hot,
    .lower = lower_one_hot,
};
