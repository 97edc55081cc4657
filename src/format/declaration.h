/* From a TypeProto to a fact. */
#ifndef FORMAT_DECLARATION_H
#define FORMAT_DECLARATION_H

#include "graph/fact.h"

#include "onnx.pb-c.h"

/* `proto` may be NULL, which declares nothing. Without `symbols`, named dimensions become Dyn. */
orun_status read_declaration(const Onnx__TypeProto *proto, struct symbols *symbols, struct fact *fact,
                             orun_error *error);

#endif
