/* Plans a model for a target, and writes it out as C. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include <onnxrun/model.h>

#include <stdio.h>

/* A sample, which gives an input its shape. If the plan turns out to depend on its elements, they are fixed.
 */
typedef struct orun_sample {
    const char *input; /* a default that is named becomes an input, after the others */
    orun_value value;
    bool fixed; /* in any case */
} orun_sample;

typedef struct orun_compile_options {
    const char *name;   /* starts every identifier in the header */
    const char *target; /* "portable", "scalar", "avx2", "avx512" or "neon" */
    bool frugal;        /* flash and RAM come before speed */
    const orun_sample *samples;
    size_t sample_count;
} orun_compile_options;

typedef struct orun_compiled orun_compiled;

struct module;

/* Takes over a module, whatever happens. Call it in the default floating-point mode. The samples must outlive
 * the result. */
orun_status compiled_create(struct module *module, bool optimize, const orun_compile_options *options,
                            orun_compiled **compiled, orun_error *error);
void orun_compiled_free(orun_compiled *compiled);

/* These write NAME.h and NAME.c, each at most once. The caller checks the stream for errors. */
void orun_compiled_write_header(const orun_compiled *compiled, FILE *stream);
orun_status orun_compiled_write_source(orun_compiled *compiled, FILE *stream, orun_error *error);

typedef struct orun_footprint {
    size_t weight_bytes, parameter_bytes, arena_bytes;
    size_t step_count;
} orun_footprint;

orun_footprint orun_compiled_footprint(const orun_compiled *compiled);

/* The names of the fixed inputs. NULL past the last. */
const char *orun_compiled_fixed_input(const orun_compiled *compiled, size_t index);

#endif
