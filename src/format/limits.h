/* The limits of the format itself. Those that a caller may adjust are in base/limits.h. */
#ifndef FORMAT_LIMITS_H
#define FORMAT_LIMITS_H

enum {
    /* A file without its large tensors. protobuf-c takes no more. */
    MAX_STRUCTURE_MIB = 2047,

    /* What comes through a pipe, and so is held whole, and what one encoded value may take. Protobuf
     * writers stop here too. */
    MAX_STREAM_MIB = 2047,
};

#define MIB(count) ((size_t)(count) << 20)

#endif
