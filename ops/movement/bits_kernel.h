/* Packs rows of small codes into streams of bits, the lowest bit first, and unpacks them. */
#ifndef OPS_MOVEMENT_BITS_KERNEL_H
#define OPS_MOVEMENT_BITS_KERNEL_H

#include "kernels/kernel.h"

/* A group of codes is the digits of one number, which takes `width` bits. A unit is a row. Buffers, with
 * dense rows: the result, the input. */
struct bits_parameters {
    int32_t radix, group_size;
    int32_t width, word_bits; /* the latter is 8 or 32 */
    uint64_t limit;           /* radix to the power of group_size */
    int64_t codes, words;     /* in a row */
};

extern const struct kernel bits_pack, bits_unpack;

#endif
