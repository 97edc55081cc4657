/* Reads the embedded files into items, following includes. An #ifdef is settled here unless it asks after one
 * of the C compiler's own macros, or one that depends on those. */
#include "codegen/source.h"

#include "base/error.h"

enum { DEEPEST = 8 };

struct conditional {
    bool open;            /* it is left to the C compiler */
    bool skipping, taken; /* the current branch; any so far */
    struct item *opening; /* if it is open, and between items */
};

struct reader {
    struct amalgam *amalgam;
    struct file *file;
    token_list tokens;
    size_t at;
    struct conditional conditionals[DEEPEST]; /* the first stands for the file */
    int depth;
};

static void read_file(struct amalgam *amalgam, struct file *file);

static struct item *new_item(const struct reader *r) {
    struct item *item = JOB_NEW(r->amalgam->job, struct item, 1);
    item->file = r->file;
    for (int i = 1; i <= r->depth; i++)
        if (r->conditionals[i].opening)
            JOB_PUSH(r->amalgam->job, item->needs, r->conditionals[i].opening);
    JOB_PUSH(r->amalgam->job, r->amalgam->items, item);
    return item;
}

static token_list take_line(struct reader *r) {
    token_list line = {r->tokens.items + r->at, 0, 0};
    do
        line.count++;
    while (++r->at < r->tokens.count && !r->tokens.items[r->at]->opens_line);
    return line;
}

static bool is_opening(const token_list *line) {
    return !strncmp(line->items[1]->text, "if", 2);
}

static bool is_conditional(const token_list *line) {
    return is_opening(line) || token_at_is(line, 1, "elif") || token_at_is(line, 1, "else") ||
           token_at_is(line, 1, "endif");
}

static struct conditional open_conditional(const token_list *line, bool skipping) {
    if (skipping)
        return (struct conditional){.skipping = true, .taken = true};
    const struct word *name = line->items[2]->word;
    if (token_at_is(line, 1, "if") || (name->text[0] == '_' && !name->imposed) ||
        (name->macro && name->macro->conditional))
        return (struct conditional){.open = true};
    bool holds = (name->macro != NULL) == token_at_is(line, 1, "ifdef");
    return (struct conditional){.skipping = !holds, .taken = holds};
}

/* Returns the conditional if the line is to be kept. */
static struct conditional *follow_conditional(struct reader *r, const token_list *line) {
    struct conditional *c = &r->conditionals[r->depth];
    if (is_opening(line)) {
        c[1] = open_conditional(line, c->skipping);
        c = &r->conditionals[++r->depth];
    } else if (token_at_is(line, 1, "endif")) {
        r->depth--;
    } else if (!c->open && !c->taken && token_at_is(line, 1, "elif")) {
        line->items[1]->start = line->items[1]->text += strlen("el");
        line->items[1]->length = strlen("if");
        *c = (struct conditional){.open = true};
    } else if (!c->open) {
        c->skipping = c->taken;
    }
    return c->open ? c : NULL;
}

static void include(struct reader *r, const token_list *line) {
    struct amalgam *amalgam = r->amalgam;
    const struct token *name = line->items[2];
    struct text path;
    struct printer printer = {path.chars, sizeof path.chars, 0};
    if (name->word)
        print(&printer, "kernels/simd/%s.h", amalgam->isa);
    else
        print(&printer, "%.*s", (int)strcspn(name->text + 1, "\">"), name->text + 1);
    for (struct file *file = amalgam->files; file < amalgam->files + amalgam->file_count; file++) {
        if (strcmp(file->source->path, path.chars) != 0)
            continue;
        read_file(amalgam, file);
        for (size_t i = 0; i < amalgam->file_count; i++)
            r->file->sees[i] |= file->sees[i];
        return;
    }
    if (strstr(embedded_text("codegen/support/prelude.h"), path.chars))
        return;
    struct item *item = new_item(r);
    item->tokens = *line;
    JOB_PUSH(amalgam->job, r->file->includes, item);
}

static void define(struct reader *r, const token_list *line) {
    struct job *job = r->amalgam->job;
    struct word *name = line->items[2]->word;
    if (name->imposed)
        return;
    struct item *item = new_item(r);
    item->tokens = *line;
    struct macro *earlier = name->macro;
    name->macro = token_at_is(line, 1, "define") ? macro_parse(r->amalgam, item) : NULL;
    if (name->macro) {
        name->macro->conditional = item->needs.count > 0;
        JOB_PUSH(job, r->file->macros, name->macro);
    }
    if (earlier && !name->macro) {
        JOB_PUSH(job, earlier->definition->needs, item);
    } else if (earlier) { /* in another branch of an open conditional */
        earlier->definition->expanded = earlier->body;
        JOB_PUSH(job, item->needs, earlier->definition);
    }
    name->imposed = !r->file->source->path;
}

static void add_conditional(struct reader *r, const token_list *line, struct conditional *c) {
    struct item *item = new_item(r);
    item->tokens = *line;
    item_expand(r->amalgam, item);
    if (c->opening)
        JOB_PUSH(r->amalgam->job, c->opening->needs, item);
    else
        c->opening = item;
}

static void add_line(const struct reader *r, struct item *item, const token_list *line) {
    for (size_t i = 0; i < line->count; i++) {
        line->items[i]->in_condition = is_conditional(line);
        JOB_PUSH(r->amalgam->job, item->tokens, line->items[i]);
    }
}

/* Goes past directives and what they skip, and returns whether a token is left. Within an item, the
 * directives that remain are part of its text. */
static bool find_token(struct reader *r, struct item *within) {
    while (r->at < r->tokens.count) {
        bool skipping = r->conditionals[r->depth].skipping;
        if (!r->tokens.items[r->at]->opens_line || !token_at_is(&r->tokens, r->at, "#")) {
            if (!skipping)
                return true;
            r->at++;
            continue;
        }
        token_list line = take_line(r);
        struct conditional *conditional = is_conditional(&line) ? follow_conditional(r, &line) : NULL;
        if (!conditional && (skipping || is_conditional(&line)))
            continue;
        if (within)
            add_line(r, within, &line);
        else if (conditional)
            add_conditional(r, &line, conditional);
        else if (token_at_is(&line, 1, "include"))
            include(r, &line);
        else
            define(r, &line);
    }
    return false;
}

/* Adds the next token to an item, and returns it. */
static const struct token *take_token(struct reader *r, struct item *item) {
    find_token(r, item);
    JOB_PUSH(r->amalgam->job, item->tokens, r->tokens.items[r->at]);
    return r->tokens.items[r->at++];
}

/* Whether an item that has just closed a parenthesis is a macro that makes whole declarations. */
static bool is_whole(const struct reader *r, struct item *item) {
    const struct word *first = item->tokens.items[0]->word;
    if (!first || !first->macro || !first->macro->takes_arguments || token_at_is(&r->tokens, r->at, ";"))
        return false;
    item_expand(r->amalgam, item);
    const token_list *list = &item->expanded;
    return !list->count || token_at_is(list, list->count - 1, ";") || token_at_is(list, list->count - 1, "}");
}

/* Whether an item has just opened a group of an instruction set, which names its members. */
static bool opens_table(const struct reader *r, const struct item *item) {
    enum { HEAD = 6 }; /* FOR_ISA ( group ) = { */
    return token_at_is(&item->tokens, item->tokens.count - HEAD, "FOR_ISA") &&
           token_at_is(&r->tokens, r->at, ".");
}

static void read_entries(struct reader *r, struct item *table) {
    for (bool ended = false; !ended;) {
        struct item *entry = new_item(r);
        entry->table = table;
        ended = token_at_is(&r->tokens, r->at, "}");
        entry->member = token_at_is(&r->tokens, r->at, ".") ? r->tokens.items[r->at + 1]->word : NULL;
        for (int depth = 0; ended || depth || !token_at_is(&r->tokens, r->at, "}");) {
            const struct token *token = take_token(r, entry);
            depth += token_nesting(token);
            if (token_is(token, ";") || (!depth && token_is(token, ",")))
                break;
        }
        item_expand(r->amalgam, entry);
        JOB_PUSH(r->amalgam->job, r->amalgam->entries, entry);
    }
}

static void read_item(struct reader *r) {
    struct item *item = new_item(r);
    const token_list *list = &item->tokens;
    bool initialized = false, has_body = false, ended = false;
    for (int depth = 0; !ended;) {
        const struct token *token = take_token(r, item);
        initialized |= !depth && token_is(token, "=");
        has_body |= !depth && !initialized && token_is(token, "{") && token_at_is(list, list->count - 2, ")");
        depth += token_nesting(token);
        ended = depth ? opens_table(r, item)
                      : has_body || token_is(token, ";") || (token_is(token, ")") && is_whole(r, item));
    }
    item_expand(r->amalgam, item);
    item_declare(r->amalgam, item);
    if (opens_table(r, item))
        read_entries(r, item);
}

static void read_file(struct amalgam *amalgam, struct file *file) {
    if (file->opened)
        return;
    file->opened = true;
    struct reader reader = {amalgam, file, .tokens = tokenize(amalgam, file->source->text)};
    while (find_token(&reader, NULL))
        read_item(&reader);
    size_t kept = 0;
    for (size_t i = 0; !file->is_header && i < file->macros.count; i++) {
        struct macro *macro = file->macros.items[i];
        if (macro->name->macro == macro) {
            macro->name->macro = NULL;
            file->macros.items[kept++] = macro;
        }
    }
    file->macros.count = kept;
}

const char *embedded_text(const char *path) {
    const struct embedded_file *file = embedded_files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    return file->text;
}

struct amalgam *amalgam_open(struct job *job, const char *isa, const char *macros) {
    struct amalgam *amalgam = JOB_NEW(job, struct amalgam, 1);
    *amalgam = (struct amalgam){job, isa, .mark = 1};
    while (embedded_files[amalgam->file_count].path)
        amalgam->file_count++;
    amalgam->files = JOB_NEW(job, struct file, amalgam->file_count);
    for (size_t i = 0; i < amalgam->file_count; i++) {
        const char *path = embedded_files[i].path;
        amalgam->files[i] = (struct file){&embedded_files[i], .is_header = strrchr(path, '.')[1] == 'h',
                                          .is_support = !strncmp(path, "codegen/", strlen("codegen/")),
                                          .sees = JOB_NEW(job, bool, amalgam->file_count)};
        amalgam->files[i].sees[i] = true;
    }
    read_file(amalgam, &(struct file){&(struct embedded_file){NULL, macros}, .is_header = true});
    amalgam->items.count = 0;
    for (size_t i = 0; i < amalgam->file_count; i++)
        if (!amalgam->files[i].is_header)
            read_file(amalgam, &amalgam->files[i]);
    return amalgam;
}
