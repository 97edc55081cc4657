/* Recognizing the files that people mistake for an ONNX model. */
#ifndef FORMAT_FOREIGN_H
#define FORMAT_FOREIGN_H

#include "format/source.h"

/* What a source is by its first bytes, and what to do about it: "a gzip file; unpack it first". NULL if it is
 * nothing known. Ask only after reading it has failed, since good data may start with any bytes. */
const char *foreign_kind(struct source *source);

#endif
