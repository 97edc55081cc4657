/* The loops of Pack and Unpack. */
#include "ops/movement/bits_kernel.h"

/* The bits that wait between the numbers and the words. */
struct stream {
    void *words;
    int64_t next;
    int word_bits, count;
    uint64_t bits;
};

/* A number passes in at most two pieces, so that it fits beside the bits that wait. */
enum { PIECE = 32 };

static inline void put(struct stream *stream, uint64_t piece, int width) {
    stream->bits |= piece << stream->count;
    for (stream->count += width; stream->count >= stream->word_bits; stream->count -= stream->word_bits) {
        if (stream->word_bits == 8)
            ((uint8_t *)stream->words)[stream->next++] = (uint8_t)stream->bits;
        else
            ((uint32_t *)stream->words)[stream->next++] = (uint32_t)stream->bits;
        stream->bits >>= stream->word_bits;
    }
}

static inline uint64_t take(struct stream *stream, int width) {
    for (; stream->count < width; stream->count += stream->word_bits, stream->next++) {
        uint64_t word = stream->word_bits == 8 ? ((uint8_t *)stream->words)[stream->next]
                                               : ((uint32_t *)stream->words)[stream->next];
        stream->bits |= word << stream->count;
    }
    uint64_t piece = stream->bits & (((uint64_t)1 << width) - 1);
    stream->bits >>= width;
    stream->count -= width;
    return piece;
}

KERNEL(bits_pack) {
    const struct bits_parameters p = *(const struct bits_parameters *)task->parameters;
    int low_width = (int)min_i64(p.width, PIECE);
    for (int64_t row = task->begin; row < task->end; row++) {
        const uint8_t *codes = (const uint8_t *)task->buffers[1] + row * p.codes;
        struct stream stream = {task->buffers[0], row * p.words, .word_bits = p.word_bits};
        for (int64_t first = 0; first < p.codes; first += p.group_size) {
            uint64_t number = 0;
            for (int64_t at = min_i64(first + p.group_size, p.codes) - 1; at >= first; at--) {
                if (codes[at] >= p.radix)
                    return FAULT_RANGE;
                number = number * (uint64_t)p.radix + codes[at];
            }
            put(&stream, (uint32_t)number, low_width);
            if (p.width > PIECE)
                put(&stream, number >> PIECE, p.width - PIECE);
        }
        put(&stream, 0, p.word_bits - 1);
    }
    return FAULT_NONE;
}

KERNEL(bits_unpack) {
    const struct bits_parameters p = *(const struct bits_parameters *)task->parameters;
    int low_width = (int)min_i64(p.width, PIECE);
    for (int64_t row = task->begin; row < task->end; row++) {
        uint8_t *codes = (uint8_t *)task->buffers[0] + row * p.codes;
        struct stream stream = {task->buffers[1], row * p.words, .word_bits = p.word_bits};
        for (int64_t at = 0; at < p.codes;) {
            uint64_t number = take(&stream, low_width);
            if (p.width > PIECE)
                number |= take(&stream, p.width - PIECE) << PIECE;
            if (number >= p.limit)
                return FAULT_RANGE;
            for (int left = p.group_size; left && at < p.codes; left--) {
                uint64_t rest = left > 1 ? number / (uint64_t)p.radix : 0;
                codes[at++] = (uint8_t)(number - rest * (uint64_t)p.radix);
                number = rest;
            }
        }
    }
    return FAULT_NONE;
}
