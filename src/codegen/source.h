/* The kernels' sources, as the amalgamator sees them.
 *
 * A file is cut into items: declarations, definitions and directives. Macros are expanded only to learn what
 * each item declares and uses; what is written out is its own text. This is as much of C as the kernels use.
 */
#ifndef CODEGEN_SOURCE_H
#define CODEGEN_SOURCE_H

#include "codegen/amalgam.h"

/* An identifier, held once. A mark is set if it equals the amalgam's `mark`. */
struct word {
    const char *text;
    struct macro *macro;
    bool imposed; /* whether it is a macro, and which, is not up to the sources */
    struct entity *entities;
    unsigned mark, member_mark;
    bool taken[2]; /* in the output: as an ordinary name, as a tag */
};

/* From `start` to `end` are the token and the space and comments that go with it. */
struct token {
    const char *start, *text, *end;
    size_t length;
    struct word *word;
    bool opens_line, pasted;
    bool in_condition; /* of a directive within an item, which the expansion leaves out */
    bool needs_static;
    struct entity *entity;
};

typedef LIST(struct token *) token_list;
typedef LIST(struct item *) item_list;

struct item {
    struct file *file;
    token_list tokens, expanded;
    item_list needs;     /* directives */
    struct item *table;  /* of which it is an entry, or the end */
    struct word *member; /* that the entry sets; it is kept only if something reads that */
    unsigned mark;
};

struct macro {
    struct word *name;
    struct item *definition;
    bool conditional; /* the C compiler decides whether it is defined */
    bool takes_arguments, variadic, busy;
    LIST(struct word *) parameters;
    token_list body;
};

/* What a name at file scope stands for. */
struct entity {
    struct word *name;
    struct entity *namesake;
    item_list items; /* that declare or define it */
    bool is_tag, is_object, external, pasted;
    bool replaced;        /* the support code defines it in its own way */
    const char *spelling; /* if its name is taken */
    unsigned mark;
};

struct file {
    const struct embedded_file *source;
    bool is_header, is_support, opened;
    bool *sees;                  /* by file: whether it is this one, or is included */
    item_list includes;          /* of system headers */
    LIST(struct macro *) macros; /* once it is read: those that must be undefined at its end */
    LIST(struct entity *) entities;
};

struct amalgam {
    struct job *job;
    const char *isa;
    struct table words;
    struct file *files;
    size_t file_count;
    item_list items;   /* in an order that compiles */
    item_list entries; /* those that have a `table` */
    unsigned mark;
};

/* tokens.c */

struct word *intern(struct amalgam *amalgam, const char *text, size_t length);
token_list tokenize(struct amalgam *amalgam, const char *text);

static inline bool token_is(const struct token *token, const char *text) {
    return token->text[0] == text[0] && token->length == strlen(text) &&
           !memcmp(token->text, text, token->length);
}

/* False outside the list. */
static inline bool token_at_is(const token_list *list, size_t at, const char *text) {
    return at < list->count && token_is(list->items[at], text);
}

/* 1 for an opening bracket of any kind, and -1 for a closing one. */
int token_nesting(const struct token *token);

/* macros.c */

struct macro *macro_parse(struct amalgam *amalgam, struct item *definition);

/* Fills in `expanded`, and adds the macros that it takes to `needs`. */
void item_expand(struct amalgam *amalgam, struct item *item);

/* names.c */

/* Records the entities that an expanded item declares. */
void item_declare(struct amalgam *amalgam, struct item *item);

/* Whether the token at a position follows `struct`, `union` or `enum`. */
bool is_tag_at(const token_list *list, size_t at);

/* Whether the brace at a position opens a type of this keyword. */
bool opens_type(const token_list *list, size_t at, const char *keyword);

/* What a name means in a file; NULL if it is not declared at file scope. */
struct entity *resolve(const struct amalgam *amalgam, const struct file *file, const struct word *name,
                       bool is_tag);

struct entity *external_entity(const struct word *name);

#endif
