/* The public functions for values in `.pb` files. */
#include "format/values.h"

/* It lives in its own pool. */
struct owned_value {
    orun_stored_value stored; /* first, since the caller hands back its address */
    struct pool pool;
};

orun_status orun_value_decode(const void *bytes, size_t size, const orun_fact *like,
                              const orun_allocator *allocator, orun_stored_value **stored,
                              orun_error *error) {
    *stored = NULL;
    struct pool pool = {.allocator = allocator_or_default(allocator)};
    struct owned_value *owned = POOL_NEW(&pool, struct owned_value, 1);
    if (!owned)
        return FAIL_MEMORY(error);
    owned->pool = pool;
    orun_status status =
        format_decode_value(bytes, size, like ? &like->fact : NULL, &owned->pool, &owned->stored, error);
    if (status == ORUN_OK)
        *stored = &owned->stored;
    else
        pool_release(&owned->pool);
    return status;
}

void orun_stored_value_free(orun_stored_value *stored) {
    if (stored)
        pool_release(&((struct owned_value *)stored)->pool);
}

orun_status orun_value_encode(const orun_value *value, const char *name, const orun_fact *like,
                              const orun_allocator *allocator, orun_writer *write, void *context,
                              orun_error *error) {
    return format_encode_value(value, name, like ? &like->fact : NULL, allocator, write, context, error);
}
