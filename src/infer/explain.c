/* Where facts came from: for contradictions, and for what stays Dyn. */
#include "infer/inference.h"

/* Of a node's places, those that are searched for an origin, and those that a message lists. */
enum { MOST_PLACES = 12 };

/* Dyn where the fact does not have the part. */
static int64_t part_of(const struct fact *fact, int part) {
    if (part == PART_TYPE)
        return fact->type ? (int64_t)fact->type : DIM_DYN;
    if (part == PART_RANK)
        return fact_has_rank(fact) ? fact->shape.rank : DIM_DYN;
    return fact_dim(fact, part - PART_DIMS);
}

static const struct origin *origin_of(const struct inference *inference, const struct value *value,
                                      int part) {
    const struct note *note = note_of(inference, value);
    return note->origins && note->origins[part] ? note->origins[part] : &note->self;
}

static int place_count(const struct node *node) {
    return (int)min_i64((int64_t)node->input_count + node->output_count, MOST_PLACES);
}

/* Rules do not say where they copy from. So a node is taken to have passed a part on if another of its values
 * has the same on that axis, or else on one axis only. NULL if the node seems to have worked it out. */
static const struct origin *passed_on(const struct inference *inference, const struct node *node,
                                      const struct value *value, int part, int64_t content) {
    const struct origin *elsewhere = NULL;
    int matches = 0;
    for (int place = 0; place < place_count(node); place++) {
        const struct value *other = node_place(node, place);
        if (!other || other == value)
            continue;
        if (part_of(&other->fact, part) == content)
            return origin_of(inference, other, part);
        for (int axis = 0; part >= PART_DIMS && axis < other->fact.shape.rank; axis++) {
            if (other->fact.shape.dims[axis] == content) {
                elsewhere = origin_of(inference, other, PART_DIMS + axis);
                matches++;
            }
        }
    }
    return matches == 1 ? elsewhere : NULL;
}

/* The node that bound the whole of a dimension, or NULL. */
static const struct origin *binder_of(const struct inference *inference, int64_t dim) {
    size_t binding = dim_binding(inference->symbols, dim);
    return binding && binding <= inference->binders.count ? inference->binders.items[binding - 1] : NULL;
}

void origins_record(struct inference *inference, const struct value *value, const struct fact *fact,
                    const struct origin *origin) {
    for (int part = 0; part < PART_DIMS + (int)max_i64(fact->shape.rank, 0); part++) {
        int64_t before = part_of(&value->fact, part), after = part_of(fact, part);
        if (before == after)
            continue;
        const struct origin *source = binder_of(inference, before);
        if (!source && origin && origin->node)
            source = passed_on(inference, origin->node, value, part, after);
        if (source || origin)
            note_of(inference, value)->origins[part] = source ? source : origin;
    }
}

static struct text origin_text(const struct origin *origin) {
    if (origin->node)
        return node_text(origin->node);
    const struct value *value = origin->value;
    const char *role = value->producer       ? "the declaration of"
                       : value->fact.data    ? "the constant"
                       : value->graph->owner ? "the subgraph's input"
                                             : "the declaration of input";
    struct text text;
    print(&(struct printer){text.chars, sizeof text.chars, 0}, "%s %s", role, quote(value->name).chars);
    return text;
}

static void explain_part(const struct inference *inference, const struct conflict *conflict,
                         const struct value *value, int part) {
    enum conflict_kind kind = part == PART_TYPE   ? CONFLICT_TYPE
                              : part == PART_RANK ? CONFLICT_RANK
                                                  : CONFLICT_DIM;
    int64_t content = part_of(&value->fact, part), resolved = dim_resolve(inference->symbols, content);
    if (kind != conflict->kind || (resolved != dim_resolve(inference->symbols, conflict->sides[0]) &&
                                   resolved != dim_resolve(inference->symbols, conflict->sides[1])))
        return;
    const struct origin *origin = binder_of(inference, content);
    struct text source = origin_text(origin ? origin : origin_of(inference, value, part));
    if (kind == CONFLICT_DIM)
        error_append(inference->error, "\n    the %s on axis %d comes from %s",
                     dim_text(inference->symbols, resolved).chars, part - PART_DIMS, source.chars);
    else
        error_append(inference->error, "\n    its %s comes from %s", kind == CONFLICT_TYPE ? "type" : "rank",
                     source.chars);
}

void explain_failure(const struct inference *inference, const struct rule *rule) {
    const struct node *node = rule->node;
    error_prepend(inference->error, "%s: ", node_text(node).chars);
    for (int place = 0; place < place_count(node); place++) {
        const struct value *value = node_place(node, place);
        bool input = place < node->input_count;
        if (!value || (!input && !fact_has_rank(&value->fact) && rule->conflict.kind != CONFLICT_TYPE) ||
            (!input && !value->fact.type))
            continue;
        error_append(inference->error, "\n  %s, %s, is %s", rule_place(rule, rule->inputs[place]).chars,
                     quote(value->name).chars, fact_text(inference->symbols, &value->fact).chars);
        if (input && value->producer)
            error_append(inference->error, ", from %s", node_text(value->producer).chars);
        for (int part = 0; part < PART_COUNT; part++)
            explain_part(inference, &rule->conflict, value, part);
    }
}

static void blame(struct value *value, const char *why, const struct value *source) {
    /* Unknown elements keep their reason too, as they may become a shape further on. */
    bool open = fact_has_dyn(&value->fact);
    if (!open && source != value && !value->fact.data && fact_carries_elements(&value->fact))
        for (int64_t i = 0, count = fact_count(&value->fact); i < count; i++)
            open |= fact_element(&value->fact, i) == DIM_DYN;
    value->why_dyn = open ? why : NULL;
    value->dyn_source = source;
}

static void explain_outputs(const struct work_item *task) {
    const struct node *node = task->node;
    const struct value *cause = NULL;
    const char *why = "its shape cannot be expressed in terms of the inputs' sizes";
    for (int i = node->input_count - 1; i >= 0; i--) {
        const struct value *input = node->inputs[i];
        bool deciding = i < 32 && node->op->deciding_inputs & INPUT(i);
        if (input && input->why_dyn)
            cause = input;
        else if (input && deciding && !input->fact.data && !input->fact.elements)
            why = "its shape depends on elements that are known only in a run";
    }
    for (int i = 0; i < node->output_count; i++) {
        struct value *output = node->outputs[i];
        if (output && cause && !task->why_dyn)
            blame(output, cause->why_dyn, cause->dyn_source);
        else if (output)
            blame(output, task->why_dyn ? task->why_dyn : why, output);
    }
}

void explain_dyn(const struct inference *inference, const struct graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        blame(graph->inputs.items[i],
              graph->owner ? "the node that holds the subgraph leaves it open"
                           : "its declaration leaves it open",
              graph->inputs.items[i]);
    for (const struct work_item *task = inference->worklists[graph->id].tasks; task;
         task = task->next_in_graph) {
        explain_outputs(task);
        FOR_EACH_SUBGRAPH (sub, task->node)
            explain_dyn(inference, sub->graph);
    }
}
