/* Text files, decoded into UTF-8 without a byte-order mark. */
#ifndef TEXT_H
#define TEXT_H

#include "files.h"

struct decoder;

/* Starts at the beginning of `file`. `encoding` is a name that iconv knows, or NULL for UTF-8. */
orun_status open_decoder(struct task *task, FILE *file, const char *encoding, struct decoder **decoder);

/* The next block, which is empty at the end and lasts until the next call. All the text before an invalid
 * byte comes before the error, so the caller knows its place. */
orun_status decode_block(struct task *task, struct decoder *decoder, struct bytes *block);

orun_status read_text(struct task *task, FILE *file, const char *encoding, struct bytes *text);

#endif
