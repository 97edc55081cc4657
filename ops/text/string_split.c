/* StringSplit. */
#include "ops/text/text.h"

#include <string.h>

struct splitting {
    orun_string delimiter;
    int64_t most_splits; /* negative for no limit */
};

static orun_status cut_at_delimiter(struct host *host, void *context, orun_string text,
                                    struct pieces *pieces) {
    const struct splitting *splitting = context;
    orun_string delimiter = splitting->delimiter;
    for (int64_t splits = 0; splits != splitting->most_splits; splits++) {
        const char *found = memmem(text.data, text.size, delimiter.data, delimiter.size);
        if (!found)
            break;
        size_t size = (size_t)(found - text.data);
        TRY(add_piece(host, pieces, substring(text, 0, size)));
        text = substring(text, size + delimiter.size, text.size);
    }
    return add_piece(host, pieces, text);
}

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static orun_status cut_at_spaces(struct host *host, void *context, orun_string text, struct pieces *pieces) {
    const struct splitting *splitting = context;
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    size_t at = 0;
    for (int64_t splits = 0; at < text.size; splits++) {
        while (is_space(text.data[at]))
            at++;
        size_t start = at;
        while (at < text.size && (splits == splitting->most_splits || !is_space(text.data[at])))
            at++;
        TRY(add_piece(host, pieces, substring(text, start, at)));
    }
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    TRY(rule_same_shape(rule, rule->inputs[0], rule->outputs[1]));
    return rule_pieces(rule);
}

static orun_status run(struct host *host) {
    struct splitting splitting = {attribute_text(host->node, "delimiter"),
                                  attribute_int(host->node, "maxsplit", -1)};
    struct pieces pieces = {0};
    TRY(output_pieces(host, splitting.delimiter.size ? cut_at_delimiter : cut_at_spaces, &splitting,
                      (orun_string){"", 0}, &pieces));
    return host_output(host, 1, &(orun_value){ORUN_INT64, host->inputs[0]->shape, .data = pieces.counts});
}

const struct op op_string_split = {
    .name = "StringSplit",
    .since = 20,
    .inputs = "s",
    .outputs = "sl",
    .attributes = "delimiter:string maxsplit:int",
    .infer = infer,
    .run = run,
};
