/* Finds the Casts that make a node's inputs agree: the builder adds them, and a type error suggests them. */
#include "graph/promote.h"

/* A power is as precise as both its operands, although ONNX lets their types differ. */
static char group_of(const struct node *node, int input) {
    return signature_letter(node->op->inputs, node_is(node, "Pow") ? 0 : input);
}

static bool is_shared(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

orun_status promote_inputs(const struct node *node, orun_type *types, orun_error *error) {
    type_set groups['Z' - 'A' + 1] = {0};
    for (int i = 0; i < node->input_count; i++)
        if (types[i] && is_shared(group_of(node, i)))
            groups[group_of(node, i) - 'A'] |= (type_set)1 << types[i];
    for (int i = 0; i < node->input_count; i++) {
        char letter = group_of(node, i);
        if (!types[i])
            continue;
        type_set group = is_shared(letter) ? groups[letter - 'A'] : (type_set)1 << types[i];
        type_set allowed = op_types(node->op, letter, node->opset);
        TRY(types_bound(group, &types[i], error));
        /* A place of one type takes whatever can be promoted to it. */
        if (!(allowed & (allowed - 1)) && allowed & types_above(types[i]))
            types[i] = (orun_type)__builtin_ctz(allowed);
        types[i] = type_made_strong(types[i], allowed == INDEX_TYPES ? TYPE(INT64) : allowed);
    }
    return ORUN_OK;
}

static orun_type tensor_type(const struct fact *fact) {
    return fact && fact->kind != ORUN_SEQUENCE && fact->kind != ORUN_MAP ? fact->type : ORUN_DYN_TYPE;
}

void suggest_casts(const struct rule *rule) {
    enum { MOST_LISTED = 8 };
    const struct node *node = rule->node;
    orun_type *types = rule->pool ? POOL_NEW(rule->pool, orun_type, (size_t)node->input_count) : NULL;
    for (int i = 0; types && i < node->input_count; i++)
        types[i] = tensor_type(rule->inputs[i]);
    if (!types || promote_inputs(node, types, NULL) != ORUN_OK)
        return;
    for (int i = 0, listed = 0; i < node->input_count && listed < MOST_LISTED; i++)
        if (types[i] != tensor_type(rule->inputs[i]) &&
            type_in(types[i], op_types(node->op, group_of(node, i), node->opset)))
            error_append(rule->error, "%s input %d to %s", listed++ ? " and" : "; promotion would Cast", i,
                         orun_type_name(types[i]));
}
