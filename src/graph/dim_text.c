/* The text form of dimensions. `*` and `/` bind tighter than `+` and `-`, all group from the left, and `/`
 * rounds down. A name that is not an identifier stands in single quotes. */
#include "graph/dim_store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static size_t identifier_length(const char *text) {
    return is_digit(*text) ? 0
                           : strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
}

static bool has_form(const struct symbols *symbols, int64_t dim, enum form form) {
    return dim_symbolic(dim) && expression_of(symbols, dim)->form == form;
}

static void print_operand(const struct symbols *symbols, int64_t dim, bool bracket, struct printer *printer) {
    print(printer, "%s", bracket ? "(" : "");
    dim_print(symbols, dim, printer);
    print(printer, "%s", bracket ? ")" : "");
}

static void print_term(const struct symbols *symbols, const struct term *term, bool first,
                       struct printer *printer) {
    bool negative = term->coefficient < 0;
    int64_t size = negative ? -term->coefficient : term->coefficient;
    print(printer, "%s", negative ? "-" : first ? "" : "+");
    if (size != 1 || !term->degree)
        print(printer, "%" PRId64 "%s", size, term->degree ? "*" : "");
    bool alone = size == 1 && term->degree == 1 && !(first && negative);
    for (uint32_t i = 0; i < term->degree; i++) {
        int64_t factor = term_factor(term, i);
        print(printer, "%s", i ? "*" : "");
        print_operand(symbols, factor, !alone && has_form(symbols, factor, FORM_QUOTIENT), printer);
    }
}

static void print_expression(const struct symbols *symbols, const struct expression *expression,
                             struct printer *printer) {
    int64_t left = expression->left, right = expression->right;
    switch (expression->form) {
    case FORM_SYMBOL: {
        size_t length = identifier_length(expression->name);
        print(printer, "%s",
              length && !expression->name[length] ? expression->name : quote(expression->name).chars);
        break;
    }
    case FORM_SUM:
        for (int i = 0; i < expression->term_count; i++)
            print_term(symbols, &expression->terms[i], i == 0, printer);
        break;
    case FORM_QUOTIENT:
        print_operand(symbols, left, has_form(symbols, left, FORM_SUM) || (dim_known(left) && left < 0),
                      printer);
        print(printer, "/");
        print_operand(symbols, right,
                      has_form(symbols, right, FORM_SUM) || has_form(symbols, right, FORM_QUOTIENT), printer);
        break;
    default:
        print(printer, "%s(", expression->form == FORM_MIN ? "min" : "max");
        dim_print(symbols, left, printer);
        print(printer, ",");
        dim_print(symbols, right, printer);
        print(printer, ")");
    }
}

void dim_print(const struct symbols *symbols, int64_t dim, struct printer *printer) {
    if (dim_known(dim))
        print(printer, "%" PRId64, dim);
    else if (dim == DIM_DYN || !symbols)
        print(printer, "?");
    else
        print_expression(symbols, expression_of(symbols, dim), printer);
}

struct text dim_text(const struct symbols *symbols, int64_t dim) {
    struct text text = {""};
    dim_print(symbols, dim, &(struct printer){text.chars, sizeof text.chars, 0});
    return text;
}

struct parser {
    struct symbols *symbols;
    const char *at;
    int depth;
};

bool parse_token(const char **cursor, const char *token) {
    *cursor += strspn(*cursor, " ");
    if (strncmp(*cursor, token, strlen(token)) != 0)
        return false;
    *cursor += strlen(token);
    return true;
}

static bool parse_sum(struct parser *parser, int64_t *dim);

static bool parse_leaf(struct parser *parser, int64_t *dim) {
    const char *start = parser->at;
    if (is_digit(*start)) {
        char *end;
        errno = 0;
        *dim = strtoll(start, &end, 10);
        parser->at = errno ? start : end;
        return !errno;
    }
    bool quoted = *start == '\'';
    size_t length = quoted ? strcspn(++start, "'") : identifier_length(start);
    if (quoted ? !start[length] : !length)
        return false;
    *dim = store_symbol(parser->symbols, start, length);
    parser->at = start + length + quoted;
    return true;
}

static bool parse_factor(struct parser *parser, int64_t *dim) {
    *dim = DIM_DYN;
    if (parse_token(&parser->at, "?"))
        return true;
    if (parse_token(&parser->at, "("))
        return parse_sum(parser, dim) && parse_token(&parser->at, ")");
    bool minimum = parse_token(&parser->at, "min(");
    if (!minimum && !parse_token(&parser->at, "max("))
        return parse_leaf(parser, dim);
    int64_t other;
    if (!parse_sum(parser, dim) || !parse_token(&parser->at, ",") || !parse_sum(parser, &other))
        return false;
    *dim = (minimum ? dim_min : dim_max)(parser->symbols, *dim, other);
    return parse_token(&parser->at, ")");
}

static bool parse_product(struct parser *parser, int64_t *dim) {
    bool negated = parse_token(&parser->at, "-");
    if (!parse_factor(parser, dim))
        return false;
    if (negated)
        *dim = dim_subtract(parser->symbols, 0, *dim);
    for (bool times; (times = parse_token(&parser->at, "*")) || parse_token(&parser->at, "/");) {
        int64_t factor;
        if (!parse_factor(parser, &factor))
            return false;
        *dim = (times ? dim_multiply : dim_divide)(parser->symbols, *dim, factor);
    }
    return true;
}

static bool parse_sum(struct parser *parser, int64_t *dim) {
    if (++parser->depth > 2 * MAX_WEIGHT || !parse_product(parser, dim))
        return false;
    for (bool plus; (plus = parse_token(&parser->at, "+")) || parse_token(&parser->at, "-");) {
        int64_t term;
        if (!parse_product(parser, &term))
            return false;
        *dim = (plus ? dim_add : dim_subtract)(parser->symbols, *dim, term);
    }
    parser->depth--;
    return true;
}

bool dim_parse(struct symbols *symbols, const char **cursor, int64_t *dim) {
    struct parser parser = {symbols, *cursor, 0};
    bool parsed = parse_sum(&parser, dim);
    *cursor = parser.at;
    return parsed;
}
