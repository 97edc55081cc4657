/* Unicode's simple case mappings, with the one exception that a language makes to them. */
#include "ops/text/letter_case.h"

#include "base/library.h"

#ifdef ORUN_UTF8PROC

#include <string.h>
#include <utf8proc.h>

#define FUNCTIONS(EACH) \
    EACH(utf8proc_iterate) EACH(utf8proc_encode_char) EACH(utf8proc_tolower) EACH(utf8proc_toupper)

struct case_rules {
    FUNCTIONS(LIBRARY_POINTER)
    bool keeps_dots; /* Turkish and Azerbaijani have an I with a dot and one without, in both cases */
};

orun_status case_rules_create(const char *locale, struct pool *pool, const struct case_rules **result,
                              orun_error *error) {
    struct case_rules *rules = POOL_NEW(pool, struct case_rules, 1);
    if (!rules)
        return FAIL_MEMORY(error);
    rules->keeps_dots =
        strcspn(locale, "_-.@") == 2 && (strncmp(locale, "tr", 2) == 0 || strncmp(locale, "az", 2) == 0);
    *result = rules;
    return library_load(ORUN_UTF8PROC, FUNCTIONS(LIBRARY_NAME), rules, error);
}

static int32_t change_character(const struct case_rules *rules, bool upper, int32_t character) {
    enum { SHARP_S = 0xdf, DOTTED_CAPITAL_I = 0x130, DOTLESS_SMALL_I = 0x131 };
    if (rules->keeps_dots && character == (upper ? 'i' : 'I'))
        return upper ? DOTTED_CAPITAL_I : DOTLESS_SMALL_I;
    if (character == SHARP_S) /* utf8proc would give it a capital, which Unicode's mapping does not */
        return character;
    return upper ? rules->utf8proc_toupper(character) : rules->utf8proc_tolower(character);
}

orun_status change_case(const struct case_rules *rules, bool upper, struct pool *pool, orun_string *text,
                        orun_error *error) {
    const uint8_t *from = (const uint8_t *)text->data, first_letter = upper ? 'a' : 'A';
    uint8_t *bytes = pool_allocate(pool, text->size, 2), *to = bytes; /* no character more than doubles */
    if (!bytes)
        return FAIL_MEMORY(error);
    for (size_t at = 0; at < text->size;) {
        int32_t character = from[at];
        if (character < 0x80 && !rules->keeps_dots) {
            *to++ = (uint8_t)(character ^ ((uint8_t)(from[at++] - first_letter) < 26 ? 'a' - 'A' : 0));
            continue;
        }
        utf8proc_ssize_t size =
            rules->utf8proc_iterate(from + at, (utf8proc_ssize_t)(text->size - at), &character);
        if (size <= 0)
            return FAIL(error, ORUN_ERROR_INPUT, "'%s' is not UTF-8",
                        escape_bytes(text->data, text->size).chars);
        at += (size_t)size;
        to += rules->utf8proc_encode_char(change_character(rules, upper, character), to);
    }
    *text = (orun_string){(const char *)bytes, (size_t)(to - bytes)};
    return ORUN_OK;
}

#else

#define FAIL_WITHOUT_UTF8PROC(error) FAIL_WITHOUT_LIBRARY(error, "utf8proc", "ORUN_UTF8PROC")

orun_status case_rules_create(const char *locale, struct pool *pool, const struct case_rules **result,
                              orun_error *error) {
    (void)locale, (void)pool, (void)result;
    return FAIL_WITHOUT_UTF8PROC(error);
}

orun_status change_case(const struct case_rules *rules, bool upper, struct pool *pool, orun_string *text,
                        orun_error *error) {
    (void)rules, (void)upper, (void)pool, (void)text;
    return FAIL_WITHOUT_UTF8PROC(error);
}

#endif
