/* Refuses files, where there is no file system. */
#include "format/file.h"

static orun_status refuse(orun_error *error) {
    return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                "this build has ORUN_BARE on, and reads no files; use orun_model_load_memory, and the option "
                "data_files for external weights");
}

orun_status file_open(struct source *source, const char *path, const orun_allocator *allocator,
                      orun_error *error) {
    (void)path, (void)allocator;
    *source = source_from_memory(NULL, 0, false);
    return refuse(error);
}

orun_status file_open_beside(struct external *external, const char *location, orun_error *error) {
    (void)external, (void)location;
    return refuse(error);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
orun_status file_read(int file, uint64_t offset, size_t size, uint8_t *to, orun_error *error) {
    (void)file, (void)offset, (void)size, (void)to;
    return refuse(error);
}

void file_close(int file) {
    (void)file;
}
