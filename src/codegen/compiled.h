/* A model that is planned, and ready to be written out. */
#ifndef CODEGEN_COMPILED_H
#define CODEGEN_COMPILED_H

#include "codegen/codegen.h"
#include "codegen/target.h"
#include "codegen/variants.h"

struct orun_compiled {
    struct job job;
    const char *name, *upper_name;
    const struct target *target;
    struct program program;
    struct script script;
    struct amalgam *amalgam; /* with all that the script needs selected */
    struct variants variants;
    struct table parameters; /* from their bytes to the first step that has them */
    orun_footprint footprint;
};

/* Writes untrusted text so that it cannot end a comment or leave its line. */
void write_remark(const char *text, FILE *stream);

void write_source(orun_compiled *compiled, FILE *stream);

/* The body of NAME_run. */
void write_statements(const orun_compiled *compiled, FILE *stream);

/* The number that names the parameters of a step. */
static inline size_t parameters_number(const orun_compiled *compiled, const struct statement *step) {
    const struct statement *first = table_get(&compiled->parameters, step->parameters, step->bytes);
    return (size_t)(first - compiled->script.statements.items);
}

#endif
