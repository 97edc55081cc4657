/* Reads the signatures in operator descriptors, and holds nodes against them. */
#include "graph/op.h"

#include <string.h>

const struct op *module_find_op(const struct module *module, const char *domain, const char *name,
                                int opset) {
    for (size_t i = 0; i < module->custom_ops.count; i++) {
        const struct op *op = module->custom_ops.items[i];
        if (strcmp(op->name, name) == 0 && strcmp(op->domain, domain) == 0)
            return op;
    }
    return module->find_op(domain, name, opset);
}

static bool is_mark(char character) {
    return character == '?' || character == '*';
}

/* The letter for a place, followed by its mark; NULL if there is no such place. */
static const char *signature_place(const char *signature, int index) {
    for (const char *at = signature; *at; at += is_mark(at[1]) ? 2 : 1)
        if (index-- == 0 || at[1] == '*')
            return at;
    return NULL;
}

char signature_letter(const char *signature, int index) {
    const char *place = signature_place(signature, index);
    return place ? *place : 0;
}

type_set op_types(const struct op *op, char letter, int opset) {
    switch (letter) {
    case 'b':
        return TYPE(BOOL);
    case 'f':
        return TYPE(FLOAT32);
    case 'i':
        return TYPE(INT32);
    case 'l':
        return TYPE(INT64);
    case 's':
        return TYPE(STRING);
    default:
        break;
    }
    type_set types = 0;
    for (const struct type_rule *rule = op->types; rule && rule->letter; rule++)
        if (rule->letter == letter && opset >= rule->since)
            types |= rule->types;
    return letter == '_' && !types ? ALL_TYPES : types;
}

static orun_status check_places(const char *signature, struct value *const *values, int count, bool inputs,
                                orun_error *error) {
    const char *what = inputs ? "input" : "output";
    for (int i = 0;; i++) {
        const char *place = signature_place(signature, i);
        if (i >= count && (!place || place[1] == '*'))
            return ORUN_OK;
        if (!place)
            return FAIL(error, ORUN_ERROR_MODEL, "it has %d %ss, but takes at most %d", count, what, i);
        bool optional = place[1] == '?' || (place[1] == '*' && !inputs);
        if (!optional && (i >= count || !values[i]))
            return FAIL(error, ORUN_ERROR_MODEL, "%s %d is required, but is missing", what, i);
    }
}

static const char *const type_names[] = {
    [ATTRIBUTE_INT] = "int",       [ATTRIBUTE_INTS] = "ints",
    [ATTRIBUTE_FLOAT] = "float",   [ATTRIBUTE_FLOATS] = "floats",
    [ATTRIBUTE_STRING] = "string", [ATTRIBUTE_STRINGS] = "strings",
    [ATTRIBUTE_TENSOR] = "tensor", [ATTRIBUTE_GRAPH] = "graph",
    [ATTRIBUTE_TYPE] = "type",     [ATTRIBUTE_OTHER] = "a list of messages",
};

/* One "name:type" of a descriptor. */
struct declaration {
    orun_string name, type;
    bool required;
};

static bool next_declaration(const char **cursor, struct declaration *declaration) {
    if (!*cursor || !**cursor)
        return false;
    declaration->name = (orun_string){*cursor, strcspn(*cursor, ": ")};
    const char *type = *cursor + declaration->name.size;
    type += *type == ':';
    declaration->type = (orun_string){type, strcspn(type, "! ")};
    declaration->required = type[declaration->type.size] == '!';
    *cursor = type + declaration->type.size + strspn(type + declaration->type.size, "! ");
    return true;
}

static bool spells(orun_string word, const char *text) {
    return strncmp(text, word.data, word.size) == 0 && !text[word.size];
}

static enum attribute_type declared_type(const struct declaration *declaration) {
    enum attribute_type type = 0;
    while (type < ATTRIBUTE_OTHER && !spells(declaration->type, type_names[type]))
        type++;
    return type;
}

bool declares_plain_attributes(const char *attributes) {
    struct declaration declared;
    for (const char *cursor = attributes; next_declaration(&cursor, &declared);)
        if (!declared.name.size || declared_type(&declared) > ATTRIBUTE_TENSOR)
            return false;
    return true;
}

enum attribute_type op_attribute_type(const struct op *op, const char *name) {
    struct declaration declared;
    for (const char *cursor = op->attributes; next_declaration(&cursor, &declared);)
        if (spells(declared.name, name))
            return declared_type(&declared);
    return ATTRIBUTE_OTHER;
}

static orun_status check_attribute(const struct node *node, const struct attribute *attribute,
                                   orun_error *error) {
    if (attribute_find(node, attribute->name) != attribute)
        return FAIL(error, ORUN_ERROR_MODEL, "attribute %s is given twice", quote(attribute->name).chars);
    enum attribute_type expected = op_attribute_type(node->op, attribute->name);
    if (expected == ATTRIBUTE_OTHER)
        return FAIL(error, ORUN_ERROR_UNSUPPORTED, "attribute %s is not one that %s takes",
                    quote(attribute->name).chars, node->op->name);
    if (attribute->type != expected)
        return FAIL(error, ORUN_ERROR_MODEL, "attribute '%s' is of type %s, but must be %s", attribute->name,
                    type_names[attribute->type], type_names[expected]);
    return ORUN_OK;
}

static orun_status check_node(const struct node *node, orun_error *error) {
    if (!node->input_count && node->op->inputs[0] && node->op->inputs[1] == '*')
        return FAIL(error, ORUN_ERROR_MODEL, "it needs at least one input");
    TRY(check_places(node->op->inputs, node->inputs, node->input_count, true, error));
    TRY(check_places(node->op->outputs, node->outputs, node->output_count, false, error));
    for (int i = 0; i < node->attribute_count; i++)
        TRY(check_attribute(node, &node->attributes[i], error));
    struct declaration declared;
    for (const char *cursor = node->op->attributes; next_declaration(&cursor, &declared);) {
        bool present = !declared.required;
        for (int i = 0; !present && i < node->attribute_count; i++)
            present = spells(declared.name, node->attributes[i].name);
        if (!present)
            return FAIL(error, ORUN_ERROR_MODEL, "attribute '%.*s' is required, but is missing",
                        (int)declared.name.size, declared.name.data);
    }
    return ORUN_OK;
}

orun_status node_check_signature(const struct node *node, orun_error *error) {
    orun_status status = check_node(node, error);
    if (status != ORUN_OK)
        error_prepend(error, "%s: ", node_text(node).chars);
    return status;
}
