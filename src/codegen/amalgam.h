/* Joins what some kernels need of their sources into one translation unit, in which everything is static. */
#ifndef CODEGEN_AMALGAM_H
#define CODEGEN_AMALGAM_H

#include "codegen/job.h"

#include <stdio.h>

struct embedded_file {
    const char *path; /* as it is included */
    const char *text;
};

/* The sources of all kernels, up to one with no path. The build generates this. */
extern const struct embedded_file embedded_files[];

/* NULL if there is no such file. */
const char *embedded_text(const char *path);

/* Reads the sources for an instruction set. `macros` is a text of #define and #undef lines that the sources
 * cannot overrule, and that is not written out. */
struct amalgam *amalgam_open(struct job *job, const char *isa, const char *macros);

/* Empties the selection. */
void amalgam_clear(struct amalgam *amalgam);

/* Selects a function or object with external linkage, and all that it needs. False if there is none. */
bool amalgam_select(struct amalgam *amalgam, const char *name);

/* Has such a name count as selected, without what it needs. */
void amalgam_pass_over(struct amalgam *amalgam, const char *name);

bool amalgam_has(struct amalgam *amalgam, const char *name);

/* Whether a word occurs in the selection. */
bool amalgam_mentions(struct amalgam *amalgam, const char *word);

/* Whether a word occurs in the definition of one name. */
bool amalgam_definition_mentions(struct amalgam *amalgam, const char *name, const char *word);

/* Writes the selection. Names that clash with one another, or with `reserved`, get a number. */
void amalgam_write(struct amalgam *amalgam, const char *reserved, FILE *stream);

#endif
