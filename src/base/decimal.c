/* Finding a float's digits with printf and strtof would be half the work of scoring a table, so floats of
 * everyday sizes get theirs from arithmetic in doubles. */
#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const double powers_of_ten[EXACT_POWERS] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                            1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

size_t write_integer(char *to, uint64_t bits, bool is_signed) {
    bool negative = is_signed && bits >> 63;
    uint64_t rest = negative ? 0 - bits : bits;
    size_t size = 1 + negative;
    for (uint64_t higher = rest / 10; higher; higher /= 10)
        size++;
    *to = '-';
    for (size_t at = size; at > negative; rest /= 10)
        to[--at] = (char)('0' + rest % 10);
    return size;
}

struct number_text integer_text(uint64_t bits, bool is_signed) {
    struct number_text text;
    text.chars[write_integer(text.chars, bits, is_signed)] = 0;
    return text;
}

/* Writes `count` digits, of which the first stands for 10^exponent, as %g does for an exponent from -99 to
 * below the count. */
static void place_digits(char *to, uint64_t digits, int count, int exponent) {
    int whole = exponent < -4 ? 1 : exponent + 1; /* digits before the point */
    for (; count > whole && digits % 10 == 0; count--)
        digits /= 10;
    char plain[DBL_DIG];
    for (int i = count - 1; i >= 0; i--, digits /= 10)
        plain[i] = (char)('0' + digits % 10);
    if (whole <= 0)
        to = (char *)memcpy(to, "0.000", 5) + 2 - whole;
    for (int i = 0; i < count; i++) {
        if (i && i == whole)
            *to++ = '.';
        *to++ = plain[i];
    }
    *to = 0;
    if (exponent < -4)
        memcpy(to, (char[]){'e', '-', (char)('0' + -exponent / 10), (char)('0' + -exponent % 10), 0}, 5);
}

/* Such a double may round to another float than the decimal that it came from does. */
static bool is_between_floats(double value) {
    enum { EXTRA_BITS = DBL_MANT_DIG - FLT_MANT_DIG };
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits % (1 << EXTRA_BITS) == 1 << (EXTRA_BITS - 1);
}

/* The digits and the power of ten are exact in doubles, so their quotient is what strtod would read. */
static bool write_everyday(char *to, double value, bool wide) {
    const int fewest = wide ? DBL_DIG : FLT_DIG, most = wide ? DBL_DIG : FLT_DECIMAL_DIG;
    double size = fabs(value);
    if (!(size >= (wide ? 1e-7 : 1e-13) && size < powers_of_ten[fewest] - 1))
        return false;
    int places = 0; /* after the point, with the fewest digits */
    while (size * powers_of_ten[places] < powers_of_ten[fewest - 1])
        places++;
    for (int count = fewest; count <= most; count++) {
        double scale = powers_of_ten[places + count - fewest], digits = rint(size * scale),
               read = digits / scale;
        if (!wide && is_between_floats(read))
            return false;
        if ((wide ? read : (float)read) != size)
            continue;
        if (digits >= powers_of_ten[count]) /* it rounds up to a power of ten */
            return false;
        *to = '-';
        place_digits(to + (value < 0), (uint64_t)digits, count, fewest - 1 - places);
        return true;
    }
    return false;
}

struct number_text float_text(double value, bool wide) {
    struct number_text text;
    if (write_everyday(text.chars, wide ? value : (float)value, wide))
        return text;
    if (!isfinite(value)) {
        snprintf(text.chars, sizeof text.chars, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return text;
    }
    for (int digits = wide ? DBL_DIG : FLT_DIG;; digits++) {
        snprintf(text.chars, sizeof text.chars, "%.*g", digits, value);
        if (digits == DBL_DECIMAL_DIG ||
            (wide ? strtod(text.chars, NULL) : strtof(text.chars, NULL)) == value)
            return text;
    }
}
