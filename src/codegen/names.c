/* Finds the names that an item declares at file scope, and what a name means in a file. */
#include "codegen/source.h"

bool is_tag_at(const token_list *list, size_t at) {
    return token_at_is(list, at - 1, "struct") || token_at_is(list, at - 1, "union") ||
           token_at_is(list, at - 1, "enum");
}

bool opens_type(const token_list *list, size_t at, const char *keyword) {
    return token_at_is(list, at, "{") && (token_at_is(list, at - 1, keyword) ||
                                          (token_at_is(list, at - 2, keyword) && list->items[at - 1]->word));
}

struct entity *resolve(const struct amalgam *amalgam, const struct file *file, const struct word *name,
                       bool is_tag) {
    for (struct entity *entity = name->entities; entity; entity = entity->namesake)
        for (size_t i = 0; entity->is_tag == is_tag && i < entity->items.count; i++)
            if (file->sees[entity->items.items[i]->file - amalgam->files])
                return entity;
    return NULL;
}

struct entity *external_entity(const struct word *name) {
    struct entity *entity = name->entities;
    while (entity && !entity->external)
        entity = entity->namesake;
    return entity;
}

/* One declaration, as far as it has been read. */
struct declaration {
    struct amalgam *amalgam;
    struct item *item;
    struct token *first;
    bool is_static, is_extern, is_typedef;
    bool named, initialized; /* the current declarator */
};

static void declare(const struct declaration *d, const struct token *name, struct entity like) {
    struct job *job = d->amalgam->job;
    struct file *file = d->item->file;
    struct entity *entity =
        like.external ? external_entity(name->word) : resolve(d->amalgam, file, name->word, like.is_tag);
    if (!entity) {
        like.name = name->word;
        like.namesake = name->word->entities;
        like.pasted = name->pasted;
        entity = name->word->entities = job_copy(job, &like, sizeof like);
        JOB_PUSH(job, file->entities, entity);
    }
    entity->replaced |= file->is_support;
    JOB_PUSH(job, entity->items, d->item);
}

/* The position of the bracket that closes the one at `at`, or the last. */
static size_t closing(const token_list *list, size_t at) {
    for (int depth = 0; at + 1 < list->count && (depth += token_nesting(list->items[at])) > 0;)
        at++;
    return at;
}

/* Tags and enumerators, which have file scope however deep they are in a type. */
static void declare_within_type(const struct declaration *d, size_t at, size_t end) {
    const token_list *list = &d->item->expanded;
    for (; at < end; at++) {
        if (token_at_is(list, at, "{") && is_tag_at(list, at - 1) && list->items[at - 1]->word)
            declare(d, list->items[at - 1], (struct entity){.is_tag = true});
        if (!opens_type(list, at, "enum"))
            continue;
        for (size_t last = closing(list, at++); at < last; at = closing(list, at) + 1)
            if (token_at_is(list, at - 1, "{") || token_at_is(list, at - 1, ","))
                declare(d, list->items[at], (struct entity){0});
    }
}

static void declare_declarator(struct declaration *d, const struct token *name) {
    bool external = !d->is_static && !d->is_typedef;
    declare(d, name, (struct entity){.is_object = !d->is_typedef, .external = external});
    d->first->needs_static |= external && !d->is_extern;
    d->named = true;
}

static bool ends_declarator(const token_list *list, size_t at) {
    if (token_at_is(list, at, "__attribute__"))
        return token_at_is(list, closing(list, at + 1) + 1, ";");
    return at < list->count && strchr("([=,;", *list->items[at]->text) && !token_at_is(list, at + 1, "*");
}

/* Names that start with an underscore are the compiler's, such as __attribute__. */
static void read_declarator(struct declaration *d, size_t at) {
    const token_list *list = &d->item->expanded;
    const struct token *token = list->items[at];
    if (token_is(token, "(") && token_at_is(list, at + 1, "*"))
        declare_declarator(d, list->items[at + 2 + token_at_is(list, at + 2, "const")]);
    else if (token->word && token->text[0] != '_' && !is_tag_at(list, at) && ends_declarator(list, at + 1))
        declare_declarator(d, token);
}

void item_declare(struct amalgam *amalgam, struct item *item) {
    const token_list *list = &item->expanded;
    struct declaration d = {0};
    for (size_t at = 0, end; at < list->count; at = end + 1) {
        struct token *token = list->items[at];
        if (!d.first)
            d = (struct declaration){amalgam, item, .first = token};
        end = closing(list, at);
        d.is_static |= token_is(token, "static");
        d.is_extern |= token_is(token, "extern");
        d.is_typedef |= token_is(token, "typedef");
        d.initialized |= token_is(token, "=");
        bool opens = token_is(token, "{") && !d.initialized;
        if (token_is(token, ";") || (opens && d.named))
            d.first = NULL;
        else if (token_is(token, ","))
            d.named = d.initialized = false;
        else if (opens)
            declare_within_type(&d, at, end);
        else if (!d.named)
            read_declarator(&d, at);
    }
}
