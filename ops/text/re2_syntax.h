/* Where RE2 and PCRE2 give the same text different meanings. */
#ifndef OPS_TEXT_RE2_SYNTAX_H
#define OPS_TEXT_RE2_SYNTAX_H

#include "base/memory.h"

/* A pattern is at most this many times longer in PCRE2's spelling. */
enum { RESPELLING_GROWTH = 4 };

/* Writes a pattern of RE2's so that PCRE2 reads the same in it, and returns its size. `origins` gets the
 * place in `pattern` of each byte and of the end. `script_mark` goes before the name of a script. */
size_t respell_for_pcre2(orun_string pattern, const char *script_mark, char *text, size_t *origins);

#endif
