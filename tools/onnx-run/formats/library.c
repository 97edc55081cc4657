/* Loads a format's library, so that only those who use the format wait for it. */
#include "library.h"

#include <dlfcn.h>
#include <string.h>

orun_status load_functions(struct task *task, const char *file, const char *names, void *pointers) {
    void *handle = dlopen(file, RTLD_LAZY);
    for (char *place = pointers; *names; names += strlen(names) + 1) {
        void *function = handle ? dlsym(handle, names) : NULL;
        if (!function)
            return FAIL(task, "it needs the library %s: %s", file, dlerror());
        place = mempcpy(place, &function, sizeof function);
    }
    return ORUN_OK;
}
