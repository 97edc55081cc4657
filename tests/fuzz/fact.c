/* Fuzzes the text form of facts, and their algebra: each line is parsed, and met with the one before. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    orun_error error;
    orun_scope *scope;
    char *text = strndup((const char *)data, size);
    require(orun_scope_create(NULL, &scope, &error) == ORUN_OK && text, "a scope can be made");
    const orun_fact *fact, *before = NULL, *meet;
    for (char *rest = text; rest;) {
        if (!succeeded(orun_fact_parse(scope, strsep(&rest, "\n"), &fact, &error), &error))
            continue;
        read_fact(fact);
        if (before) {
            orun_fact_consistent(before, fact);
            orun_fact_more_precise(before, fact);
            if (succeeded(orun_fact_meet(scope, before, fact, &meet, &error), &error))
                read_fact(meet);
        }
        before = fact;
    }
    orun_scope_free(scope);
    free(text);
    return 0;
}
