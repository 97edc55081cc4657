/* A script: a whole run as one list of statements, over regions of memory whose sizes are all known. */
#ifndef CODEGEN_SCRIPT_H
#define CODEGEN_SCRIPT_H

#include "codegen/job.h"
#include "runtime/program.h"

enum region_kind { REGION_ARENA, REGION_CONSTANT, REGION_STREAM, REGION_INPUT, REGION_OUTPUT };

struct region {
    enum region_kind kind;
    size_t bytes;
    const void *data; /* of a constant */
    size_t position;  /* an offset in the arena, or else its number among those of its kind */
    bool is_scratch;
    bool used;
    size_t first, last; /* the statements between which it is in use */
};

/* Within a loop, it may move on by `stride` bytes with each turn. A NULL region is a NULL buffer. */
struct place {
    struct region *region;
    int64_t offset, stride;
    int loop;
};

/* With the meaning of their places. */
enum verb {
    VERB_STEP,  /* the scratch, then the buffers */
    VERB_COPY,  /* to, from */
    VERB_CHECK, /* an input, and the constant that it must equal */
    VERB_IF,    /* the condition */
    VERB_ELSE,
    VERB_LOOP, /* each may be missing: the most turns, the condition, and where the turn's number goes */
    VERB_END,
    VERB_FAIL /* the branch cannot run on these shapes */
};

struct statement {
    enum verb verb;
    const struct node *node;
    struct place *places;
    int place_count;
    const struct kernel *kernel;
    const void *parameters;
    size_t bytes;                /* of the parameters, or of a row that is copied or checked */
    int64_t count;               /* of units or rows; of turns, or -1 */
    size_t to_pitch, from_pitch; /* of the rows */
    int loop;                    /* its number, from 1 */
};

/* An input or output. */
struct port {
    const char *name;
    orun_value tensor; /* an input's `data` is what it may be fixed to, or NULL */
    bool fixed;
};

struct script {
    LIST(struct port) inputs, outputs;
    LIST(struct region *) regions;
    LIST(struct statement) statements;
    size_t arena_bytes;
};

/* Fills in a script that has only its ports: the inputs whole, and the outputs' names. Where shapes depend on
 * the elements of small inputs that have `data`, those become fixed. */
orun_status script_plan(struct job *job, struct script *script, const struct program *program,
                        orun_error *error);

/* Finds which regions are used, and gives them their positions. The arena starts on a multiple of
 * MEMORY_ALIGNMENT, and so does each scratch. */
void script_place(struct job *job, struct script *script, size_t alignment);

#endif
