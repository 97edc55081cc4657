/* The operators specify RE2. PCRE2 reads its syntax, and has a second matcher that, like RE2, follows all the
 * alternatives at once: it finds the longest match, and never takes exponential time. */
#include "ops/text/regex.h"

#include "base/library.h"

#ifdef ORUN_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define FUNCTIONS(EACH)                \
    EACH(pcre2_general_context_create) \
    EACH(pcre2_compile_context_create) \
    EACH(pcre2_compile)                \
    EACH(pcre2_match_context_create)   \
    EACH(pcre2_set_depth_limit)        \
    EACH(pcre2_match_data_create)      \
    EACH(pcre2_get_ovector_pointer) EACH(pcre2_dfa_match) EACH(pcre2_get_error_message)

struct regex {
    FUNCTIONS(LIBRARY_POINTER)
    pcre2_code *code;
};

struct searcher {
    const struct regex *regex;
    struct pool *pool;
    pcre2_match_context *context;
    pcre2_match_data *match;
    int *states;
    size_t state_count;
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

orun_status regex_compile(orun_string pattern, bool anchored, struct pool *pool, const struct regex **result,
                          orun_error *error) {
    struct regex *regex = POOL_NEW(pool, struct regex, 1);
    if (!regex)
        return FAIL_MEMORY(error);
    TRY(library_load(ORUN_PCRE2, FUNCTIONS(LIBRARY_NAME), regex, error));
    pcre2_general_context *memory = regex->pcre2_general_context_create(allocate, leave_to_pool, pool);
    pcre2_compile_context *context = memory ? regex->pcre2_compile_context_create(memory) : NULL;
    if (!context)
        return FAIL_MEMORY(error);
    /* Making repeats possessive, as it otherwise does, would stop a lazy one short of the longest match. */
    uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C | PCRE2_NO_AUTO_POSSESS |
                       (anchored ? PCRE2_ANCHORED : 0);
    int code;
    PCRE2_SIZE offset;
    regex->code = regex->pcre2_compile(bytes_of(pattern), pattern.size, options, &code, &offset, context);
    if (!regex->code && code == PCRE2_ERROR_HEAP_FAILED)
        return FAIL_MEMORY(error);
    if (!regex->code)
        return FAIL(error, ORUN_ERROR_MODEL, "the pattern %s is not valid: %s, at byte %zu",
                    quote(pattern.data).chars, explain(regex, code).chars, offset);
    *result = regex;
    return ORUN_OK;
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

orun_status searcher_find(struct searcher *searcher, orun_string text, size_t from, struct match_span *match,
                          orun_error *error) {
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

#else

#define FAIL_WITHOUT_PCRE2(error) FAIL_WITHOUT_LIBRARY(error, "PCRE2", "ORUN_PCRE2")

orun_status regex_compile(orun_string pattern, bool anchored, struct pool *pool, const struct regex **result,
                          orun_error *error) {
    (void)pattern, (void)anchored, (void)pool, (void)result;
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
