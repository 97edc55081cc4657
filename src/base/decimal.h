/* Numbers as decimal text. It needs only the C library, as onnx-run is built with it too. */
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number_text {
    char chars[64];
};

/* The bits are those of an int64_t, or else of a uint64_t. */
struct number_text integer_text(uint64_t bits, bool is_signed);

/* The same, in place and with no terminator. Returns the number of characters. */
enum { LONGEST_INTEGER = 20 };
size_t write_integer(char *to, uint64_t bits, bool is_signed);

/* What %g gives with the fewest digits that read back as the same float, or with `wide` the same double. The
 * thread's locale must be "C". */
struct number_text float_text(double value, bool wide);

/* Those that a double holds exactly, from 1 up. */
enum { EXACT_POWERS = 23 };
extern const double powers_of_ten[EXACT_POWERS];

#endif
