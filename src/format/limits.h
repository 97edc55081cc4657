/* The limits of the format itself. Those that a caller may adjust are in base/limits.h. */
#ifndef FORMAT_LIMITS_H
#define FORMAT_LIMITS_H

#include <stddef.h>

enum {
    /* A file without its large tensors. protobuf-c takes no more, and does not check that the size of a
     * list fits a size_t, though a number of one byte may become eight. */
    MAX_STRUCTURE_MIB = sizeof(size_t) > 4 ? 2047 : 511,

    /* What comes through a pipe, and so is held whole, and what one encoded value may take. Protobuf
     * writers stop here too. */
    MAX_STREAM_MIB = 2047,
};

#define MIB(count) ((size_t)(count) << 20)

#endif
