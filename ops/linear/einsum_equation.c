/* Parses the equation of an Einsum. */
#include "ops/linear/einsum.h"

/* A term as it is written. */
struct written {
    struct term letters;
    int ellipsis; /* the letters before it, or -1 if there is none */
};

#define MALFORMED(rule, why) \
    RULE_FAIL(rule, "the equation %s " why, quote(attribute_string((rule)->node, "equation", "")).chars)

static orun_status parse_term(struct rule *rule, const char **cursor, struct written *written) {
    *written = (struct written){.ellipsis = -1};
    for (;; ++*cursor) {
        while (written->ellipsis < 0 && parse_token(cursor, "..."))
            written->ellipsis = written->letters.rank;
        char next = **cursor;
        int letter = next >= 'a' && next <= 'z'   ? 26 + next - 'a'
                     : next >= 'A' && next <= 'Z' ? next - 'A'
                                                  : -1;
        if (letter < 0 && next != ' ')
            return ORUN_OK;
        if (letter >= 0 && written->letters.rank == MAX_RANK)
            return MALFORMED(rule, "has a term with too many axes");
        if (letter >= 0)
            written->letters.labels[written->letters.rank++] = (int8_t)(FIRST_LETTER + letter);
    }
}

/* Spells out an ellipsis of `count` axes. They are labelled from the right, as they broadcast. */
static orun_status expand(struct rule *rule, const struct written *written, int count, struct term *term) {
    term->rank = written->letters.rank + count;
    if (term->rank > MAX_RANK)
        return MALFORMED(rule, "has a term with too many axes");
    for (int axis = 0, letter = 0; axis < term->rank; axis++) {
        bool dotted = axis >= written->ellipsis && axis < written->ellipsis + count;
        term->labels[axis] = (int8_t)(dotted ? FIRST_LETTER - count + axis - written->ellipsis
                                             : written->letters.labels[letter++]);
    }
    return ORUN_OK;
}

/* `uses` counts each letter among the inputs, and is spent. */
static orun_status parse_output(struct rule *rule, const char *cursor, int *uses, struct written *written) {
    if (!parse_token(&cursor, "->")) {
        *written = (struct written){.ellipsis = 0};
        for (int label = FIRST_LETTER; label < LABELS; label++) {
            if (uses[label] == 1 && written->letters.rank == MAX_RANK)
                return MALFORMED(rule, "has a term with too many axes");
            if (uses[label] == 1)
                written->letters.labels[written->letters.rank++] = (int8_t)label;
        }
    } else {
        TRY(parse_term(rule, &cursor, written));
    }
    if (*cursor)
        return MALFORMED(rule, "must be a term of letters for each input, and perhaps '->' and one more");
    for (int axis = 0; axis < written->letters.rank; axis++) {
        if (!uses[written->letters.labels[axis]])
            return MALFORMED(rule, "has a letter in its output that repeats, or that no input has");
        uses[written->letters.labels[axis]] = 0;
    }
    return ORUN_OK;
}

orun_status read_equation(struct rule *rule, struct term **terms) {
    const char *cursor = attribute_string(rule->node, "equation", "");
    int inputs = rule->node->input_count, uses[LABELS] = {0}, most_dotted = 0;
    struct term *found = POOL_NEW(rule->pool, struct term, (size_t)inputs + 1);
    if (!found)
        return FAIL_MEMORY(rule->error);
    *terms = found;
    struct written written;
    for (int i = 0; i < inputs; i++) {
        struct fact *input = rule->inputs[i];
        if (!input || (i && !parse_token(&cursor, ",")))
            return MALFORMED(rule, "must be a term of letters for each input, and perhaps '->' and one more");
        TRY(parse_term(rule, &cursor, &written));
        TRY((written.ellipsis < 0 ? rule_rank(rule, input, written.letters.rank)
                                  : rule_min_rank(rule, input, written.letters.rank)));
        for (int axis = 0; axis < written.letters.rank; axis++)
            uses[written.letters.labels[axis]]++;
        int dotted = fact_has_rank(input) ? input->shape.rank - written.letters.rank : 0;
        most_dotted = (int)max_i64(most_dotted, dotted);
        TRY(expand(rule, &written, dotted, &found[i]));
        if (!fact_has_rank(input))
            *terms = NULL;
    }
    TRY(parse_output(rule, cursor, uses, &written));
    return expand(rule, &written, written.ellipsis < 0 ? 0 : most_dotted, &found[inputs]);
}
