/* Takes a model from its graph to a script, and selects the sources that go with it. */
#include "codegen/compiled.h"

#include <ctype.h>

static orun_status take_name(orun_compiled *compiled, const char *name, orun_error *error) {
    char *upper = job_copy(&compiled->job, name, strlen(name) + 1);
    for (size_t i = 0; !i || name[i]; i++) {
        unsigned char c = (unsigned char)name[i];
        if (c >= 0x80 || !(isalpha(c) || (i && (isdigit(c) || c == '_'))))
            return FAIL(error, ORUN_ERROR_ARGUMENT,
                        "the name %s is not a letter followed by letters, digits and underscores",
                        quote(name).chars);
        upper[i] = (char)toupper(c);
    }
    compiled->name = name;
    compiled->upper_name = upper;
    return ORUN_OK;
}

static const orun_sample *find_sample(const orun_compile_options *options, const struct value *input) {
    for (size_t i = 0; i < options->sample_count; i++)
        if (strcmp(options->samples[i].input, input->name) == 0)
            return &options->samples[i];
    return NULL;
}

static orun_status take_input(orun_compiled *compiled, struct value *input, const orun_sample *sample,
                              orun_error *error) {
    const struct module *module = input->graph->module;
    struct fact fact = input->declared ? *input->declared : fact_dyn();
    if (sample && !fact.optional)
        fact = fact_of(&sample->value);
    struct text text = fact_text(module->symbols, &fact);
    if (fact.kind == ORUN_SEQUENCE || fact.kind == ORUN_MAP || fact.optional || fact.type == ORUN_STRING)
        return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                    "input %s cannot be compiled: it is %s, not a tensor of numbers",
                    quote(input->name).chars, text.chars);
    if (!fact.type || !fact_has_rank(&fact) || !tensor_checked_bytes(fact.type, &fact.shape, &(size_t){0}))
        return FAIL(error, ORUN_ERROR_INPUT, "input %s is %s; fix its shape with --shape, --dim or --data",
                    quote(input->name).chars, text.chars);
    input->declared = job_copy(&compiled->job, &fact, sizeof fact);
    struct port port = {input->name,
                        {.type = fact.type, .shape = fact.shape, .data = sample ? sample->value.data : NULL},
                        sample && sample->fixed && shape_count(&fact.shape)};
    JOB_PUSH(&compiled->job, compiled->script.inputs, port);
    return ORUN_OK;
}

/* The names of the outputs are taken before rewrites can put other values in their place. */
static orun_status take_ports(orun_compiled *compiled, const orun_compile_options *options,
                              orun_error *error) {
    struct module *module = compiled->program.module;
    struct graph *graph = module->main;
    for (size_t i = 0; i < module->defaults.count; i++) {
        if (find_sample(options, module->defaults.items[i])) {
            value_release_data(module->defaults.items[i]);
            job_check(&compiled->job, graph_add_input(graph, module->defaults.items[i]));
        }
    }
    module->defaults.count = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        TRY(take_input(compiled, graph->inputs.items[i], find_sample(options, graph->inputs.items[i]),
                       error));
    for (size_t i = 0; i < graph->outputs.count; i++)
        JOB_PUSH(&compiled->job, compiled->script.outputs,
                 (struct port){.name = graph->outputs.items[i]->name});
    return ORUN_OK;
}

static void open_amalgam(orun_compiled *compiled) {
    const struct target *target = compiled->target;
    char macros[1024];
    struct printer printer = {macros, sizeof macros, 0};
    print(&printer,
          "%s#define ISA %s\n#define ISA_GROUPS(GROUP)\n#define REACHED(family, variants) family variants\n",
          target->known, target->isa);
    if (strcmp(target->isa, "scalar") != 0)
        print(&printer, "#define isa_scalar isa_%s\n", target->isa);
    compiled->amalgam =
        amalgam_open(&compiled->job, target->isa, job_copy(&compiled->job, macros, printer.length + 1));
}

static orun_status select_step(orun_compiled *compiled, struct statement *step, orun_error *error) {
    struct amalgam *amalgam = compiled->amalgam;
    orun_footprint *footprint = &compiled->footprint;
    footprint->step_count++;
    if (!table_get(&compiled->parameters, step->parameters, step->bytes)) {
        job_check(&compiled->job,
                  table_put(&compiled->parameters, &compiled->job.pool, step->parameters, step->bytes, step));
        footprint->parameter_bytes += align_up(step->bytes, sizeof(int64_t));
    }
    amalgam_select(amalgam, "run_step");
    if (amalgam_select(amalgam, step->kernel->name))
        return ORUN_OK;
    return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                "%s cannot be compiled: the source of its kernel, %s, is not at hand",
                node_text(step->node).chars, step->kernel->name);
}

static orun_status select_sources(orun_compiled *compiled, orun_error *error) {
    struct script *script = &compiled->script;
    open_amalgam(compiled);
    compiled->variants = find_variants(&compiled->job, compiled->amalgam, script, compiled->program.isa);
    amalgam_clear(compiled->amalgam);
    for (size_t i = 0; i < script->statements.count; i++) {
        struct statement *statement = &script->statements.items[i];
        if (statement->verb == VERB_STEP)
            TRY(select_step(compiled, statement, error));
        else if (statement->verb == VERB_COPY && statement->count > 1)
            amalgam_select(compiled->amalgam, "move_rows");
        else if (statement->verb == VERB_LOOP && statement->places[0].region)
            amalgam_select(compiled->amalgam, "read_count");
    }
    return ORUN_OK;
}

static orun_status plan(orun_compiled *compiled, bool optimize, const orun_compile_options *options,
                        orun_error *error) {
    enum { FRUGAL_ALIGNMENT = 16 };
    if (setjmp(compiled->job.exhausted))
        return FAIL_MEMORY(error);
    struct script *script = &compiled->script;
    TRY(take_name(compiled, options->name, error));
    compiled->target = find_target(options->target);
    if (!compiled->target)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "there is no target %s", quote(options->target).chars);
    TRY(take_ports(compiled, options, error));
    TRY(program_create(&compiled->program, compiled->program.module,
                       describe_target(&compiled->job, compiled->target, options->frugal), optimize, error));
    TRY(script_plan(&compiled->job, script, &compiled->program, error));
    script_place(&compiled->job, script, options->frugal ? FRUGAL_ALIGNMENT : MEMORY_ALIGNMENT);
    compiled->footprint.arena_bytes = script->arena_bytes + MEMORY_ALIGNMENT; /* it may start anywhere */
    for (size_t i = 0; i < script->regions.count; i++)
        if (script->regions.items[i]->used && script->regions.items[i]->kind == REGION_CONSTANT)
            compiled->footprint.weight_bytes += script->regions.items[i]->bytes;
    return select_sources(compiled, error);
}

orun_status compiled_create(struct module *module, bool optimize, const orun_compile_options *options,
                            orun_compiled **compiled, orun_error *error) {
    struct pool pool = {.allocator = module->pool.allocator};
    *compiled = POOL_NEW(&pool, orun_compiled, 1);
    if (!*compiled) {
        module_free(module);
        return FAIL_MEMORY(error);
    }
    (*compiled)->job.pool = pool;
    (*compiled)->program.module = module;
    orun_status status = plan(*compiled, optimize, options, error);
    if (status != ORUN_OK) {
        orun_compiled_free(*compiled);
        *compiled = NULL;
    }
    return status;
}

void orun_compiled_free(orun_compiled *compiled) {
    if (!compiled)
        return;
    program_free(&compiled->program);
    pool_release(&compiled->job.pool);
}

orun_status orun_compiled_write_source(orun_compiled *compiled, FILE *stream, orun_error *error) {
    if (setjmp(compiled->job.exhausted))
        return FAIL_MEMORY(error);
    write_source(compiled, stream);
    return ORUN_OK;
}

orun_footprint orun_compiled_footprint(const orun_compiled *compiled) {
    return compiled->footprint;
}

const char *orun_compiled_fixed_input(const orun_compiled *compiled, size_t index) {
    for (size_t i = 0; i < compiled->script.inputs.count; i++)
        if (compiled->script.inputs.items[i].fixed && !index--)
            return compiled->script.inputs.items[i].name;
    return NULL;
}
