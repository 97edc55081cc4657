/* Applies a rule: first what the operator's signature says of kinds and types, then its `infer`. */
#include "graph/promote.h"

/* The type that each capital letter has taken, and the fact that gave it. */
struct letters {
    uint32_t taken;
    const struct fact *source['Z' - 'A' + 1];
};

bool rule_create(struct rule *rule, const struct node *node, struct pool *pool, orun_error *error) {
    int count = node->input_count + node->output_count;
    struct fact *facts = POOL_NEW(pool, struct fact, count), **places = POOL_NEW(pool, struct fact *, count);
    if (!facts || !places)
        return false;
    for (int i = 0; i < count; i++) {
        facts[i] = fact_dyn();
        places[i] = i >= node->input_count || node->inputs[i] ? &facts[i] : NULL;
    }
    *rule = (struct rule){node, places, places + node->input_count, .pool = pool, .error = error};
    return true;
}

struct text rule_place(const struct rule *rule, const struct fact *fact) {
    struct text text = {"a value"};
    struct printer printer = {text.chars, sizeof text.chars, 0};
    for (int i = 0; i < rule->node->input_count && !printer.length; i++)
        if (rule->inputs[i] == fact)
            print(&printer, "input %d", i);
    for (int i = 0; i < rule->node->output_count && !printer.length; i++)
        if (rule->outputs[i] == fact)
            print(&printer, "output %d", i);
    return text;
}

orun_status rule_kind(struct rule *rule, struct fact *fact, orun_kind kind) {
    static const char *const names[] = {
        [ORUN_TENSOR] = "tensor", [ORUN_SEQUENCE] = "sequence", [ORUN_MAP] = "map"};
    if (!fact || fact->kind == kind)
        return ORUN_OK;
    /* Before a run, an optional may yet hold something. In a plan, it is one that holds nothing. */
    if (fact->optional && fact->kind == ORUN_DYN_KIND && !rule->symbols)
        return RULE_FAIL(rule, "%s must be a %s, but holds nothing", rule_place(rule, fact).chars,
                         names[kind]);
    if (fact->kind != ORUN_DYN_KIND)
        return RULE_FAIL(rule, "%s must be a %s, but is %s", rule_place(rule, fact).chars, names[kind],
                         fact_text(rule->symbols, fact).chars);
    fact->kind = kind;
    return ORUN_OK;
}

static orun_status check_allowed(struct rule *rule, struct fact *fact, char letter) {
    const struct node *node = rule->node;
    type_set allowed = op_types(node->op, letter, node->opset);
    if (!fact->type && allowed && !(allowed & (allowed - 1)))
        fact->type = (orun_type)__builtin_ctz(allowed);
    if (!fact->type || type_in(fact->type, allowed))
        return ORUN_OK;
    return RULE_CONFLICT(rule, CONFLICT_TYPE, fact->type, fact->type,
                         "%s is %s, but in opset %d it must be %s", rule_place(rule, fact).chars,
                         orun_type_name(fact->type), node->opset, type_set_text(allowed).chars);
}

static orun_status settle_place(struct rule *rule, struct letters *letters, struct fact *fact, char letter) {
    if (letter != '_' && !(rule->node->op->flags & OP_CONTAINERS))
        TRY(rule_kind(rule, fact, ORUN_TENSOR));
    if (letter < 'A' || letter > 'Z')
        return check_allowed(rule, fact, letter);
    int index = letter - 'A';
    if (!(letters->taken >> index & 1)) {
        TRY(check_allowed(rule, fact, letter));
        letters->source[index] = fact;
        letters->taken |= (uint32_t)(fact->type != ORUN_DYN_TYPE) << index;
        return ORUN_OK;
    }
    const struct fact *source = letters->source[index];
    if (fact->type && fact->type != source->type)
        return RULE_CONFLICT(rule, CONFLICT_TYPE, source->type, fact->type,
                             "%s is %s and %s is %s, but they must have one type",
                             rule_place(rule, source).chars, orun_type_name(source->type),
                             rule_place(rule, fact).chars, orun_type_name(fact->type));
    fact->type = source->type;
    return ORUN_OK;
}

/* Sets `*open` if a type is still Dyn. */
static orun_status settle_places(struct rule *rule, struct letters *letters, const char *signature,
                                 struct fact *const *facts, int count, bool *open) {
    for (int i = 0; i < count && *signature; i++) {
        if (facts[i]) {
            TRY(settle_place(rule, letters, facts[i], *signature));
            *open |= !facts[i]->type;
        }
        if (signature[1] != '*')
            signature += signature[1] == '?' ? 2 : 1;
    }
    return ORUN_OK;
}

static orun_status settle_types(struct rule *rule, struct letters *letters, bool *open) {
    const struct node *node = rule->node;
    *open = false;
    TRY(settle_places(rule, letters, node->op->inputs, rule->inputs, node->input_count, open));
    return settle_places(rule, letters, node->op->outputs, rule->outputs, node->output_count, open);
}

static orun_status settle_and_infer(struct rule *rule) {
    struct letters letters;
    letters.taken = 0;
    bool open;
    TRY(settle_types(rule, &letters, &open));
    if (open) /* a later place may have given a letter its type */
        TRY(settle_types(rule, &letters, &open));
    TRY(rule->node->op->infer(rule));
    return open ? settle_types(rule, &letters, &open) : ORUN_OK;
}

orun_status rule_apply(struct rule *rule) {
    orun_status status = settle_and_infer(rule);
    if (status != ORUN_OK && rule->conflict.kind == CONFLICT_TYPE)
        suggest_casts(rule);
    return status;
}

void rule_explain(const struct rule *rule) {
    enum { MOST_LISTED = 12 };
    const struct node *node = rule->node;
    error_prepend(rule->error, "%s: ", node_text(node).chars);
    for (int i = 0; i < node->input_count && i < MOST_LISTED; i++)
        if (node->inputs[i] && rule->inputs[i])
            error_append(rule->error, "\n  input %d, %s, is %s", i, quote(node->inputs[i]->name).chars,
                         fact_text(rule->symbols, rule->inputs[i]).chars);
}
