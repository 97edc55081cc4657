/* Names, and the values that they stand for. */
#include "format/loader.h"

#include <inttypes.h>
#include <string.h>

const char *scope_copy_name(const struct scope *scope, const char *name) {
    if (!name[0])
        return "";
    const char *prefix = scope->call ? scope->call->prefix : "";
    char *copy = POOL_NEW(&scope->graph->module->pool, char, strlen(prefix) + strlen(name) + 1);
    if (copy)
        stpcpy(stpcpy(copy, prefix), name);
    return copy;
}

struct binding *scope_own(const struct scope *scope, const char *name) {
    return table_get(&scope->names, name, strlen(name));
}

orun_status scope_bind(struct loader *loader, struct scope *scope, const char *name, struct value *value,
                       struct binding **binding) {
    if (!name[0])
        return LOAD_FAIL(loader, "an input, output or initializer has no name");
    size_t count = scope->names.count;
    *binding = POOL_NEW(loader->scratch, struct binding, 1);
    TRY(ALLOCATED(loader,
                  *binding && table_put(&scope->names, loader->scratch, name, strlen(name), *binding)));
    if (scope->names.count == count)
        return LOAD_FAIL(loader, "%s is defined twice", quote(name).chars);
    (*binding)->value = value;
    return ORUN_OK;
}

orun_status scope_define(struct loader *loader, struct scope *scope, const char *name,
                         struct binding **binding) {
    const char *copy = scope_copy_name(scope, name);
    struct value *value = copy ? value_create(scope->graph, copy) : NULL;
    TRY(ALLOCATED(loader, value));
    /* The copy lies beside the value, so a look-up that compares it has fetched the value too. */
    return scope_bind(loader, scope, copy + strlen(copy) - strlen(name), value, binding);
}

/* A name means its innermost definition that the file has reached. So a subgraph may read an outer value and
 * then reuse its name. Failing that, the nodes are unsorted, and it means the innermost one to come. */
orun_status scope_read(struct loader *loader, const struct scope *scope, const char *name,
                       struct value **value) {
    *value = NULL;
    if (!name[0])
        return ORUN_OK;
    const struct binding *found = NULL;
    for (; scope && !(found && found->made); scope = scope->outer) {
        const struct binding *binding = scope_own(scope, name);
        if (binding && (binding->made || !found))
            found = binding;
    }
    if (!found)
        return LOAD_FAIL(loader, "%s is not defined by any input, initializer or node", quote(name).chars);
    *value = found->value;
    return ORUN_OK;
}

orun_status scope_nest(struct loader *loader) {
    uint64_t limit = loader->module->limits.nesting;
    if ((uint64_t)++loader->nesting <= limit)
        return ORUN_OK;
    return FAIL(loader->error, ORUN_ERROR_LIMIT,
                "subgraphs and function calls are nested deeper than the limit `nesting`, %" PRIu64, limit);
}
