/* Selects the items that a name needs, and writes them out. */
#include "codegen/source.h"

#include "base/error.h"

static struct word *word_of(struct amalgam *amalgam, const char *text) {
    return intern(amalgam, text, strlen(text));
}

static void select_item(struct amalgam *amalgam, struct item *item);

static void select_entity(struct amalgam *amalgam, struct entity *entity) {
    if (!entity || entity->mark == amalgam->mark)
        return;
    entity->mark = amalgam->mark;
    for (size_t i = 0; i < entity->items.count; i++) {
        const struct file *file = entity->items.items[i]->file;
        if (!entity->replaced || file->is_support || file->is_header)
            select_item(amalgam, entity->items.items[i]);
    }
}

/* `isa->gemm` needs the group gemm_scalar, say. */
static void select_member(struct amalgam *amalgam, const token_list *list, size_t at) {
    struct word *member = list->items[at]->word;
    member->member_mark = amalgam->mark;
    if (!token_at_is(list, at - 2, "isa"))
        return;
    struct text group;
    snprintf(group.chars, sizeof group.chars, "%s_%s", member->text, amalgam->isa);
    select_entity(amalgam, external_entity(word_of(amalgam, group.chars)));
}

static bool declares(const struct item *item, const struct entity *entity) {
    for (size_t i = 0; i < entity->items.count; i++)
        if (entity->items.items[i] == item)
            return true;
    return false;
}

/* Among the members of a struct, a name can only refer to a type or a constant. */
static void select_name(struct amalgam *amalgam, const struct item *item, size_t at, bool among_members) {
    struct token *token = item->expanded.items[at];
    struct entity *entity = resolve(amalgam, item->file, token->word, is_tag_at(&item->expanded, at));
    token->word->mark = amalgam->mark;
    if (!entity || (among_members && entity->is_object))
        return;
    token->entity = entity;
    if (!declares(item, entity))
        select_entity(amalgam, entity);
}

static void select_item(struct amalgam *amalgam, struct item *item) {
    if (item->mark == amalgam->mark)
        return;
    item->mark = amalgam->mark;
    for (size_t i = 0; i < item->needs.count; i++)
        select_item(amalgam, item->needs.items[i]);
    for (size_t i = 0; i < item->file->includes.count; i++)
        select_item(amalgam, item->file->includes.items[i]);
    const token_list *list = &item->expanded;
    int in_struct = 0; /* brackets */
    for (size_t at = 0; at < list->count; at++) {
        if (in_struct || opens_type(list, at, "struct") || opens_type(list, at, "union"))
            in_struct += token_nesting(list->items[at]);
        if (!list->items[at]->word)
            continue;
        if (token_at_is(list, at - 1, ".") || token_at_is(list, at - 1, "->"))
            select_member(amalgam, list, at);
        else
            select_name(amalgam, item, at, in_struct > 0);
    }
}

void amalgam_clear(struct amalgam *amalgam) {
    amalgam->mark++;
}

bool amalgam_select(struct amalgam *amalgam, const char *name) {
    struct entity *entity = external_entity(word_of(amalgam, name));
    select_entity(amalgam, entity);
    for (size_t at = 0; at < amalgam->entries.count;) {
        struct item *entry = amalgam->entries.items[at++];
        if (entry->mark != amalgam->mark && entry->table->mark == amalgam->mark &&
            (!entry->member || entry->member->member_mark == amalgam->mark)) {
            select_item(amalgam, entry);
            at = 0; /* it may read members that were passed */
        }
    }
    return entity != NULL;
}

void amalgam_pass_over(struct amalgam *amalgam, const char *name) {
    external_entity(word_of(amalgam, name))->mark = amalgam->mark;
}

bool amalgam_has(struct amalgam *amalgam, const char *name) {
    const struct entity *entity = external_entity(word_of(amalgam, name));
    return entity && entity->mark == amalgam->mark;
}

bool amalgam_mentions(struct amalgam *amalgam, const char *word) {
    return word_of(amalgam, word)->mark == amalgam->mark;
}

bool amalgam_definition_mentions(struct amalgam *amalgam, const char *name, const char *word) {
    const struct entity *entity = external_entity(word_of(amalgam, name));
    for (size_t i = 0; entity && i < entity->items.count; i++)
        for (size_t at = 0; at < entity->items.items[i]->expanded.count; at++)
            if (token_at_is(&entity->items.items[i]->expanded, at, word))
                return true;
    return false;
}

static void claim_name(struct amalgam *amalgam, struct entity *entity) {
    bool written = false;
    for (size_t i = 0; i < entity->items.count; i++)
        written |= entity->items.items[i]->mark == amalgam->mark;
    bool *taken = &entity->name->taken[entity->is_tag];
    for (int number = 2; written && *taken && !entity->spelling; number++) {
        struct text name;
        snprintf(name.chars, sizeof name.chars, "%s_%d", entity->name->text, number);
        if (!table_get(&amalgam->words, name.chars, strlen(name.chars)))
            entity->spelling = word_of(amalgam, name.chars)->text;
    }
    *taken |= written;
}

/* The names that most files see are the first to keep their spelling. */
static void claim_names(struct amalgam *amalgam) {
    enum { EXTERNAL, IN_HEADER, LOCAL };
    for (int rank = EXTERNAL; rank <= LOCAL; rank++)
        for (const struct file *file = amalgam->files; file < amalgam->files + amalgam->file_count; file++)
            for (size_t i = 0; i < file->entities.count; i++)
                if (rank == (file->entities.items[i]->external ? EXTERNAL
                             : file->is_header                 ? IN_HEADER
                                                               : LOCAL))
                    claim_name(amalgam, file->entities.items[i]);
}

static void write_token(const struct token *token, FILE *stream) {
    const char *after = token->text + token->length;
    const char *spelling = token_is(token, "extern") ? "static"
                           : token->entity           ? token->entity->spelling
                                                     : NULL;
    fwrite(token->start, 1, (size_t)(token->text - token->start), stream);
    fputs(token->needs_static ? "static " : "", stream);
    fwrite(spelling ? spelling : token->text, 1, spelling ? strlen(spelling) : token->length, stream);
    fwrite(after, 1, (size_t)(token->end - after), stream);
}

/* A name that a macro pastes together can only be changed by another macro. */
static void write_pasted_names(const struct file *file, bool opening, FILE *stream) {
    for (size_t i = 0; i < file->entities.count; i++) {
        const struct entity *entity = file->entities.items[i];
        if (entity->pasted && entity->spelling && opening)
            fprintf(stream, "#define %s %s\n", entity->name->text, entity->spelling);
        else if (entity->pasted && entity->spelling)
            fprintf(stream, "#undef %s\n", entity->name->text);
    }
}

static void close_file(const struct amalgam *amalgam, const struct file *file, FILE *stream) {
    if (!file)
        return;
    write_pasted_names(file, false, stream);
    for (size_t i = 0; i < file->macros.count; i++)
        if (file->macros.items[i]->definition->mark == amalgam->mark)
            fprintf(stream, "#undef %s\n", file->macros.items[i]->name->text);
}

static void write_items(const struct amalgam *amalgam, bool of_headers, FILE *stream) {
    const struct file *file = NULL;
    for (size_t i = 0; i < amalgam->items.count; i++) {
        const struct item *item = amalgam->items.items[i];
        if (item->mark != amalgam->mark || item->file->is_header != of_headers)
            continue;
        if (item->file != file) {
            close_file(amalgam, file, stream);
            file = item->file;
            fprintf(stream, "\n/* ---- %s */\n", file->source->path);
            write_pasted_names(file, true, stream);
        }
        for (size_t at = 0; at < item->tokens.count; at++)
            write_token(item->tokens.items[at], stream);
    }
    close_file(amalgam, file, stream);
}

void amalgam_write(struct amalgam *amalgam, const char *reserved, FILE *stream) {
    word_of(amalgam, reserved)->taken[false] = true;
    claim_names(amalgam);
    write_items(amalgam, true, stream);
    write_items(amalgam, false, stream);
}
