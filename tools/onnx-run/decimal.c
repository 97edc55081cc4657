/* Finding a float's digits with printf and strtof would be half the work of scoring a table, so floats of
 * everyday sizes get theirs from arithmetic in doubles. */
#include "decimal.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const double powers_of_ten[EXACT_POWERS] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                            1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Writes `count` digits, of which the first stands for 10^exponent, as %g does for an exponent from -99 to 5.
 */
static void place_digits(char *to, uint32_t digits, int count, int exponent) {
    int whole = exponent < -4 ? 1 : exponent + 1; /* digits before the point */
    for (; count > whole && digits % 10 == 0; count--)
        digits /= 10;
    char plain[FLT_DECIMAL_DIG];
    for (int i = count - 1; i >= 0; i--, digits /= 10)
        plain[i] = (char)('0' + digits % 10);
    if (whole <= 0)
        to = mempcpy(to, "0.000", (size_t)(2 - whole));
    for (int i = 0; i < count; i++) {
        if (i && i == whole)
            *to++ = '.';
        *to++ = plain[i];
    }
    if (exponent < -4)
        to = mempcpy(to, (char[]){'e', '-', (char)('0' + -exponent / 10), (char)('0' + -exponent % 10)}, 4);
    *to = 0;
}

/* Such a double may round to another float than the decimal that it came from does. */
static bool is_between_floats(double value) {
    enum { EXTRA_BITS = DBL_MANT_DIG - FLT_MANT_DIG };
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits % (1 << EXTRA_BITS) == 1 << (EXTRA_BITS - 1);
}

static bool write_everyday_float(char *to, float value) {
    double size = fabsf(value);
    if (!(size >= 1e-13 && size < 999999))
        return false;
    int places = 0; /* after the point, with the fewest digits */
    while (size * powers_of_ten[places] < powers_of_ten[FLT_DIG - 1])
        places++;
    for (int more = 0; FLT_DIG + more <= FLT_DECIMAL_DIG; more++) {
        double digits = rint(size * powers_of_ten[places + more]),
               read = digits / powers_of_ten[places + more];
        if (digits >= powers_of_ten[FLT_DIG + more] &&
            (float)read == size) /* it rounds up to a power of ten */
            return false;
        if (is_between_floats(read))
            return false;
        if ((float)read != size)
            continue;
        *to = '-';
        place_digits(to + (value < 0), (uint32_t)digits, FLT_DIG + more, FLT_DIG - 1 - places);
        return true;
    }
    return false;
}

struct number_text float_text(double value, bool wide) {
    struct number_text text;
    if (!wide && write_everyday_float(text.chars, (float)value))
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
