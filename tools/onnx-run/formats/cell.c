/* Reads numbers as spreadsheets write them. */
#include "cell.h"

#include "base/decimal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define NARROW_SPACE "\xE2\x80\xAF"
#define MINUS_SIGN "\xE2\x88\x92"

enum { LONGEST_NUMBER = 400, LARGEST_EXPONENT = 9999 };

struct scanner {
    const char *at, *end;
};

static inline bool take(struct scanner *scanner, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static bool at_digit(const struct scanner *scanner) {
    return scanner->at < scanner->end && (unsigned)(*scanner->at - '0') < 10;
}

static bool take_minus(struct scanner *scanner) {
    return !take(scanner, "+") && (take(scanner, "-") || take(scanner, MINUS_SIGN));
}

orun_string trimmed(orun_string text) {
    if (text.size && text.data[0] > ' ' && text.data[text.size - 1] > ' ' &&
        isascii(text.data[0] | text.data[text.size - 1]))
        return text;
    struct scanner scanner = {text.data, text.data + text.size};
    while (take(&scanner, " ") || take(&scanner, "\t") || take(&scanner, NO_BREAK_SPACE))
        continue;
    for (;;)
        if (scanner.end > scanner.at && (scanner.end[-1] == ' ' || scanner.end[-1] == '\t'))
            scanner.end--;
        else if (scanner.end - scanner.at >= 2 && memcmp(scanner.end - 2, NO_BREAK_SPACE, 2) == 0)
            scanner.end -= 2;
        else
            return (orun_string){scanner.at, (size_t)(scanner.end - scanner.at)};
}

bool is_word(orun_string text, const char *word) {
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

/* Returns how many there were. Those that 64 bits cannot hold count in the exponent alone. */
static int take_digits(struct scanner *scanner, struct numeral *numeral) {
    const char *start = scanner->at;
    uint64_t digits = numeral->digits;
    for (; at_digit(scanner); scanner->at++) {
        unsigned digit = (unsigned)(*scanner->at - '0');
        if (digits < UINT64_MAX / 10 ||
            (digits == UINT64_MAX / 10 && digit <= UINT64_MAX % 10 && !numeral->inexact)) {
            digits = 10 * digits + digit;
        } else {
            numeral->exponent++;
            numeral->inexact |= digit != 0;
        }
    }
    numeral->digits = digits;
    return (int)(scanner->at - start);
}

static bool take_thousands_mark(struct scanner *scanner, char decimal) {
    return take(scanner, decimal == '.' ? "," : ".") || take(scanner, "'") || take(scanner, NO_BREAK_SPACE) ||
           take(scanner, NARROW_SPACE);
}

static bool take_number(struct scanner *scanner, char decimal, struct numeral *numeral) {
    const char *start = scanner->at;
    int count = take_digits(scanner, numeral);
    if (count >= 1 && count <= 3 && *start != '0')
        while (scanner->at < scanner->end && *scanner->at != decimal && take_thousands_mark(scanner, decimal))
            if (take_digits(scanner, numeral) != 3)
                return false;
    if (scanner->at < scanner->end && *scanner->at == decimal) {
        scanner->at++;
        int places = take_digits(scanner, numeral);
        numeral->exponent -= places;
        count += places;
    }
    if (count && (take(scanner, "e") || take(scanner, "E"))) {
        bool negative = take_minus(scanner);
        struct numeral power = {0};
        if (!take_digits(scanner, &power))
            return false;
        int exponent = power.digits > LARGEST_EXPONENT ? LARGEST_EXPONENT : (int)power.digits;
        numeral->exponent += negative ? -exponent : exponent;
    }
    return count && scanner->at == scanner->end;
}

/* Where both the digits and the power of ten are exact in a double, one operation rounds rightly. */
static double magnitude(orun_string text, char decimal, bool precise, const struct numeral *numeral) {
    size_t power = (size_t)abs(numeral->exponent);
    if (power < EXACT_POWERS && (!precise || numeral->digits <= 1ULL << 53))
        return numeral->exponent < 0 ? (double)numeral->digits / powers_of_ten[power]
                                     : (double)numeral->digits * powers_of_ten[power];
    char plain[LONGEST_NUMBER + 1], *end = plain;
    for (const char *at = text.data; at < text.data + text.size; at++)
        if (*at == decimal || *at == MINUS_SIGN[2])
            *end++ = *at == decimal ? '.' : '-';
        else if (strchr("0123456789eE-", *at))
            *end++ = *at;
    *end = 0;
    return fabs(strtod(plain, NULL));
}

static enum cell_kind read_word(orun_string text, orun_string unsigned_text, struct numeral *numeral) {
    static const char *const missing[] = {"", "NaN", "NA", "N/A", "#N/A", "<NA>", "null"};
    if (is_word(unsigned_text, "inf") || is_word(unsigned_text, "infinity")) {
        *numeral = (struct numeral){numeral->negative ? -INFINITY : INFINITY, .inexact = true};
        return CELL_WORD;
    }
    if (is_word(text, "true") || is_word(text, "false")) {
        *numeral = (struct numeral){is_word(text, "true"), .digits = is_word(text, "true")};
        return CELL_WORD;
    }
    *numeral = (struct numeral){NAN, .inexact = true};
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (is_word(text, missing[i]))
            return CELL_MISSING;
    return CELL_TEXT;
}

enum cell_kind read_cell(orun_string text, char decimal, bool precise, struct numeral *numeral) {
    text = trimmed(text);
    struct scanner scanner = {text.data, text.data + text.size};
    *numeral = (struct numeral){.negative = take_minus(&scanner)};
    orun_string unsigned_text = {scanner.at, (size_t)(scanner.end - scanner.at)};
    if (text.size > LONGEST_NUMBER || !take_number(&scanner, decimal, numeral))
        return read_word(text, unsigned_text, numeral);
    double value = magnitude(unsigned_text, decimal, precise, numeral);
    numeral->value = numeral->negative ? -value : value;
    return CELL_DIGITS;
}

enum cell_kind kind_of_cell(orun_string text) {
    struct numeral numeral;
    enum cell_kind kind = read_cell(text, '.', false, &numeral);
    return kind == CELL_TEXT ? read_cell(text, ',', false, &numeral) : kind;
}

bool numeral_as_integer(struct numeral numeral, bool is_signed, uint64_t *bits) {
    for (; numeral.exponent < 0 && numeral.digits % 10 == 0; numeral.exponent++)
        numeral.digits /= 10;
    for (; numeral.exponent > 0 && numeral.digits <= UINT64_MAX / 10; numeral.exponent--)
        numeral.digits *= 10;
    uint64_t largest = is_signed ? (uint64_t)INT64_MAX + numeral.negative : numeral.negative ? 0 : UINT64_MAX;
    *bits = numeral.negative ? -numeral.digits : numeral.digits;
    return !numeral.inexact && !numeral.exponent && numeral.digits <= largest;
}

bool is_plain_number(orun_string text) {
    return text.size && text.data[0] != '+' && !memchr(text.data, '\'', text.size) &&
           kind_of_cell(text) == CELL_DIGITS;
}

bool has_lookalike(orun_string text) {
    static const char *const marks[] = {NO_BREAK_SPACE, NARROW_SPACE, "\xCC" /* U+0300 to U+033F */,
                                        "\xE3\x82\x99", "\xE3\x82\x9A"};
    for (struct scanner scanner = {text.data, text.data + text.size}; scanner.at < scanner.end; scanner.at++)
        for (size_t i = 0; !isascii(*scanner.at) && i < COUNT_OF(marks); i++)
            if (take(&scanner, marks[i]))
                return true;
    return false;
}
