/* Fuzzes the reader of .pb values, as each kind of message. A value that is read is written again. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const kinds[] = {
        "?",           "sequence<?>",           "map<int64,float32>",
        "optional<?>", "optional<sequence<?>>", "sequence<map<string,float32>>"};
    orun_error error;
    orun_scope *scope;
    require(orun_scope_create(NULL, &scope, &error) == ORUN_OK, "a scope can be made");
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const orun_fact *like;
        orun_stored_value *stored;
        require(orun_fact_parse(scope, kinds[i], &like, &error) == ORUN_OK, kinds[i]);
        if (!succeeded(orun_value_decode(data, size, like, NULL, &stored, &error), &error))
            continue;
        read_value(&stored->value);
        succeeded(orun_value_encode(&stored->value, stored->name, like, NULL, read_bytes, NULL, &error),
                  &error);
        orun_stored_value_free(stored);
    }
    orun_scope_free(scope);
    return 0;
}
