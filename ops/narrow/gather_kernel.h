/* Gathers slices of a tensor that is quantized in blocks, as float32. */
#ifndef OPS_NARROW_GATHER_KERNEL_H
#define OPS_NARROW_GATHER_KERNEL_H

#include "kernels/kernel.h"

/* A unit is a slice. Buffers: the result, codes, int64 indices, scales, zero points or NULL; all dense. */
struct block_gather_parameters {
    int64_t index_count, size, slice; /* the codes are [any, size, slice] to the indices, */
    int64_t length, inner, block;     /* and [any, length, inner] to the blocks */
    int64_t scale_row, zero_row;  /* elements along the last axis, with the padding of packed zero points */
    int32_t code_bits, zero_bits; /* that each takes in memory */
    int32_t scale_type;
    uint32_t mask, flip; /* what counts of a code, and its sign bit if it is signed */
    uint32_t uniform_zero;
};

extern const struct kernel gather_blocks;

/* Puts two elements of 4 bits in each byte. A unit is a byte. Buffers: the bytes, the elements. The parameter
 * is the int64 number of elements. */
extern const struct kernel pack_nibbles;

#endif
