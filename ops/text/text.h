/* What the operators on text share. */
#ifndef OPS_TEXT_TEXT_H
#define OPS_TEXT_TEXT_H

#include "graph/host.h"

/* An empty one may have had no address, but gets one here. */
static inline orun_string string_at(const orun_value *tensor, int64_t index) {
    orun_string text = ((const orun_string *)tensor->data)[index];
    return text.size ? text : (orun_string){"", 0};
}

static inline orun_string substring(orun_string text, size_t start, size_t end) {
    return (orun_string){text.data + start, end - start};
}

/* Whether a byte of UTF-8 is any but the first of its character. */
static inline bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* A string attribute with its size, as it may hold zeros. The default is empty. */
static inline orun_string attribute_text(const struct node *node, const char *name) {
    const struct attribute *attribute = attribute_find(node, name);
    return attribute ? attribute->strings[0] : (orun_string){"", 0};
}

/* The pieces that each string of the input is cut into, one string after another. Start it zeroed. */
struct pieces {
    LIST(orun_string) list;
    int64_t *counts; /* for each string */
};

static inline orun_status add_piece(struct host *host, struct pieces *pieces, orun_string piece) {
    if (pieces->list.count == pieces->list.capacity)
        return LIST_PUSH(host->pool, pieces->list, piece) ? ORUN_OK : FAIL_MEMORY(host->error);
    pieces->list.items[pieces->list.count++] = piece;
    return ORUN_OK;
}

/* Adds the pieces of one string. */
typedef orun_status cutter(struct host *host, void *context, orun_string text, struct pieces *pieces);

/* Cuts each string of the input. The first output gets a last axis for the pieces, filled up with `padding`.
 */
orun_status output_pieces(struct host *host, cutter *cut, void *context, orun_string padding,
                          struct pieces *pieces);

/* The rule for that output. */
orun_status rule_pieces(struct rule *rule);

#endif
