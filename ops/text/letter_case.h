/* Changes the case of UTF-8, a character for a character, through utf8proc. The caller's locale plays no
 * part. */
#ifndef OPS_TEXT_LETTER_CASE_H
#define OPS_TEXT_LETTER_CASE_H

#include "base/error.h"
#include "base/memory.h"

struct case_rules;

/* `locale` is a name such as "en_US.UTF-8" or "tr-TR". The rules live in the pool. */
orun_status case_rules_create(const char *locale, struct pool *pool, const struct case_rules **result,
                              orun_error *error);

/* The new bytes go in the pool. Text that is not UTF-8 is an error. */
orun_status change_case(const struct case_rules *rules, bool upper, struct pool *pool, orun_string *text,
                        orun_error *error);

#endif
