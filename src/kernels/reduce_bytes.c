/* The largest and the smallest of bytes. With some bits flipped, each is the largest of unsigned ones. */
#include "kernels/reduce.h"

#include <string.h>

ALWAYS_INLINE void raise_totals(uint8_t *restrict totals, const uint8_t *restrict x, int64_t count,
                                uint8_t flip) {
    for (int64_t i = 0; i < count; i++) {
        uint8_t flipped = x[i] ^ flip;
        totals[i] = flipped > totals[i] ? flipped : totals[i];
    }
}

ALWAYS_INLINE uint8_t largest_byte(const uint8_t *x, int64_t count, uint8_t flip) {
    uint8_t total = 0;
    for (int64_t i = 0; i < count; i++)
        raise_totals(&total, x + i, 1, flip);
    return total;
}

/* The last block overlaps the one before it. */
static uint8_t largest_in_row(const uint8_t *x, int64_t length, uint8_t flip) {
    enum { BLOCK = 16 };
    if (length < BLOCK)
        return largest_byte(x, length, flip);
    uint8_t even[BLOCK] = {0}, odd[BLOCK] = {0};
    int64_t at = 0;
    for (; at + 2 * BLOCK <= length; at += 2 * BLOCK) {
        raise_totals(even, x + at, BLOCK, flip);
        raise_totals(odd, x + at + BLOCK, BLOCK, flip);
    }
    raise_totals(even, x + min_i64(at, length - BLOCK), BLOCK, flip);
    raise_totals(odd, x + length - BLOCK, BLOCK, flip);
    raise_totals(even, odd, BLOCK, 0);
    return largest_byte(even, BLOCK, 0);
}

void fold_bytes(enum fold fold, bool is_signed, uint8_t *results, const uint8_t *x, struct slab slab) {
    uint8_t flip = (is_signed ? 0x80 : 0) ^ (fold == FOLD_MIN ? 0xff : 0);
    int64_t count = slab.items * slab.width;
    memset(results, 0, (size_t)count);
    for (int64_t item = 0; item < slab.items; item++) {
        const uint8_t *first = x + item * slab.item_stride;
        if (slab.width == 1 && slab.stride == 1)
            results[item] = largest_in_row(first, slab.length, flip);
        else
            for (int64_t row = 0; row < slab.length; row++)
                raise_totals(results + item * slab.width, first + row * slab.stride, slab.width, flip);
    }
    for (int64_t i = 0; i < count; i++)
        results[i] ^= flip;
}
