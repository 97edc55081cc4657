/* The operators specify RE2. PCRE2 reads its syntax, and has a second matcher that, like RE2, follows all the
 * alternatives at once: it finds the longest match, and never takes exponential time. It is slow,
 * so ASCII text goes through an automaton where the pattern allows. */
#include "ops/text/regex.h"

#include "base/library.h"
#include "ops/text/automaton.h"
#include "ops/text/re2_syntax.h"

#include <string.h>

#ifdef ORUN_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define FUNCTIONS(EACH)                \
    EACH(pcre2_general_context_create) \
    EACH(pcre2_compile_context_create) \
    EACH(pcre2_set_newline)            \
    EACH(pcre2_compile)                \
    EACH(pcre2_match_context_create)   \
    EACH(pcre2_set_depth_limit)        \
    EACH(pcre2_match_data_create)      \
    EACH(pcre2_get_ovector_pointer) EACH(pcre2_dfa_match) EACH(pcre2_get_error_message)

/* From 10.40 on, a bare name also takes what other scripts share with it. */
#define SCRIPT_MARK (PCRE2_MINOR >= 40 ? "sc:" : "")

struct regex {
    FUNCTIONS(LIBRARY_POINTER)
    pcre2_code *code;
    bool whole;
    struct automaton automaton;
};

struct searcher {
    const struct regex *regex;
    struct pool *pool;
    pcre2_match_context *context;
    pcre2_match_data *match;
    int *states;
    size_t state_count;
    bool by_automaton; /* for the text that is being searched */
};

static void *allocate(size_t size, void *pool) {
    return pool_allocate(pool, 1, size);
}

static void leave_to_pool(void *block, void *pool) {
    (void)block, (void)pool;
}

static struct text explain(const struct regex *regex, int code) {
    struct text text = {""};
    regex->pcre2_get_error_message(code, (PCRE2_UCHAR *)text.chars, sizeof text.chars);
    return text;
}

static PCRE2_SPTR bytes_of(orun_string text) {
    return (PCRE2_SPTR)(text.size ? text.data : "");
}

static orun_status compile_code(struct regex *regex, orun_string pattern, uint32_t options, struct pool *pool,
                                orun_error *error) {
    pcre2_general_context *memory = regex->pcre2_general_context_create(allocate, leave_to_pool, pool);
    pcre2_compile_context *context = memory ? regex->pcre2_compile_context_create(memory) : NULL;
    size_t room = RESPELLING_GROWTH * pattern.size + 1, *origins = POOL_NEW(pool, size_t, room);
    char *text = POOL_NEW(pool, char, room);
    if (!context || !origins || !text)
        return FAIL_MEMORY(error);
    regex->pcre2_set_newline(context, PCRE2_NEWLINE_LF); /* the default is up to whoever built the library */
    /* Making repeats possessive, as it otherwise does, would stop a lazy one short of the longest match. */
    options |= PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C |
               PCRE2_NO_AUTO_POSSESS;
    int code;
    PCRE2_SIZE offset;
    size_t size = respell_for_pcre2(pattern, SCRIPT_MARK, text, origins);
    regex->code = regex->pcre2_compile((PCRE2_SPTR)text, size, options, &code, &offset, context);
    if (!regex->code && code == PCRE2_ERROR_HEAP_FAILED)
        return FAIL_MEMORY(error);
    if (!regex->code)
        return FAIL(error, ORUN_ERROR_MODEL, "the pattern %s is not valid: %s, at byte %zu",
                    quote(pattern.data).chars, explain(regex, code).chars,
                    origins[offset < size ? offset : size]);
    return ORUN_OK;
}

struct atom_reading {
    struct regex regex;
    uint32_t options;
    struct pool pool;
    orun_error *error;
};

/* PCRE2 says what an atom means, by finding it among all the characters. */
static orun_status read_atom(void *context, orun_string atom, bool matched[ASCII_COUNT]) {
    struct atom_reading *reading = context;
    char characters[ASCII_COUNT];
    for (int i = 0; i < ASCII_COUNT; i++)
        characters[i] = (char)i;
    struct searcher *searcher;
    pool_reset(&reading->pool);
    TRY(compile_code(&reading->regex, atom, reading->options, &reading->pool, reading->error));
    TRY(searcher_create(&reading->regex, &reading->pool, &searcher, reading->error));
    for (struct match_span match = {0};; matched[match.start] = true) {
        TRY(searcher_find(searcher, (orun_string){characters, ASCII_COUNT}, match.end, &match,
                          reading->error));
        if (!match.found)
            return ORUN_OK;
    }
}

static bool take_prefix(orun_string *text, const char *prefix) {
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (orun_string){text->data + size, text->size - size};
    return true;
}

/* Anchors at the ends say nothing of a whole match. If a final $ is escaped, the automaton gives up. */
static orun_status add_automaton(struct regex *regex, orun_string pattern, struct pool *pool,
                                 orun_error *error) {
    struct atom_reading reading = {*regex, .pool = {.allocator = pool->allocator}, .error = error};
    reading.regex.whole = false;
    reading.options = take_prefix(&pattern, "(?i)")   ? PCRE2_CASELESS
                      : take_prefix(&pattern, "(?s)") ? PCRE2_DOTALL
                                                      : 0;
    if (regex->whole) {
        take_prefix(&pattern, "^");
        pattern.size -= pattern.size && pattern.data[pattern.size - 1] == '$';
    }
    orun_status status = automaton_build(pattern, read_atom, &reading, pool, &regex->automaton, error);
    pool_release(&reading.pool);
    return status;
}

orun_status regex_compile(orun_string pattern, bool whole, struct pool *pool, const struct regex **result,
                          orun_error *error) {
    struct regex *regex = POOL_NEW(pool, struct regex, 1);
    if (!regex)
        return FAIL_MEMORY(error);
    *result = regex;
    regex->whole = whole;
    TRY(library_load(ORUN_PCRE2, FUNCTIONS(LIBRARY_NAME), regex, error));
    TRY(compile_code(regex, pattern, whole ? PCRE2_ANCHORED : 0, pool, error));
    return add_automaton(regex, pattern, pool, error);
}

static bool grow_states(struct searcher *searcher) {
    enum { FIRST_STATES = 256 };
    searcher->state_count = searcher->state_count ? 2 * searcher->state_count : FIRST_STATES;
    searcher->states = POOL_NEW(searcher->pool, int, searcher->state_count);
    return searcher->states != NULL;
}

orun_status searcher_create(const struct regex *regex, struct pool *pool, struct searcher **result,
                            orun_error *error) {
    enum { DEEPEST = 32 }; /* of assertions and recursions within each other, which take the C stack */
    struct searcher *searcher = *result = POOL_NEW(pool, struct searcher, 1);
    pcre2_general_context *memory = regex->pcre2_general_context_create(allocate, leave_to_pool, pool);
    if (!searcher || !memory)
        return FAIL_MEMORY(error);
    *searcher = (struct searcher){regex, pool, regex->pcre2_match_context_create(memory),
                                  .match = regex->pcre2_match_data_create(1, memory)};
    if (!searcher->context || !searcher->match || !grow_states(searcher))
        return FAIL_MEMORY(error);
    regex->pcre2_set_depth_limit(searcher->context, DEEPEST);
    return ORUN_OK;
}

static orun_status find_by_pcre2(struct searcher *searcher, orun_string text, size_t from,
                                 struct match_span *match, orun_error *error) {
    enum { MOST_STATES = 1 << 16 };
    const struct regex *regex = searcher->regex;
    int code;
    do
        code = regex->pcre2_dfa_match(regex->code, bytes_of(text), text.size, from,
                                      from ? PCRE2_NO_UTF_CHECK : 0, searcher->match, searcher->context,
                                      searcher->states, searcher->state_count);
    while (code == PCRE2_ERROR_DFA_WSSIZE && searcher->state_count < MOST_STATES && grow_states(searcher));
    if (!searcher->states || code == PCRE2_ERROR_NOMEMORY)
        return FAIL_MEMORY(error);
    if (code < 0 && code != PCRE2_ERROR_NOMATCH)
        return FAIL(error, ORUN_ERROR_INPUT, "'%s' cannot be matched: %s",
                    escape_bytes(text.data, text.size).chars, explain(regex, code).chars);
    const PCRE2_SIZE *ends = regex->pcre2_get_ovector_pointer(searcher->match);
    *match = code < 0 ? (struct match_span){0} : (struct match_span){true, ends[0], ends[1]};
    return ORUN_OK;
}

static bool is_ascii(orun_string text) {
    uint64_t bits = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        bits |= word;
    }
    while (at < text.size)
        bits |= (uint8_t)text.data[at++];
    return !(bits & UINT64_C(0x8080808080808080));
}

static struct match_span find_by_automaton(const struct regex *regex, orun_string text, size_t from) {
    for (size_t end, last = regex->whole ? from : text.size; from <= last; from++)
        if (automaton_match(regex->automaton, text, from, &end))
            return (struct match_span){true, from, end};
    return (struct match_span){0};
}

orun_status searcher_find(struct searcher *searcher, orun_string text, size_t from, struct match_span *match,
                          orun_error *error) {
    const struct regex *regex = searcher->regex;
    if (!from)
        searcher->by_automaton = regex->automaton.state_count && is_ascii(text);
    if (searcher->by_automaton)
        *match = find_by_automaton(regex, text, from);
    else
        TRY(find_by_pcre2(searcher, text, from, match, error));
    match->found &= !regex->whole || match->end == text.size;
    return ORUN_OK;
}

#else

#define FAIL_WITHOUT_PCRE2(error) FAIL_WITHOUT_LIBRARY(error, "PCRE2", "ORUN_PCRE2")

orun_status regex_compile(orun_string pattern, bool whole, struct pool *pool, const struct regex **result,
                          orun_error *error) {
    (void)pattern, (void)whole, (void)pool, (void)result;
    return FAIL_WITHOUT_PCRE2(error);
}

orun_status searcher_create(const struct regex *regex, struct pool *pool, struct searcher **result,
                            orun_error *error) {
    (void)regex, (void)pool, (void)result;
    return FAIL_WITHOUT_PCRE2(error);
}

orun_status searcher_find(struct searcher *searcher, orun_string text, size_t from, struct match_span *match,
                          orun_error *error) {
    (void)searcher, (void)text, (void)from, (void)match;
    return FAIL_WITHOUT_PCRE2(error);
}

#endif
