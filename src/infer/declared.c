/* What a file declares, and what the caller's options make of that. */
#include "infer/inference.h"

#include <string.h>

orun_status module_warn(struct module *module, const orun_error *warning, orun_error *error) {
    const char *copy = pool_string(&module->pool, warning->message, strlen(warning->message));
    return copy && LIST_PUSH(&module->pool, module->warnings, copy) ? ORUN_OK : FAIL_MEMORY(error);
}

static orun_status undo_declaration(struct inference *inference) {
    while (inference->journal.count) {
        const struct undo *undo = &inference->journal.items[--inference->journal.count];
        if (!undo->fact.data)
            value_release_data(undo->value);
        undo->value->fact = undo->fact;
        value_wake(inference, undo->value);
    }
    return graph_settle(inference, inference->module->main);
}

static orun_status try_declaration(struct inference *inference, struct value *value) {
    if (!value || !value->declared)
        return ORUN_OK;
    struct fact fact = value->fact;
    bool consistent = fact_meet(inference->symbols, &fact, value->declared, false);
    orun_error warning;
    if (consistent) {
        if (inference->budget <= 0)
            return ORUN_OK;
        inference->journal.count = 0;
        orun_status status = value_refine(inference, value, &fact, &note_of(inference, value)->self);
        if (status == ORUN_OK)
            status = graph_settle(inference, value->graph);
        if (status == ORUN_OK || status == ORUN_ERROR_MEMORY)
            return status;
        error_set(&warning, status, "which leads to a contradiction at %s", inference->error->message);
        TRY(undo_declaration(inference));
    } else {
        error_set(&warning, ORUN_ERROR_MODEL, "but is %s", fact_text(inference->symbols, &fact).chars);
    }
    error_prepend(&warning, "%s is declared as %s, ", quote(value->name).chars,
                  fact_text(inference->symbols, value->declared).chars);
    return module_warn(inference->module, &warning, inference->error);
}

orun_status declarations_apply(struct inference *inference) {
    inference->declaring = true;
    inference->may_bind = false;
    FOR_EACH_NODE (node, inference->module->main)
        for (int i = 0; i < node->output_count; i++)
            TRY(try_declaration(inference, node->outputs[i]));
    return ORUN_OK;
}

/* A declaration that may be changed. NULL if there is no memory for it. */
static struct fact *redeclare(struct value *input) {
    struct fact open = fact_dyn();
    struct fact *copy =
        pool_copy(&input->graph->module->pool, input->declared ? input->declared : &open, sizeof open);
    if (copy)
        input->declared = copy;
    return copy;
}

static orun_status apply_shape(struct module *module, const orun_shape_option *option, orun_error *error) {
    const struct graph *main = module->main;
    if (!option->input || !option->dims)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "a shape option needs both an input and its dimensions");
    for (size_t i = 0; i < main->inputs.count; i++) {
        if (strcmp(main->inputs.items[i]->name, option->input) != 0)
            continue;
        struct fact *declared = redeclare(main->inputs.items[i]);
        if (!declared)
            return FAIL_MEMORY(error);
        if (declared->kind == ORUN_DYN_KIND)
            declared->kind = ORUN_TENSOR;
        return shape_parse(module->symbols, option->dims, &declared->shape, error);
    }
    error_set(error, ORUN_ERROR_ARGUMENT, "the model has no input %s; it has", quote(option->input).chars);
    for (size_t i = 0; i < main->inputs.count; i++)
        error_append(error, "%s %s", i ? "," : "", quote(main->inputs.items[i]->name).chars);
    error_append(error, "%s", main->inputs.count ? "" : " none");
    return ORUN_ERROR_ARGUMENT;
}

/* Sets `*used` if an input has the symbol. */
static orun_status substitute_in_inputs(struct module *module, bool *used, orun_error *error) {
    for (size_t i = 0; i < module->main->inputs.count; i++) {
        struct fact *declared = redeclare(module->main->inputs.items[i]);
        if (!declared)
            return FAIL_MEMORY(error);
        *used |= shape_resolve(module->symbols, &declared->shape);
    }
    return symbols_exhausted(module->symbols) ? FAIL_MEMORY(error) : ORUN_OK;
}

static orun_status apply_dim(struct module *module, const orun_dim_option *option, orun_error *error) {
    if (!option->symbol)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "a dimension option needs a symbol");
    int64_t size;
    if (option->size < 0 ||
        !dim_meet(module->symbols, dim_symbol(module->symbols, option->symbol), option->size, true, &size))
        return FAIL(error, ORUN_ERROR_ARGUMENT, "dimension %s cannot have the size %" PRId64,
                    quote(option->symbol).chars, option->size);
    bool used = false;
    orun_status status = substitute_in_inputs(module, &used, error);
    symbols_unbind(module->symbols, 0);
    if (status != ORUN_OK || used)
        return status;
    error_set(error, ORUN_ERROR_ARGUMENT, "no input has an open dimension named %s",
              quote(option->symbol).chars);
    for (size_t i = 0; i < module->main->inputs.count; i++) {
        const struct value *input = module->main->inputs.items[i];
        error_append(error, "\n  %s is %s", quote(input->name).chars,
                     fact_text(module->symbols, input->declared).chars);
    }
    return ORUN_ERROR_ARGUMENT;
}

orun_status infer_apply_options(struct module *module, const orun_options *options, orun_error *error) {
    for (size_t i = 0; options && i < options->shape_count; i++)
        TRY(apply_shape(module, &options->shapes[i], error));
    for (size_t i = 0; options && i < options->dim_count; i++)
        TRY(apply_dim(module, &options->dims[i], error));
    return ORUN_OK;
}
