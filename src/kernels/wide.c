/* The ways into the functions of wide.h. */
#include "kernels/wide.h"

#include <math.h>

void apply_wide(const struct isa *isa, enum wide_op op, double *out, const double *a, const double *b,
                int64_t count) {
    isa->wide->apply(op, out, a, b, count);
}

/* In two chains, which do not wait for each other. */
static double find_peak(const double *x, int64_t count, int64_t stride) {
    double even = -INFINITY, odd = even;
    for (int64_t i = 0; i < count; i++) {
        double next = x[i * stride] > even ? x[i * stride] : even;
        even = odd;
        odd = next;
    }
    return even > odd ? even : odd;
}

double exp_below_peak(const struct isa *isa, double *y, const double *x, int64_t count, int64_t stride) {
    enum { BLOCK = 64 };
    double peak = find_peak(x, count, stride), exponents[BLOCK], powers[BLOCK];
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t length = min_i64(BLOCK, count - first);
        for (int64_t i = 0; i < length; i++)
            exponents[i] = x[(first + i) * stride] - peak;
        apply_wide(isa, WIDE_EXP, powers, exponents, exponents, length);
        for (int64_t i = 0; i < length; i++)
            y[(first + i) * stride] = powers[i];
    }
    return peak;
}
