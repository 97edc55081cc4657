/* Cuts C into tokens. Of the operators, only those that matter to the amalgamator are kept whole. */
#include "codegen/source.h"

#include <ctype.h>

struct word *intern(struct amalgam *amalgam, const char *text, size_t length) {
    struct job *job = amalgam->job;
    struct word *word = table_get(&amalgam->words, text, length);
    if (word)
        return word;
    word = JOB_NEW(job, struct word, 1);
    word->text = memcpy(JOB_NEW(job, char, length + 1), text, length);
    job_check(job, table_put(&amalgam->words, &job->pool, word->text, length, word));
    return word;
}

static const char *skip_space(const char *at, bool over_lines) {
    for (;;) {
        if (*at == ' ' || (over_lines && *at == '\n'))
            at++;
        else if (at[0] == '\\' && at[1] == '\n')
            at += 2;
        else if (at[0] == '/' && at[1] == '*')
            at = strstr(at + 2, "*/") + 2;
        else
            return at;
    }
}

static bool is_letter(char c) {
    return isalpha((unsigned char)c) || c == '_';
}

static const char *skip_token(const char *start) {
    const char *at = start + 1;
    if (is_letter(*start)) {
        while (is_letter(*at) || isdigit((unsigned char)*at))
            at++;
    } else if (isdigit((unsigned char)*start)) {
        while (isalnum((unsigned char)*at) || *at == '.')
            at++;
    } else if (*start == '"' || *start == '\'') {
        while (*at != *start)
            at += 1 + (*at == '\\');
        at++;
    } else if (!strncmp(start, "->", 2) || !strncmp(start, "##", 2) || !strncmp(start, "...", 3)) {
        at += 1 + (*start == '.');
    }
    return at;
}

token_list tokenize(struct amalgam *amalgam, const char *text) {
    token_list tokens = {0};
    for (bool opens_line = true; *skip_space(text, true);) {
        struct token *token = JOB_NEW(amalgam->job, struct token, 1);
        *token = (struct token){text, skip_space(text, true), .opens_line = opens_line};
        text = skip_token(token->text);
        token->length = (size_t)(text - token->text);
        token->word = is_letter(*token->text) ? intern(amalgam, token->text, token->length) : NULL;
        const char *next = skip_space(text, false);
        opens_line = *next == '\n';
        token->end = text = opens_line ? next + 1 : text;
        JOB_PUSH(amalgam->job, tokens, token);
    }
    return tokens;
}

int token_nesting(const struct token *token) {
    char c = *token->text;
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}
