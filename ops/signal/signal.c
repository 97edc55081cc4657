/* Reads the sizes that the signal operators take as inputs. */
#include "ops/signal/signal.h"

orun_status read_count(struct rule *rule, int input, const char *name, int64_t least, int64_t *count) {
    struct fact *fact = rule_input(rule, input);
    if (!fact)
        return ORUN_OK;
    TRY(rule_single(rule, fact));
    *count = fact_element(fact, 0);
    if (dim_known(*count) && (*count < least || *count > INT32_MAX))
        return RULE_FAIL(rule, "'%s' is %" PRId64 ", but must be from %" PRId64 " to %" PRId32, name, *count,
                         least, INT32_MAX);
    return ORUN_OK;
}
