/* com.microsoft.Tokenizer, which cuts text into matches of an expression, or at separators, or into
 * characters. */
#include "lower/lower.h"
#include "ops/text/regex.h"
#include "ops/text/text.h"

struct tokenizer {
    bool marks, by_separators;
    int64_t shortest; /* in characters */
    size_t count;     /* of the expressions; there are none for characters */
    const struct regex *expressions[];
};

struct tokenizing {
    const struct tokenizer *tokenizer;
    struct searcher **searchers;
    struct pieces parts[2]; /* of one string, before and after each separator */
};

static size_t next_character(orun_string text, size_t at) {
    do
        at++;
    while (at < text.size && is_continuation(text.data[at]));
    return at;
}

static bool is_long_enough(const struct tokenizer *tokenizer, orun_string token) {
    int64_t characters = 0;
    for (size_t at = 0; at < token.size && characters < tokenizer->shortest; at = next_character(token, at))
        characters++;
    return characters == tokenizer->shortest;
}

static orun_status add_characters(struct host *host, orun_string text, struct pieces *pieces) {
    for (size_t at = 0, next; at < text.size; at = next) {
        next = next_character(text, at);
        TRY(add_piece(host, pieces, substring(text, at, next)));
    }
    return ORUN_OK;
}

static orun_status add_matches(struct host *host, const struct tokenizing *work, orun_string text,
                               struct pieces *pieces) {
    for (size_t at = 0; at < text.size;) {
        struct match_span match;
        TRY(searcher_find(work->searchers[0], text, at, &match, host->error));
        if (!match.found)
            break;
        orun_string token = substring(text, match.start, match.end);
        bool kept = is_long_enough(work->tokenizer, token);
        if (kept)
            TRY(add_piece(host, pieces, token));
        at = kept ? match.end : next_character(text, match.start);
    }
    return ORUN_OK;
}

/* A separator that matches nothing takes the character after it. */
static orun_status add_between(struct host *host, const struct tokenizing *work, size_t separator,
                               orun_string text, struct pieces *pieces) {
    for (size_t at = 0; at < text.size;) {
        struct match_span match;
        TRY(searcher_find(work->searchers[separator], text, at, &match, host->error));
        if (!match.found)
            match.start = match.end = text.size;
        if (is_long_enough(work->tokenizer, substring(text, at, match.start)))
            TRY(add_piece(host, pieces, substring(text, at, match.start)));
        at = match.end > match.start ? match.end : next_character(text, match.start);
    }
    return ORUN_OK;
}

/* Each separator cuts what the one before it left. */
static orun_status add_separated(struct host *host, struct tokenizing *work, orun_string text,
                                 struct pieces *pieces) {
    work->parts[0].list.count = 0;
    TRY(add_piece(host, &work->parts[0], text));
    for (size_t separator = 0; separator < work->tokenizer->count; separator++) {
        struct pieces *from = &work->parts[separator % 2], *to = &work->parts[!(separator % 2)];
        to->list.count = 0;
        to = separator + 1 < work->tokenizer->count ? to : pieces;
        for (size_t i = 0; i < from->list.count; i++)
            TRY(add_between(host, work, separator, from->list.items[i], to));
    }
    return ORUN_OK;
}

static orun_status cut(struct host *host, void *context, orun_string text, struct pieces *pieces) {
    struct tokenizing *work = context;
    const struct tokenizer *tokenizer = work->tokenizer;
    if (tokenizer->marks)
        TRY(add_piece(host, pieces, (orun_string){"\2", 1}));
    TRY(!tokenizer->count          ? add_characters(host, text, pieces)
        : tokenizer->by_separators ? add_separated(host, work, text, pieces)
                                   : add_matches(host, work, text, pieces));
    return tokenizer->marks ? add_piece(host, pieces, (orun_string){"\3", 1}) : ORUN_OK;
}

/* An empty input gains no axis, so the output's rank is known only where the input's size is. */
static orun_status infer(struct rule *rule) {
    const struct fact *x = rule->inputs[0];
    if (x->shape.rank == 0 || x->shape.rank > 2)
        return RULE_FAIL(rule, "the input must have one or two axes");
    rule->why_dyn = "it depends on whether the input is empty";
    if (fact_count(x))
        return fact_count(x) > 0 ? rule_pieces(rule) : ORUN_OK;
    orun_shape shape = x->shape;
    shape.dims[shape.rank - 1] = 0;
    return rule_shape(rule, rule->outputs[0], &shape);
}

static orun_status prepare(struct preparation *preparation) {
    const struct node *node = preparation->node;
    orun_value patterns;
    TRY(attribute_one_list(node, "separators tokenexp", true, &patterns, preparation->error));
    struct tokenizer head = {attribute_int(node, "mark", 0), !attribute_find(node, "tokenexp"),
                             attribute_int(node, "mincharnum", 1), (size_t)patterns.shape.dims[0]};
    orun_string first = string_at(&patterns, 0);
    if (head.count == 1 && (head.by_separators ? !first.size : first.size == 1 && first.data[0] == '.'))
        head.count = 0;
    if (head.shortest < 1 || (!head.count && head.shortest > 1))
        return FAIL(preparation->error, ORUN_ERROR_MODEL, "mincharnum is %" PRId64 ", but must be %s1",
                    head.shortest, head.count ? "at least " : "");
    struct tokenizer *tokenizer =
        pool_allocate(preparation->pool, 1, sizeof head + head.count * sizeof *tokenizer->expressions);
    if (!tokenizer)
        return FAIL_MEMORY(preparation->error);
    *tokenizer = head;
    for (size_t i = 0; i < head.count; i++)
        TRY(regex_compile(string_at(&patterns, (int64_t)i), false, preparation->pool,
                          &tokenizer->expressions[i], preparation->error));
    preparation->node->prepared = tokenizer;
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    if (!shape_count(&host->inputs[0]->shape))
        return host_output(host, 0, &(orun_value){ORUN_STRING, .shape = host->rule->outputs[0]->shape});
    const struct tokenizer *tokenizer = host->node->prepared;
    struct tokenizing work = {tokenizer,
                              .searchers = POOL_NEW(host->pool, struct searcher *, tokenizer->count)};
    if (!work.searchers)
        return FAIL_MEMORY(host->error);
    for (size_t i = 0; i < tokenizer->count; i++)
        TRY(searcher_create(tokenizer->expressions[i], host->pool, &work.searchers[i], host->error));
    struct pieces pieces = {0};
    TRY(output_pieces(host, cut, &work, attribute_text(host->node, "pad_value"), &pieces));
    if (!tokenizer->marks || pieces.list.count > 2 * (size_t)shape_count(&host->inputs[0]->shape))
        return ORUN_OK;
    orun_shape shape = host->inputs[0]->shape; /* with no token at all there are no marks either */
    shape.dims[shape.rank++] = 0;
    return host_output(host, 0, &(orun_value){ORUN_STRING, .shape = shape});
}

const struct op op_tokenizer = {
    .domain = "com.microsoft",
    .name = "Tokenizer",
    .since = 1,
    .inputs = "s",
    .outputs = "s",
    .attributes = "mark:int! mincharnum:int! pad_value:string! separators:strings tokenexp:string",
    .infer = infer,
    .prepare = prepare,
    .run = run,
};
