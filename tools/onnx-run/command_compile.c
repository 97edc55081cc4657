/* `onnx-run compile`: writes a model out as C. */
#include "api/compile.h"
#include "commands.h"
#include "files.h"
#include "runner.h"

#include <string.h>

static void release_compiled(void *compiled) {
    orun_compiled_free(compiled);
}

/* What -i gives is fixed, and comes before what --data gives. The model is loaded only to read them as its
 * inputs. */
static orun_status read_samples(struct task *task, const struct options *options,
                                orun_compile_options *request) {
    struct options typed = *options, stored = *options;
    typed.data_folder = NULL;
    typed.load.no_optimize = true;
    stored.inputs.count = 0;
    struct runner runner;
    TRY(runner_open(task, options->operands[0], &typed, &runner));
    orun_sample *samples = allocate(task, 2 * runner.port_count, sizeof *samples);
    request->samples = samples;
    for (int fixed = 1; fixed >= 0; fixed--) {
        runner.options = fixed ? &typed : &stored;
        TRY(bind_given(task, &runner));
        for (size_t i = 0; i < runner.port_count; i++) {
            if (runner.bound[i])
                samples[request->sample_count++] =
                    (orun_sample){runner.ports[i].name, runner.values[i], fixed};
            runner.bound[i] = false;
        }
    }
    return ORUN_OK;
}

static orun_status write_files(struct task *task, orun_compiled *compiled, const char *stem) {
    struct draft header, source;
    TRY(draft_open(task, format(task, "%s.c", stem), &source));
    TRY(draft_close(task, &source, orun_compiled_write_source(compiled, source.stream, &task->error)));
    TRY(draft_open(task, format(task, "%s.h", stem), &header));
    orun_compiled_write_header(compiled, header.stream);
    return draft_close(task, &header, ORUN_OK);
}

static void print_footprint(struct task *task, const orun_compiled *compiled, const char *stem) {
    orun_footprint needs = orun_compiled_footprint(compiled);
    printf("wrote  %s.c and %s.h\n", escape(task, stem), escape(task, stem));
    printf("flash  %zu bytes of weights and %zu of parameters for %zu step%s, plus the code\n",
           needs.weight_bytes, needs.parameter_bytes, needs.step_count, plural(needs.step_count));
    printf("       to see it all, build %s.c with the device's flags and -c, and run `size` on the object\n",
           escape(task, stem));
    printf("RAM    %zu bytes of arena, plus the inputs, the outputs and the stack\n", needs.arena_bytes);
    for (size_t i = 0; orun_compiled_fixed_input(compiled, i); i++)
        printf("fixed  input %s; a run with other elements in it fails\n",
               quote(task, orun_compiled_fixed_input(compiled, i)));
}

orun_status command_compile(struct task *task, const struct options *options) {
    orun_compile_options request = {.name = options->name ? options->name : "model",
                                    .target = options->target ? options->target : "portable"};
    bool for_any_device = strcmp(request.target, "portable") == 0 || strcmp(request.target, "scalar") == 0;
    request.frugal = options->prefer ? strcmp(options->prefer, "size") == 0 : for_any_device;
    if (options->data_folder || options->inputs.count)
        TRY(read_samples(task, options, &request));
    orun_compiled *compiled;
    TRY(orun_compile(options->operands[0], &options->load, &request, &compiled, &task->error));
    own(task, compiled, release_compiled);
    const char *folder = options->output_folder ? options->output_folder : ".",
               *stem = format(task, "%s/%s", folder, request.name);
    TRY(make_folder(task, folder));
    TRY(write_files(task, compiled, stem));
    print_footprint(task, compiled, stem);
    return ORUN_OK;
}
