/* Stockham's transform, which needs no reordering, and Bluestein's convolution for awkward lengths. */
#include "ops/signal/fft_kernel.h"

#include <math.h>

enum { LARGEST_RADIX = 31 };

pair root_of_unity(int64_t k, int64_t n) {
    int64_t quarters = 4 * k / n;
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    pair root = {cos(angle), -sin(angle)};
    while (quarters--)
        root = pair_turn(root);
    return root;
}

/* 0 if every factor is larger than `largest`. */
static int next_radix(int64_t length, int largest) {
    for (int radix = 2; radix <= largest; radix++)
        if (length % radix == 0)
            return length % 4 == 0 ? 4 : radix;
    return 0;
}

static bool is_smooth(int64_t length, int largest) {
    for (int radix; (radix = next_radix(length, largest));)
        length /= radix;
    return length == 1;
}

struct fft fft_plan(int64_t length) {
    if (is_smooth(length, LARGEST_RADIX))
        return (struct fft){length, length};
    int64_t unit = 1; /* of which a few always make a smooth length */
    while (16 * unit < length)
        unit *= 2;
    int64_t count = divide_up(2 * length - 1, unit);
    while (!is_smooth(count, 5))
        count++;
    return (struct fft){length, count * unit};
}

/* The roots of `padded`, and for a convolution the spectrum of its filter and then the chirp. */
int64_t fft_table_size(struct fft fft) {
    return fft.padded == fft.length ? fft.length : 2 * fft.padded + fft.length;
}

/* Outputs k and radix - k share their sums of cosines, and have opposite sums of sines. */
ALWAYS_INLINE void odd_butterfly(pair *y, const pair *x, int64_t apart, const pair *roots, int radix) {
    pair sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1];
    y[0] = x[0];
    for (int j = 1; j <= radix / 2; j++) {
        sums[j] = x[j * apart] + x[(radix - j) * apart];
        differences[j] = pair_turn(x[(radix - j) * apart] - x[j * apart]);
        y[0] += sums[j];
    }
    for (int k = 1; k <= radix / 2; k++) {
        pair even = x[0] + sums[1] * roots[k][0], odd = differences[1] * roots[k][1];
        for (int j = 2, at = k; j <= radix / 2; j++) {
            at += at + k < radix ? k : k - radix;
            even += sums[j] * roots[at][0];
            odd += differences[j] * roots[at][1];
        }
        y[k] = even + odd;
        y[radix - k] = even - odd;
    }
}

ALWAYS_INLINE void butterfly(pair *y, const pair *x, int64_t apart, const pair *roots, int radix) {
    if (radix == 2) {
        y[0] = x[0] + x[apart];
        y[1] = x[0] - x[apart];
    } else if (radix == 4) {
        pair even_sum = x[0] + x[2 * apart], even_difference = x[0] - x[2 * apart];
        pair odd_sum = x[apart] + x[3 * apart], odd_difference = pair_turn(x[apart] - x[3 * apart]);
        y[0] = even_sum + odd_sum;
        y[1] = even_difference + odd_difference;
        y[2] = even_sum - odd_sum;
        y[3] = even_difference - odd_difference;
    } else {
        odd_butterfly(y, x, apart, roots, radix);
    }
}

/* Splits each of `count` interleaved transforms into `radix` shorter ones. */
ALWAYS_INLINE void split(pair *restrict to, const pair *restrict from, const pair *restrict roots,
                         int64_t length, int64_t count, int radix) {
    int64_t apart = length / radix;
    pair own_roots[LARGEST_RADIX], y[LARGEST_RADIX];
    for (int k = 0; k < radix; k++)
        own_roots[k] = roots[k * apart];
    for (int64_t first = 0; first < apart; first += count, to += count * radix) {
        for (int64_t i = 0; i < count; i++) {
            butterfly(y, from + first + i, apart, own_roots, radix);
            to[i] = y[0];
#pragma GCC unroll 4
            for (int k = 1; k < radix; k++)
                to[k * count + i] = first ? pair_multiply(y[k], roots[k * first]) : y[k];
        }
    }
}

/* Returns whichever of the two arrays has the result. */
static pair *transform_smooth(pair *from, pair *to, const pair *roots, int64_t length) {
    for (int64_t count = 1; count < length;) {
        int radix = next_radix(length / count, LARGEST_RADIX);
        if (radix == 2)
            split(to, from, roots, length, count, 2);
        else if (radix == 3)
            split(to, from, roots, length, count, 3);
        else if (radix == 4)
            split(to, from, roots, length, count, 4);
        else if (radix == 5)
            split(to, from, roots, length, count, 5);
        else
            split(to, from, roots, length, count, radix);
        pair *spare = from;
        from = to;
        to = spare;
        count *= radix;
    }
    return from;
}

void fft_fill_table(struct fft fft, pair *table, pair *work) {
    for (int64_t k = 0; k < fft.padded; k++)
        table[k] = root_of_unity(k, fft.padded);
    if (fft.padded == fft.length)
        return;
    pair *filter = table + fft.padded, *chirp = filter + fft.padded;
    for (int64_t k = 0; k < fft.padded; k++)
        work[k] = (pair){0, 0};
    for (int64_t k = 0; k < fft.length; k++) {
        chirp[k] = root_of_unity(k * k % (2 * fft.length), 2 * fft.length);
        work[k] = work[k ? fft.padded - k : 0] = pair_conjugate(chirp[k]);
    }
    const pair *spectrum = transform_smooth(work, work + fft.padded, table, fft.padded);
    for (int64_t k = 0; k < fft.padded; k++)
        filter[k] = spectrum[k] / (double)fft.padded;
}

pair *fft_run(struct fft fft, const pair *table, pair *work) {
    if (fft.padded == fft.length)
        return transform_smooth(work, work + fft.padded, table, fft.length);
    const pair *filter = table + fft.padded, *chirp = filter + fft.padded;
    for (int64_t k = 0; k < fft.padded; k++)
        work[k] = k < fft.length ? pair_multiply(work[k], chirp[k]) : (pair){0, 0};
    const pair *result = transform_smooth(work, work + fft.padded, table, fft.padded);
    /* The inverse transform is the forward one between two conjugations. */
    for (int64_t k = 0; k < fft.padded; k++)
        work[k] = pair_conjugate(pair_multiply(result[k], filter[k]));
    result = transform_smooth(work, work + fft.padded, table, fft.padded);
    for (int64_t k = 0; k < fft.length; k++)
        work[k] = pair_multiply(pair_conjugate(result[k]), chirp[k]);
    return work;
}
