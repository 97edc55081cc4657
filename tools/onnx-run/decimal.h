/* Floats as decimal text. */
#ifndef DECIMAL_H
#define DECIMAL_H

#include <stdbool.h>

struct number_text {
    char chars[64];
};

/* What %g gives with the fewest digits that read back as the same float, or with `wide` the same double. */
struct number_text float_text(double value, bool wide);

/* Those that a double holds exactly, from 1 up. */
enum { EXACT_POWERS = 23 };
extern const double powers_of_ten[EXACT_POWERS];

#endif
