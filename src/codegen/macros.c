/* Expands macros. A token of the result is the very one from the item or the macro, unless it is pasted. */
#include "codegen/source.h"

struct macro *macro_parse(struct amalgam *amalgam, struct item *definition) {
    enum { NAME = 2 }; /* after `#` and `define` */
    const token_list *line = &definition->tokens;
    const struct token *name = line->items[NAME];
    struct macro *macro = JOB_NEW(amalgam->job, struct macro, 1);
    *macro = (struct macro){name->word, definition, .takes_arguments = name->text[name->length] == '('};
    size_t at = NAME + 1;
    for (bool open = macro->takes_arguments; open; open = !token_at_is(line, at++, ")")) {
        macro->variadic |= token_at_is(line, at, "...");
        if (line->items[at]->word)
            JOB_PUSH(amalgam->job, macro->parameters, line->items[at]->word);
    }
    if (macro->variadic)
        JOB_PUSH(amalgam->job, macro->parameters, intern(amalgam, "__VA_ARGS__", strlen("__VA_ARGS__")));
    macro->body = (token_list){line->items + at, line->count - at, 0};
    return macro;
}

struct expansion {
    struct amalgam *amalgam;
    struct item *item;
};

struct argument {
    token_list written, expanded;
};

static void expand(const struct expansion *e, token_list tokens, token_list *result);

/* Reads from the opening parenthesis at `*at`, and leaves that at the closing one. */
static struct argument *read_arguments(const struct expansion *e, const struct macro *macro,
                                       const token_list *tokens, size_t *at) {
    size_t count = macro->parameters.count, index = 0;
    struct argument *arguments = JOB_NEW(e->amalgam->job, struct argument, count + 1);
    arguments[0].written.items = tokens->items + *at + 1;
    for (int depth = 1; ++*at < tokens->count && (depth += token_nesting(tokens->items[*at])) > 0;) {
        if (depth == 1 && token_at_is(tokens, *at, ",") && index + 1 < count)
            arguments[++index].written.items = tokens->items + *at + 1;
        else
            arguments[index].written.count++;
    }
    for (size_t i = 0; i < count; i++)
        expand(e, arguments[i].written, &arguments[i].expanded);
    return arguments;
}

static struct token *paste(struct amalgam *amalgam, const struct token *left, const struct token *right) {
    size_t length = left->length + right->length;
    char *text = JOB_NEW(amalgam->job, char, length + 1);
    memcpy(text, left->text, left->length);
    memcpy(text + left->length, right->text, right->length);
    struct token token = {.text = text, .length = length, .pasted = true};
    token.word = left->word ? intern(amalgam, text, length) : NULL;
    return job_copy(amalgam->job, &token, sizeof token);
}

/* A string made with `#` declares and uses nothing, so the `#` stands for it. */
static token_list substitute(struct amalgam *amalgam, const struct macro *macro,
                             const struct argument *arguments) {
    const token_list *body = &macro->body;
    token_list result = {0};
    for (size_t at = 0; at < body->count; at++) {
        if (token_at_is(body, at, "##") || token_at_is(body, at - 1, "#"))
            continue;
        bool joins = token_at_is(body, at - 1, "##"), as_written = joins || token_at_is(body, at + 1, "##");
        token_list part = {body->items + at, 1, 0};
        for (size_t i = 0; arguments && i < macro->parameters.count; i++)
            if (macro->parameters.items[i] == body->items[at]->word)
                part = as_written ? arguments[i].written : arguments[i].expanded;
        for (size_t i = 0; i < part.count; i++) {
            if (joins && !i && result.count)
                result.items[result.count - 1] =
                    paste(amalgam, result.items[result.count - 1], part.items[i]);
            else
                JOB_PUSH(amalgam->job, result, part.items[i]);
        }
    }
    return result;
}

static void expand(const struct expansion *e, token_list tokens, token_list *result) {
    struct job *job = e->amalgam->job;
    for (size_t at = 0; at < tokens.count; at++) {
        struct token *token = tokens.items[at];
        struct macro *macro = token->word ? token->word->macro : NULL;
        if (macro && !token->word->imposed)
            JOB_PUSH(job, e->item->needs, macro->definition);
        if (token->in_condition)
            continue;
        if (!macro || macro->busy || (macro->takes_arguments && !token_at_is(&tokens, at + 1, "("))) {
            JOB_PUSH(job, *result, token);
            continue;
        }
        at += macro->takes_arguments;
        const struct argument *arguments =
            macro->takes_arguments ? read_arguments(e, macro, &tokens, &at) : NULL;
        macro->busy = true;
        expand(e, substitute(e->amalgam, macro, arguments), result);
        macro->busy = false;
    }
}

void item_expand(struct amalgam *amalgam, struct item *item) {
    item->expanded.count = 0;
    expand(&(struct expansion){amalgam, item}, item->tokens, &item->expanded);
}
