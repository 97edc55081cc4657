/* Refuses to save, where there is no file system. */
#include "format/save.h"

orun_status format_save_file(const struct saving *saving, const char *path, orun_error *error) {
    (void)saving, (void)path;
    return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                "this build has ORUN_BARE on, and writes no files; use orun_graph_encode");
}
