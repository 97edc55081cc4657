/* Loading a model, and listing its inputs and outputs. */
#include "api/model.h"

#include "api/load.h"
#include "base/os.h"
#include "chosen.h"
#include "kernels/crossed.h"
#include "kernels/narrow.h"

#include <string.h>

static orun_status choose_isa(const char *name, const struct isa **isa, orun_error *error) {
    name = name ? name : os_setting("ORUN_ISA");
    struct text choices = {""};
    struct printer printer = {choices.chars, sizeof choices.chars, 0};
    for (int i = 0; isa_available(i); i++) {
        *isa = isa_available(i);
        if (name && strcmp(name, (*isa)->name) == 0)
            return ORUN_OK;
        print(&printer, "%s%s", i ? ", " : "", (*isa)->name);
    }
    if (!name || !name[0])
        return ORUN_OK;
    return FAIL(error, ORUN_ERROR_ARGUMENT, "instruction set %s is not one that this CPU runs: %s",
                quote(name).chars, choices.chars);
}

/* Names are taken before rewrites can put other values in the place of the outputs. */
static bool name_ports(orun_model *model, const struct module *module) {
    const struct graph *graph = module->main;
    model->input_count = graph->inputs.count;
    model->default_count = module->defaults.count;
    model->output_count = graph->outputs.count;
    model->first_output = model->input_count + model->default_count;
    model->port_count = model->first_output + model->output_count;
    model->ports = POOL_NEW(&model->pool, orun_port, model->port_count);
    for (size_t i = model->port_count; model->ports && i--;) {
        const struct value *value = i < model->input_count    ? graph->inputs.items[i]
                                    : i < model->first_output ? module->defaults.items[i - model->input_count]
                                                              : graph->outputs.items[i - model->first_output];
        model->ports[i].name = value->name;
        if (!table_put(i < model->first_output ? &model->inputs : &model->outputs, &model->pool, value->name,
                       strlen(value->name), &model->ports[i]))
            return false;
    }
    return model->ports != NULL;
}

static bool describe_ports(orun_model *model) {
    const struct module *module = model->program.module;
    orun_fact *facts = POOL_NEW(&model->pool, orun_fact, model->port_count);
    for (size_t i = 0; facts && i < model->port_count; i++) {
        if (i < model->input_count) {
            facts[i] = (orun_fact){module->main->inputs.items[i]->fact, module->symbols};
        } else if (i < model->first_output) {
            const struct value *value = model->source->defaults.items[i - model->input_count];
            facts[i] = (orun_fact){value->declared ? *value->declared : value->fact, model->source->symbols};
        } else {
            facts[i] =
                (orun_fact){module->main->outputs.items[i - model->first_output]->fact, module->symbols};
        }
        model->ports[i].fact = &facts[i];
    }
    return facts != NULL;
}

static orun_status make_ready(orun_model *model, struct module *module, const orun_options *options,
                              orun_error *error) {
    model->program.module = module;
    const struct isa *isa = NULL;
    TRY(choose_isa(options->isa, &isa, error));
    orun_type precision = options->precision;
    if (precision && precision != ORUN_FLOAT32 && precision != ORUN_BFLOAT16)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the precision must be float32 or bfloat16");
    module->crossed_products = !options->no_optimize && crossing_pays(isa);
    module->bfloat16_products =
        HAS_BFLOAT16 && precision == ORUN_BFLOAT16 && !options->no_optimize && narrow_has_bfloat16(isa);
    if (!name_ports(model, module))
        return FAIL_MEMORY(error);
    if (module->defaults.count) {
        model->source = module;
        model->program.module = module = module_clone(module);
        if (!module)
            return FAIL_MEMORY(error);
    }
    TRY(program_create(&model->program, module, isa, !options->no_optimize, error));
    return describe_ports(model) ? ORUN_OK : FAIL_MEMORY(error);
}

orun_status model_create(struct module *module, const orun_options *options, orun_model **created,
                         orun_error *error) {
    const orun_options defaults = {0};
    struct pool pool = {.allocator = module->pool.allocator};
    orun_model *model = POOL_NEW(&pool, orun_model, 1);
    if (!model) {
        module_free(module);
        return FAIL_MEMORY(error);
    }
    model->pool = pool;
    orun_status status = make_ready(model, module, options ? options : &defaults, error);
    if (status == ORUN_OK)
        *created = model;
    else
        orun_model_free(model);
    return status;
}

static orun_status load(const char *path, const void *bytes, size_t size, const orun_options *options,
                        orun_model **loaded, orun_error *error) {
    *loaded = NULL;
    uint64_t float_mode = os_enter_default_float_mode();
    struct module *module;
    orun_status status = load_module(path, bytes, size, options, true, &module, error);
    if (status == ORUN_OK)
        status = model_create(module, options, loaded, error);
    os_restore_float_mode(float_mode);
    return status;
}

orun_status orun_model_load(const char *path, const orun_options *options, orun_model **model,
                            orun_error *error) {
    return load(path ? path : "", NULL, 0, options, model, error);
}

orun_status orun_model_load_memory(const void *bytes, size_t size, const orun_options *options,
                                   orun_model **model, orun_error *error) {
    return load(NULL, bytes, size, options, model, error);
}

void orun_model_free(orun_model *model) {
    if (!model)
        return;
    program_free(&model->program);
    module_free(model->source);
    pool_release(&model->pool);
}

orun_model_info orun_model_describe(const orun_model *model) {
    const struct module *module = model->source ? model->source : model->program.module;
    return (orun_model_info){.producer = module->producer,
                             .domain = module->domain,
                             .description = module->description,
                             .graph_name = module->main->name,
                             .graph_description = module->graph_description,
                             .version = module->version,
                             .metadata_count = module->metadata.count,
                             .metadata = module->metadata.items,
                             .data_file_count = module->data_files.count,
                             .data_files = module->data_files.items};
}

const orun_port *orun_model_inputs(const orun_model *model, size_t *count) {
    if (count)
        *count = model->input_count;
    return model->ports;
}

const orun_port *orun_model_defaults(const orun_model *model, size_t *count) {
    if (count)
        *count = model->default_count;
    return model->ports + model->input_count;
}

const orun_port *orun_model_outputs(const orun_model *model, size_t *count) {
    if (count)
        *count = model->output_count;
    return model->ports + model->first_output;
}
