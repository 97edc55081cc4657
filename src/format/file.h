/* All that the library asks of a file system. */
#ifndef FORMAT_FILE_H
#define FORMAT_FILE_H

#include "format/external.h"

/* Close the source whatever happens. What has no positions, such as a pipe, is read whole. */
orun_status file_open(struct source *source, const char *path, const orun_allocator *allocator,
                      orun_error *error);

/* Opens a file that a model names, as `external->source`. On failure there is nothing to close. */
orun_status file_open_beside(struct external *external, const char *location, orun_error *error);

orun_status file_read(int file, uint64_t offset, size_t size, uint8_t *to, orun_error *error);
void file_close(int file);

#endif
