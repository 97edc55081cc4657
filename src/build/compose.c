/* add, chain and concat. Each states what must hold where models meet, and inference settles the widths. */
#include "build/compose.h"

#include "base/promotion.h"

enum {
    OLDEST_OPSET = 7, /* with broadcasting as it is now */
    FULL_OPSET = 14   /* where Add, Sum, Concat and Cast take every type that can be promoted, and any axis */
};

struct composition {
    orun_builder *builder;
    orun_combinator combinator;
    const struct module *const *models;
    orun_term inputs;
    orun_term *outputs; /* of each model */
};

static struct value *nth_value(orun_term term, size_t index) {
    return ((struct value *const *)term.data)[index];
}

/* The model's own inputs, whose symbols keep their names but are unrelated: files use one name for different
 * sizes. A width with no name gets one, so that what is learnt of it anywhere reaches the input. */
static orun_status add_input(orun_builder *builder, const struct value *like, struct value **input) {
    struct symbols *symbols = builder->module->symbols;
    struct fact fact = like->declared ? *like->declared : fact_dyn();
    shape_adopt(symbols, like->graph->module->symbols, &fact.shape);
    if (fact.shape.rank > 1 && fact_dim(&fact, -1) == DIM_DYN) {
        struct text width;
        print(&(struct printer){width.chars, sizeof width.chars, 0}, "%s_width", escape(like->name).chars);
        fact.shape.dims[fact.shape.rank - 1] = dim_symbol(symbols, width.chars);
    }
    for (int axis = 0; axis < fact.shape.rank; axis++)
        if (!dim_known(fact.shape.dims[axis]))
            fact.shape.dims[axis] =
                fact.kind == ORUN_TENSOR ? dim_fresh(symbols, fact.shape.dims[axis]) : DIM_DYN;
    const char *name = names_claim(&builder->ports, like->name);
    TRY(BUILT(builder, name));
    return builder_input(builder, name, &fact, input);
}

static orun_status add_inputs(struct composition *composition) {
    orun_builder *builder = composition->builder;
    const struct graph *first = composition->models[0]->main;
    struct value **inputs = POOL_NEW(&builder->scratch, struct value *, first->inputs.count);
    TRY(BUILT(builder, inputs));
    composition->inputs = term_of(inputs, first->inputs.count);
    for (size_t i = 0; i < first->inputs.count; i++)
        TRY(add_input(builder, first->inputs.items[i], &inputs[i]));
    return ORUN_OK;
}

/* Makes the width of `value` that of `other`. For concat, only the ranks must agree. */
static orun_status match_output(const struct composition *composition, struct value *value,
                                const struct value *other) {
    orun_builder *builder = composition->builder;
    struct symbols *symbols = builder->module->symbols;
    struct fact has = builder_fact(builder, value), both = has, theirs = builder_fact(builder, other);
    struct fact wanted = width_fact(&theirs.shape);
    if (composition->combinator == ORUN_CONCAT && wanted.shape.rank > 0)
        wanted.shape.dims[wanted.shape.rank - 1] = DIM_DYN;
    if (!fact_meet(symbols, &both, &wanted, false))
        return FAIL(&builder->error, ORUN_ERROR_MODEL, "their outputs are %s and %s",
                    fact_text(symbols, &theirs).chars, fact_text(symbols, &has).chars);
    return inference_state(builder->inference, value, &wanted);
}

/* The first model's outputs gather what all the others show, and hand it back in `combine`. */
static orun_status match_siblings(const struct composition *composition, size_t model) {
    orun_term first = composition->outputs[0], own = composition->outputs[model];
    if (own.count != first.count)
        return FAIL(&composition->builder->error, ORUN_ERROR_MODEL, "they have %zu and %zu outputs",
                    first.count, own.count);
    for (size_t i = 0; i < own.count; i++) {
        TRY(match_output(composition, nth_value(own, i), nth_value(first, i)));
        TRY(match_output(composition, nth_value(first, i), nth_value(own, i)));
    }
    return ORUN_OK;
}

/* The nodes that join the models use the models' own opset if it will do, so that saving changes none. */
static void choose_opset(orun_builder *builder, orun_term outputs) {
    for (size_t i = 0; i < outputs.count; i++) {
        const struct fact *fact = &nth_value(outputs, i)->fact;
        if (!type_in(fact->type, IEEE_FLOATS | WIDE_INTEGERS) || !fact_has_rank(fact))
            builder->opset = (int)max_i64(builder->opset, FULL_OPSET);
    }
}

static orun_status add_model(struct composition *composition, size_t model) {
    orun_builder *builder = composition->builder;
    bool follows = composition->combinator == ORUN_CHAIN && model > 0;
    orun_term given = follows ? composition->outputs[model - 1] : composition->inputs;
    orun_term *inputs = POOL_NEW(&builder->scratch, orun_term, given.count);
    TRY(BUILT(builder, inputs));
    for (size_t i = 0; i < given.count; i++)
        inputs[i] = orun_nth(given, (int)i);
    TRY(builder_model(builder, composition->models[model], inputs, given.count,
                      &composition->outputs[model]));
    if (composition->combinator == ORUN_CHAIN)
        return ORUN_OK;
    choose_opset(builder, composition->outputs[model]);
    return match_siblings(composition, model);
}

static orun_status sum(orun_builder *builder, const orun_term *terms, size_t count, orun_term *result) {
    type_set types = 0;
    for (size_t i = 0; i < count; i++)
        types |= (type_set)1 << nth_value(terms[i], terms[i].integer)->fact.type;
    orun_type type;
    if (types_bound(types, &type, NULL) != ORUN_OK || !type_in(type, INTEGERS))
        return builder_node(builder, "Sum", terms, count, result);
    /* Sum takes no integers. No Add on the way may wrap in a narrower type than the result's. */
    struct value *first;
    TRY(term_value(builder, terms, type, &first));
    for (size_t i = 1; i < count; i++)
        TRY(builder_node(builder, "Add",
                         ORUN_LIST(orun_term, i == 1 ? term_of(&first, 1) : *result, terms[i]), result));
    return ORUN_OK;
}

/* Makes one output of those that the first `count` models have at `index`. */
static orun_status combine(const struct composition *composition, size_t count, size_t index,
                           struct value **combined) {
    orun_builder *builder = composition->builder;
    bool adding = composition->combinator == ORUN_ADD;
    struct value *first = nth_value(composition->outputs[0], index);
    LIST(orun_term) terms = {0};
    for (size_t model = 0; model < count; model++) {
        struct value *value = nth_value(composition->outputs[model], index);
        TRY(match_output(composition, value, first));
        bool nested = adding && node_is(value->producer, "Sum") && !value->use_count;
        for (int i = 0; i < (nested ? value->producer->input_count : 1); i++)
            TRY(BUILT(builder, LIST_PUSH(&builder->scratch, terms,
                                         nested ? term_of(&value->producer->inputs[i], 1)
                                                : orun_nth(composition->outputs[model], (int)index))));
    }
    orun_term result,
        axis = orun_named("axis", orun_int(fact_has_rank(&first->fact) ? first->fact.shape.rank - 1 : -1));
    if (adding) {
        /* Sum broadcasts from opset 8. */
        builder->opset = (int)max_i64(builder->opset, 8);
        TRY(sum(builder, terms.items, terms.count, &result));
    } else {
        TRY(BUILT(builder, LIST_PUSH(&builder->scratch, terms, axis)));
        TRY(builder_node(builder, "Concat", terms.items, terms.count, &result));
    }
    return term_value(builder, &result, ORUN_DYN_TYPE, combined);
}

static orun_status apply_samples(orun_builder *builder, const char *side, orun_term ports,
                                 const orun_value *samples, size_t count) {
    if (count > ports.count)
        return BUILD_FAIL(builder, "there are %zu sample %ss, but only %zu %ss", count, side, ports.count,
                          side);
    for (size_t i = 0; i < count; i++) {
        if (samples[i].kind != ORUN_TENSOR || orun_shape_count(&samples[i].shape) < 0)
            return BUILD_FAIL(builder, "sample %s %zu is not a tensor with a valid shape", side, i);
        struct fact fact = width_fact(&samples[i].shape);
        if (fact.shape.rank == 1)
            fact.shape.dims[0] = DIM_DYN;
        orun_status status = inference_state(builder->inference, nth_value(ports, i), &fact);
        if (status != ORUN_OK) {
            error_prepend(&builder->error, "sample %s %zu does not fit: ", side, i);
            return status;
        }
    }
    return ORUN_OK;
}

/* The outputs are named for those of the model that comes last in a chain, and else of the first. */
static orun_status add_outputs(const struct composition *composition, size_t count,
                               const orun_compose_options *options) {
    orun_builder *builder = composition->builder;
    bool chained = composition->combinator == ORUN_CHAIN;
    size_t namesake = chained ? count - 1 : 0;
    orun_term own = composition->outputs[namesake];
    struct value **outputs = pool_copy(&builder->scratch, own.data, own.count * sizeof *outputs);
    TRY(BUILT(builder, outputs));
    for (size_t i = 0; i < own.count && !chained && count > 1; i++)
        TRY(combine(composition, count, i, &outputs[i]));
    TRY(apply_samples(builder, "input", composition->inputs, options->sample_inputs,
                      options->sample_input_count));
    /* A sum says little of its terms, which might be broadcast. */
    for (size_t model = 0; model < count && composition->combinator == ORUN_ADD; model++)
        TRY(apply_samples(builder, "output", composition->outputs[model], options->sample_outputs,
                          options->sample_output_count));
    TRY(apply_samples(builder, "output", term_of(outputs, own.count), options->sample_outputs,
                      options->sample_output_count));
    for (size_t i = 0; i < own.count; i++) {
        const char *name =
            names_claim(&builder->ports, composition->models[namesake]->main->outputs.items[i]->name);
        TRY(BUILT(builder, name));
        TRY(builder_output(builder, name, outputs[i]));
    }
    return ORUN_OK;
}

orun_status builder_compose(orun_builder *builder, orun_combinator combinator,
                            const struct module *const *models, size_t count,
                            const orun_compose_options *options) {
    static const char *const names[] = {[ORUN_ADD] = "add", [ORUN_CHAIN] = "chain", [ORUN_CONCAT] = "concat"};
    struct composition composition = {builder, combinator, models,
                                      .outputs = POOL_NEW(&builder->scratch, orun_term, count)};
    TRY(BUILT(builder, composition.outputs));
    builder->module->main->name = names[combinator];
    builder->opset = OLDEST_OPSET;
    for (size_t model = 0; model < count; model++)
        builder->opset = (int)max_i64(builder->opset, module_imported(models[model], ""));
    TRY(add_inputs(&composition));
    for (size_t model = 0; model < count; model++)
        TRY(add_model(&composition, model));
    return add_outputs(&composition, count, options);
}
