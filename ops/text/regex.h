/* Regular expressions on UTF-8, through PCRE2. */
#ifndef OPS_TEXT_REGEX_H
#define OPS_TEXT_REGEX_H

#include "base/error.h"
#include "base/memory.h"

struct regex;    /* never changes, so threads may share it */
struct searcher; /* one thread's working memory for a regex */

/* Both live in their pools. A `whole` one matches all of a text or nothing. */
orun_status regex_compile(orun_string pattern, bool whole, struct pool *pool, const struct regex **result,
                          orun_error *error);
orun_status searcher_create(const struct regex *regex, struct pool *pool, struct searcher **result,
                            orun_error *error);

/* In bytes. */
struct match_span {
    bool found;
    size_t start, end;
};

/* Finds the longest of the first matches that start at `from` or later. The encoding of a text is checked
 * when it is searched from 0, so that must come first. */
orun_status searcher_find(struct searcher *searcher, orun_string text, size_t from, struct match_span *match,
                          orun_error *error);

#endif
