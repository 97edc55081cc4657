/* Finds the few highest scores of a row with hardly a branch that the data decides. A score is a number times
 * `sign`, which is 1 or -1. */
#ifndef KERNELS_SIEVE_H
#define KERNELS_SIEVE_H

#include "kernels/kernel.h"

struct scored_row {
    const float *numbers;
    int64_t length;
    float sign;
};

enum { SIEVE_BLOCK = 64 /* numbers that are looked at together */ };

/* The longest row to rank. That takes quadratic time, but up to here it beats sorting. */
enum { RANKED_VECTORS = 12 };

struct sieve_functions {
    /* A bar that at least k scores reach, and seldom many more. It lies among the maxima of `groups` groups,
     * which are whole vectors and at least k. */
    float (*find_bar)(const struct scored_row *row, int64_t k, float *maxima, int64_t groups);

    /* Lists the positions from `*next` on whose scores are not below the bar, NaNs among them, and returns
     * how many. It stops after the block in which it has `enough`. */
    int64_t (*collect)(const struct scored_row *row, float bar, int64_t *next, int64_t *positions,
                       int64_t enough);

    /* Lists the positions of the k highest scores of a short row and of all that tie with them, in order, and
     * returns how many. NaN counts as infinity. */
    int64_t (*rank)(const struct scored_row *row, int64_t k, uint8_t *order);
};

#endif
