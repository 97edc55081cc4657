/* Respells RE2's patterns for PCRE2. In RE2, \s leaves out the vertical tab, \v is that character alone, a
 * hyphen after a set such as \w is itself, and a script leaves out the punctuation that it shares with
 * others. */
#include "ops/text/re2_syntax.h"

#include <string.h>

struct speller {
    orun_string pattern;
    const char *script_mark;
    size_t at, size;
    char *text;
    size_t *origins;
    bool in_class;
};

static bool is_next(const struct speller *speller, const char *text) {
    size_t size = strlen(text);
    return speller->pattern.size - speller->at >= size &&
           memcmp(speller->pattern.data + speller->at, text, size) == 0;
}

static void put(struct speller *speller, char byte) {
    speller->origins[speller->size] = speller->at;
    speller->text[speller->size++] = byte;
}

static void copy(struct speller *speller, size_t count) {
    for (; count && speller->at < speller->pattern.size; count--, speller->at++)
        put(speller, speller->pattern.data[speller->at]);
}

static bool replace(struct speller *speller, const char *old, const char *fresh) {
    if (!is_next(speller, old))
        return false;
    while (*fresh)
        put(speller, *fresh++);
    speller->at += strlen(old);
    return true;
}

static bool keep(struct speller *speller, const char *text) {
    return replace(speller, text, text);
}

static void copy_through(struct speller *speller, const char *end) {
    while (speller->at < speller->pattern.size && !keep(speller, end))
        copy(speller, 1);
}

/* The name within \p{}. A general category has one or two letters, and of the scripts only Yi is as short. */
static void spell_property(struct speller *speller) {
    keep(speller, "^");
    const char *name = speller->pattern.data + speller->at;
    const char *end = memchr(name, '}', speller->pattern.size - speller->at);
    if (end && (end - name > 2 || is_next(speller, "Yi")) && !is_next(speller, "Any}"))
        replace(speller, "", speller->script_mark);
    copy_through(speller, "}");
}

/* Such as [:alpha:]. */
static bool is_named_set(const struct speller *speller) {
    struct speller rest = *speller;
    if (!speller->in_class || !is_next(speller, "[:"))
        return false;
    for (rest.at += 2; rest.at < rest.pattern.size && !is_next(&rest, "]"); rest.at++)
        if (is_next(&rest, ":]"))
            return true;
    return false;
}

/* False unless a set of characters with a name comes next. */
static bool spell_set(struct speller *speller) {
    if (keep(speller, "\\p{") || keep(speller, "\\P{"))
        spell_property(speller);
    else if (keep(speller, "\\p") || keep(speller, "\\P"))
        copy(speller, 1);
    else if (is_named_set(speller))
        copy_through(speller, ":]");
    else
        return replace(speller, "\\s", speller->in_class ? "\t\n\f\r " : "[\t\n\f\r ]") ||
               replace(speller, "\\S", speller->in_class ? "\v\\S" : "[\v\\S]") || keep(speller, "\\d") ||
               keep(speller, "\\D") || keep(speller, "\\w") || keep(speller, "\\W");
    return true;
}

static void spell_next(struct speller *speller) {
    if (spell_set(speller)) {
        if (speller->in_class)
            replace(speller, "-", "\\-");
    } else if (keep(speller, "\\Q")) {
        copy_through(speller, "\\E");
    } else if (!speller->in_class && keep(speller, "[")) {
        speller->in_class = true;
        keep(speller, "^");
        keep(speller, "]");
    } else if (!replace(speller, "\\v", "\v")) {
        speller->in_class &= !is_next(speller, "]");
        copy(speller, is_next(speller, "\\") ? 2 : 1);
    }
}

size_t respell_for_pcre2(orun_string pattern, const char *script_mark, char *text, size_t *origins) {
    struct speller speller = {pattern, script_mark, .text = text, .origins = origins};
    while (speller.at < pattern.size)
        spell_next(&speller);
    origins[speller.size] = pattern.size;
    return speller.size;
}
