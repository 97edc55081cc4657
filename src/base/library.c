/* Fills a struct of function pointers from a shared library. */
#include "base/library.h"

#include "base/os.h"

#include <string.h>

orun_status library_load(const char *file, const char *names, void *functions, orun_error *error) {
    void *library = os_open_library(file);
    if (!library)
        return FAIL(error, ORUN_ERROR_UNSUPPORTED, "it needs the library %s, which cannot be loaded", file);
    for (char *place = functions; *names; names += strlen(names) + 1, place += sizeof(void (*)(void)))
        if (!os_find_function(library, names, place))
            return FAIL(error, ORUN_ERROR_UNSUPPORTED, "the library %s has no function %s", file, names);
    return ORUN_OK;
}
