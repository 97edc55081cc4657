/* What the text of a table's cell means. */
#ifndef FORMATS_CELL_H
#define FORMATS_CELL_H

#include "task.h"

enum cell_kind {
    CELL_TEXT,
    CELL_MISSING, /* empty, or a word such as NA; its value is NaN */
    CELL_WORD,    /* true, false or infinity */
    CELL_DIGITS
};

/* It is digits * 10^exponent, exactly unless `inexact`. */
struct numeral {
    double value;
    uint64_t digits;
    int exponent;
    bool negative, inexact;
};

/* `decimal` is a point or a comma, and the other may stand between thousands. Unless `precise`, the value may
 * be a step from the nearest double, which is far below what a float keeps. */
enum cell_kind read_cell(orun_string text, char decimal, bool precise, struct numeral *numeral);

/* The kind with whichever decimal mark makes more of it. */
enum cell_kind kind_of_cell(orun_string text);

/* The bits of an int64_t or uint64_t, if it is one. */
bool numeral_as_integer(struct numeral numeral, bool is_signed, uint64_t *bits);

/* Such as -1.5, which a spreadsheet takes for nothing but a number. */
bool is_plain_number(orun_string text);

/* Without the spaces, and no-break spaces, around it. */
orun_string trimmed(orun_string text);

bool is_word(orun_string text, const char *word);

/* Whether it has a no-break space, or an accent apart from its letter. A model compares bytes, so it would
 * not take such text for what it looks like. */
bool has_lookalike(orun_string text);

#define LOOKALIKE_FATE "with a no-break space or a separate accent, left so"

#endif
