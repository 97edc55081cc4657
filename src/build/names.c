/* Each name remembers the last suffix that was tried on it, so n claims take time linear in n. */
#include "build/names.h"

#include <string.h>

bool names_taken(const struct names *names, const char *name) {
    return table_get(&names->taken, name, strlen(name)) != NULL;
}

const char *names_claim(struct names *names, const char *wanted) {
    size_t *repeats = table_get(&names->taken, wanted, strlen(wanted));
    if (repeats) {
        size_t size = strlen(wanted) + sizeof "_18446744073709551615";
        char *name = POOL_NEW(names->home, char, size);
        if (!name)
            return NULL;
        do
            print(&(struct printer){name, size, 0}, "%s_%zu", wanted, 1 + ++*repeats);
        while (names_taken(names, name));
        wanted = name;
    }
    repeats = POOL_NEW(names->scratch, size_t, 1);
    return repeats && table_put(&names->taken, names->scratch, wanted, strlen(wanted), repeats) ? wanted
                                                                                                : NULL;
}

bool name_stands_for(const char *name, const char *wanted) {
    if (strncmp(name, wanted, strlen(wanted)) != 0)
        return false;
    const char *suffix = name + strlen(wanted);
    return !suffix[0] || (suffix[0] == '_' && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")]);
}

struct naming {
    struct names names;
    bool *named; /* by value id */
    bool ok;
};

static void name_values(struct naming *naming, struct value *const *values, size_t count) {
    for (size_t i = 0; i < count && naming->ok; i++) {
        if (!values[i] || naming->named[values[i]->id])
            continue;
        naming->named[values[i]->id] = true;
        values[i]->name = names_claim(&naming->names, values[i]->name);
        naming->ok = values[i]->name != NULL;
    }
}

bool name_values_apart(struct module *module, struct pool *scratch) {
    struct naming naming = {{scratch, .home = &module->pool},
                            .named = POOL_NEW(scratch, bool, module->values.count)};
    naming.ok = naming.named != NULL;
    name_values(&naming, module->main->inputs.items, module->main->inputs.count);
    name_values(&naming, module->main->outputs.items, module->main->outputs.count);
    name_values(&naming, module->defaults.items, module->defaults.count);
    for (int inner = 0; inner < 2; inner++) {
        for (size_t i = 0; i < module->values.count; i++) {
            struct value *value = module->values.items[i];
            bool exists = value->producer || value->fact.data || value->graph->owner;
            if (exists && inner == (value->graph->owner != NULL))
                name_values(&naming, &value, 1);
        }
    }
    return naming.ok;
}
