/* Applies the shape rules to real shapes, folds what follows from them, and finds where the stretch ends. */
#include "runtime/trace.h"

#include "runtime/evaluate.h"
#include "runtime/look_ahead.h"
#include "runtime/seams.h"

/* Larger results are computed in each run, so that cached plans stay small. So are slower ones, as only steps
 * can be stopped. */
enum { LARGEST_FOLDED = 4096 /* elements */, MOST_FOLDED_FLOPS = 1 << 30 };

static struct traced *start_tracing(struct trace *trace, const struct value *value, enum origin origin) {
    struct pool *pool = &trace->planner->pool;
    struct traced *traced = POOL_NEW(pool, struct traced, 1);
    if (!traced || !LIST_PUSH(pool, trace->values, traced))
        return NULL;
    traced->value = value;
    traced->origin = origin;
    traced->home.fact = &traced->fact;
    return trace->planner->traced[value->id] = traced;
}

/* A weight is the same in every plan, so it is traced once. Only its buffer is the draft's own. */
static struct traced *trace_weight(struct planner *planner, const struct value *weight) {
    struct traced *traced = POOL_NEW(&planner->lasting, struct traced, 1);
    if (!traced)
        return NULL;
    *traced = (struct traced){weight, FROM_MODEL, weight->fact,
                              .view = {weight->fact.type, .shape = weight->fact.shape}};
    view_lay_out(&traced->view, layout_row_major());
    traced->bytes = weight->packed && weight->blob
                        ? weight->blob->size
                        : (size_t)view_count(&traced->view) * orun_type_size(weight->fact.type);
    return planner->traced[weight->id] = traced;
}

static struct traced *trace_input(struct trace *trace, const struct value *value) {
    struct traced *traced = trace->planner->traced[value->id];
    if (traced && traced->origin == FROM_MODEL)
        traced->has_view = false;
    if (traced)
        return traced;
    if (value_is_weight(value))
        return trace_weight(trace->planner, value);
    const struct slot *slot = &trace->planner->slots[value->id];
    traced = start_tracing(trace, value, FROM_SLOT);
    if (traced) {
        traced->fact = fact_of(&slot->value);
        traced->fact.data = slot->from_shapes ? slot->value.data : traced->fact.data;
    }
    return traced;
}

static void stop_at(struct trace *trace, const struct node *node, bool direct) {
    trace->stop = node;
    trace->stop_is_direct = direct;
}

static orun_status gather_inputs(struct trace *trace, struct rule *rule) {
    const struct node *node = rule->node;
    for (int i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        struct traced *input = trace_input(trace, node->inputs[i]);
        if (!input)
            return FAIL_MEMORY(trace->error);
        rule->inputs[i] = &input->fact;
        if (node->op->run && (input->fact.kind != ORUN_TENSOR || input->fact.optional))
            stop_at(trace, node, true);
        if (trace->stop || input->fact.data || i >= 32 || !(node->op->deciding_inputs & INPUT(i)))
            continue;
        if (input->origin == FROM_STRETCH || node->op->flags & OP_SLIDING || trace->planner->for_target) {
            stop_at(trace, node, node->op->flags & OP_SLIDING);
            continue;
        }
        input->fact.data = trace->planner->slots[input->value->id].value.data;
        if (!input->fact.data) /* the plan is only being sized */
            return FAIL(trace->error, ORUN_ERROR_INPUT, "the shapes depend on the elements of %s",
                        quote(input->value->name).chars);
    }
    return ORUN_OK;
}

/* Where the inputs have the types that inference found, the outputs do too, and the signature holds. */
static bool take_inferred_types(struct rule *rule) {
    const struct node *node = rule->node;
    for (int i = 0; i < node->input_count; i++) {
        const struct fact *real = rule->inputs[i];
        if (real && (real->kind != ORUN_TENSOR || real->optional || real->type != node->inputs[i]->fact.type))
            return false;
    }
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i] || !node->outputs[i]->fact.type || node->outputs[i]->fact.kind != ORUN_TENSOR ||
            node->outputs[i]->fact.optional)
            return false;
    for (int i = 0; i < node->output_count; i++) {
        rule->outputs[i]->kind = ORUN_TENSOR;
        rule->outputs[i]->type = node->outputs[i]->fact.type;
    }
    return true;
}

orun_status rule_apply_at_run(struct rule *rule) {
    orun_status status = take_inferred_types(rule) ? rule->node->op->infer(rule) : rule_apply(rule);
    if (status == ORUN_OK)
        return ORUN_OK;
    rule_explain(rule);
    status = status == ORUN_ERROR_MODEL ? ORUN_ERROR_INPUT : status;
    if (rule->error)
        rule->error->status = status;
    return status;
}

static orun_status check_output(struct trace *trace, const struct node *node, const struct fact *fact) {
    size_t bytes;
    if (fact->kind == ORUN_TENSOR && tensor_checked_bytes(fact->type, &fact->shape, &bytes))
        return CHECK_BYTES(&node->graph->module->limits, tensor_bytes, "its result", bytes, trace->error);
    if (!node->op->run)
        return FAIL(trace->error, ORUN_ERROR_LIMIT, "its result, %s, is too large",
                    fact_text(NULL, fact).chars);
    stop_at(trace, node, true);
    return ORUN_OK;
}

static orun_status check_outputs(struct trace *trace, struct rule *rule) {
    orun_status status = ORUN_OK;
    for (int i = 0; i < rule->node->output_count && status == ORUN_OK; i++)
        if (rule_output(rule, i))
            status = check_output(trace, rule->node, rule->outputs[i]);
    if (status != ORUN_OK)
        rule_explain(rule);
    return status;
}

/* Gives a fact `data` if it is empty, or if the rule has stated its elements. */
static bool settle_elements(struct pool *pool, struct fact *fact) {
    int64_t count = fact_count(fact);
    if (fact->data || (count && !fact->elements))
        return true;
    for (int64_t i = 0; i < count; i++)
        if (!dim_known(fact->elements[i]))
            return true;
    void *data = pool_allocate(pool, (size_t)count, orun_type_size(fact->type));
    fact->data = data;
    return data && (!count || orun_convert(fact->type, data, ORUN_INT64, fact->elements, (size_t)count,
                                           NULL) == ORUN_OK);
}

/* What is packed for a target, only the target can compute with. */
static bool can_evaluate(const struct planner *planner, const struct rule *rule) {
    const struct node *node = rule->node;
    for (int i = 0; i < node->input_count; i++)
        if (rule->inputs[i] && (!rule->inputs[i]->data || (planner->for_target && node->inputs[i]->packed)))
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && fact_count(rule->outputs[i]) > LARGEST_FOLDED)
            return false;
    return !(node->op->flags & OP_RANDOM) && (!node->op->flops || node->op->flops(rule) <= MOST_FOLDED_FLOPS);
}

static orun_status evaluate(struct trace *trace, struct rule *rule) {
    const struct node *node = rule->node;
    void **outputs = POOL_NEW(rule->pool, void *, (size_t)node->output_count);
    if (!outputs)
        return FAIL_MEMORY(trace->error);
    for (int i = 0; i < node->output_count; i++) {
        const struct fact *fact = rule_output(rule, i);
        outputs[i] =
            fact ? pool_allocate(rule->pool, (size_t)fact_count(fact), orun_type_size(fact->type)) : NULL;
        if (fact && !outputs[i])
            return FAIL_MEMORY(trace->error);
    }
    const struct planner *planner = trace->planner;
    orun_status status =
        evaluate_on(planner->for_target ? &isa_scalar : planner->program->isa, rule, outputs);
    if (status != ORUN_OK)
        rule_explain(rule);
    for (int i = 0; i < node->output_count; i++)
        rule->outputs[i]->data = outputs[i];
    return status;
}

static orun_status fold_or_keep(struct trace *trace, struct rule *rule) {
    bool settled = true;
    for (int i = 0; i < rule->node->output_count; i++) {
        struct fact *fact = rule_output(rule, i);
        if (fact && !settle_elements(rule->pool, fact))
            return FAIL_MEMORY(trace->error);
        settled = settled && (!fact || fact->data);
    }
    if (settled)
        return ORUN_OK;
    if (can_evaluate(trace->planner, rule))
        return evaluate(trace, rule);
    return LIST_PUSH(rule->pool, trace->nodes, (struct traced_node){.rule = *rule})
               ? ORUN_OK
               : FAIL_MEMORY(trace->error);
}

static orun_status trace_node(struct trace *trace, const struct node *node) {
    struct pool *pool = &trace->planner->pool;
    struct fact **facts = POOL_NEW(pool, struct fact *, (size_t)node->input_count + node->output_count);
    if (!facts)
        return FAIL_MEMORY(trace->error);
    struct rule rule = {node, facts, facts + node->input_count, .pool = pool, .error = trace->error};
    TRY(gather_inputs(trace, &rule));
    if (trace->stop)
        return ORUN_OK;
    for (int i = 0; i < node->output_count; i++) {
        struct traced *output = node->outputs[i] ? start_tracing(trace, node->outputs[i], FROM_STRETCH)
                                                 : POOL_NEW(pool, struct traced, 1);
        if (!output)
            return FAIL_MEMORY(trace->error);
        output->fact.kind = ORUN_DYN_KIND;
        output->fact.shape.rank = RANK_DYN;
        rule.outputs[i] = &output->fact;
    }
    TRY(rule_apply_at_run(&rule));
    TRY(check_outputs(trace, &rule));
    return trace->stop ? ORUN_OK : fold_or_keep(trace, &rule);
}

/* A node is not needed if all that was wanted of its results was their shapes. */
static void mark_needed(struct trace *trace) {
    size_t end = trace->stop ? trace->stop->position : SIZE_MAX;
    for (size_t i = 0; i < trace->values.count; i++) {
        struct traced *traced = trace->values.items[i];
        traced->needed = traced->written = traced->origin == FROM_STRETCH &&
                                           traced->value->producer != trace->stop &&
                                           trace->planner->program->last_read[traced->value->id] >= end;
    }
    for (size_t at = trace->nodes.count; at--;) {
        struct traced_node *entry = &trace->nodes.items[at];
        const struct rule *rule = &entry->rule;
        for (int i = 0; i < rule->node->output_count; i++)
            entry->needed |= traced_of(rule->outputs[i])->needed;
        for (int i = 0; entry->needed && i < rule->node->input_count; i++)
            if (rule->inputs[i])
                traced_of(rule->inputs[i])->needed = true;
        trace->most_inputs = (int)max_i64(trace->most_inputs, rule->node->input_count);
        trace->most_outputs = (int)max_i64(trace->most_outputs, rule->node->output_count);
    }
}

struct trace trace_start(struct planner *planner, orun_error *error) {
    pool_reset(&planner->pool);
    return (struct trace){.planner = planner, .error = error};
}

void trace_end(const struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++)
        trace->planner->traced[trace->values.items[i]->value->id] = NULL;
}

orun_status trace_stretch(struct trace *trace, const struct node *first) {
    struct seams seams = {0};
    for (const struct node *node = first; node && !trace->stop; node = node->next) {
        look_ahead(trace->planner, node);
        if (!node->op->lower || seam_before(&seams, trace->planner, node))
            stop_at(trace, node, !node->op->lower);
        else
            TRY(trace_node(trace, node));
    }
    mark_needed(trace);
    return ORUN_OK;
}
