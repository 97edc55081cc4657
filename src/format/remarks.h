/* What a file says that no run needs: doc strings, metadata, and declarations as they were written. These
 * fields are kept as their bytes, beside the graph, so that they cost a model that only runs nothing. */
#ifndef FORMAT_REMARKS_H
#define FORMAT_REMARKS_H

#include "format/source.h"
#include "graph/graph.h"

#include <protobuf-c/protobuf-c.h>

/* The message that remarks are from. Their subject is the id of a value, unless it says otherwise here. */
enum remark_role {
    REMARK_INPUT,
    REMARK_OUTPUT,
    REMARK_VALUE_INFO,
    REMARK_TENSOR,
    REMARK_NODE,      /* by its first output; a weight has these if it was a Constant */
    REMARK_ATTRIBUTE, /* the address of its name */
    REMARK_GRAPH      /* its id */
};

/* Of the field that holds the type, among the remarks of a ValueInfoProto. */
enum { FIELD_DECLARED_TYPE = 2 };

struct remark {
    uintptr_t role, subject;
    LIST(ProtobufCMessageUnknownField) fields;
};

/* Goes through the source of a module that has just been loaded, and sets module->remarks. */
orun_status remarks_read(struct module *module, struct source *source, struct pool *scratch,
                         orun_error *error);

/* NULL if there are none. A message that only the file had, such as a value_info, always has an entry. */
const struct remark *remarks_find(const struct module *module, enum remark_role role, uintptr_t subject);

/* The output by which a node's remarks are found; NULL if it has none. */
const struct value *remarked_output(const struct node *node);

#endif
