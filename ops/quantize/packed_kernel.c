/* The GGUF formats are of two kinds. Most hold a small integer for each element, and are described by a
 * table. The rest hold, for each run of eight elements, an index into a codebook. */
#include "ops/quantize/packed_kernel.h"

#include "kernels/minifloat.h"
#include "ops/quantize/codebooks_kernel.h"

enum { MOST_ELEMENTS = 256, MOST_GROUPS = 16 };

/* Little-endian, and at most four bytes. */
static uint32_t read_number(const uint8_t *from, int bytes) {
    uint32_t number = 0;
    for (int i = 0; i < bytes; i++)
        number |= (uint32_t)from[i] << 8 * i;
    return number;
}

static float read_half(const uint8_t *from) {
    return minifloat_decode(FLOAT16_FORMAT, read_number(from, 2));
}

/* Item `index` of a list of items of 1, 2 or 4 bits, which starts in the lowest bits. */
static unsigned read_item(const uint8_t *from, int index, int bits) {
    return from[index * bits / 8] >> index * bits % 8 & ((1U << bits) - 1);
}

/* Items of `bits` each, from byte `at`. The lowest bits of `span` bytes come first, then their next bits, and
 * so on; and then the next `span` bytes. */
struct field {
    uint8_t at, bits, span;
};

/* Integers whose low and high bits lie apart. One stands for its entry in `levels`, or else for its distance
 * from `zero`. Whole bytes are signed. */
struct integers {
    struct field low, high;
    uint8_t zero;
    const int8_t *levels;
};

static void add_field(uint8_t *restrict items, int count, const uint8_t *block, struct field field,
                      int shift) {
    const uint8_t *from = block + field.at, *end = items + count;
    for (; field.bits && items < end; from += field.span)
        for (int low = 0; low < 8; low += field.bits, items += field.span)
            for (int i = 0; i < field.span; i++)
                items[i] |= (uint8_t)((from[i] >> low & ((1 << field.bits) - 1)) << shift);
}

static void read_integers(float *restrict numbers, int count, const uint8_t *block,
                          const struct integers *integers) {
    uint8_t items[MOST_ELEMENTS] = {0};
    add_field(items, count, block, integers->low, 0);
    add_field(items, count, block, integers->high, integers->low.bits);
    if (integers->levels)
        for (int i = 0; i < count; i++)
            numbers[i] = integers->levels[items[i]];
    else
        for (int i = 0; i < count; i++)
            numbers[i] = (float)((int8_t)items[i] - integers->zero);
}

/* Five base-3 digits to a byte, as a fraction of 256, but four in each of the last bytes. */
static void read_ternary(float *numbers, const uint8_t *block) {
    static const struct { uint8_t bytes, digits; } stretches[] = {{32, 5}, {16, 5}, {4, 4}};
    for (int s = 0; s < 3; block += stretches[s++].bytes)
        for (int digit = 0, power = 1; digit < stretches[s].digits; digit++, power *= 3)
            for (int i = 0; i < stretches[s].bytes; i++)
                *numbers++ = (float)(((uint8_t)(block[i] * power) * 3 >> 8) - 1);
}

static const int8_t nonlinear_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                          1,    13,   25,  38,  53,  69,  89,  113};
static const int8_t doubled_float4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
static const int8_t signs[] = {-1, 1};

/* An element is its integer times its group's scale, less its group's offset. A group's scale is the block's,
 * a float16, times an integer if there are several groups; and likewise its offset, if there is one. */
static const struct layout {
    struct integers elements;
    uint8_t scale_at, offset_at; /* no offset is at 0 */
    uint8_t groups;              /* 0 stands for 1 */
    struct integers factors;     /* of the scales, and then of the offsets */
} layouts[] = {
    [PACKED_q4_0] = {.elements = {{2, 4, 16}, .zero = 8}},
    [PACKED_q4_1] = {{.low = {4, 4, 16}}, .offset_at = 2},
    [PACKED_q5_0] = {.elements = {{6, 4, 16}, {2, 1, 1}, .zero = 16}},
    [PACKED_q5_1] = {{{8, 4, 16}, .high = {4, 1, 1}}, .offset_at = 2},
    [PACKED_q8_0] = {.elements.low = {2, 8, 32}},
    [PACKED_q8_1] = {.elements.low = {4, 8, 32}},
    [PACKED_q2_k] = {{.low = {16, 2, 32}}, 80, 82, 16, {.low = {0, 4, 16}}},
    [PACKED_q3_k] = {{{32, 2, 32}, {0, 1, 32}, .zero = 4}, 108, 0, 16, {{96, 4, 8}, {104, 2, 4}, .zero = 32}},
    [PACKED_q4_k] = {{.low = {16, 4, 32}}, .offset_at = 2, .groups = 8},
    [PACKED_q5_k] = {{{48, 4, 32}, .high = {16, 1, 32}}, .offset_at = 2, .groups = 8},
    [PACKED_q6_k] = {{{0, 4, 64}, {128, 2, 32}, .zero = 32}, 208, 0, 16, {.low = {192, 8, 16}}},
    [PACKED_q8_k] = {.elements.low = {4, 8, 32}},
    [PACKED_iq4_nl] = {.elements = {{2, 4, 16}, .levels = nonlinear_levels}},
    [PACKED_iq4_xs] = {{{8, 4, 16}, .levels = nonlinear_levels}, 0, 0, 8, {{4, 4, 1}, {2, 2, 1}, .zero = 32}},
    [PACKED_tq1_0] = {.scale_at = 52},
    [PACKED_tq2_0] = {{{0, 2, 32}, .zero = 1}, .scale_at = 64},
    [PACKED_mxfp4] = {.elements = {{1, 4, 16}, .levels = doubled_float4}},
    [PACKED_nvfp4] = {{{4, 4, 8}, .levels = doubled_float4}, .groups = 4},
    [PACKED_q1_0] = {.elements = {{2, 1, 1}, .levels = signs}},
    [PACKED_q2_0] = {.elements = {{2, 2, 1}, .zero = 1}},
};

/* Half of an unsigned float8e4m3, whose NaN counts as 0. */
static float halved_float8(uint8_t code) {
    int exponent = code >> 3 & 15, mantissa = code & 7;
    return code == 0x7f ? 0 : ldexpf((float)(exponent ? 8 + mantissa : 2 * mantissa), exponent - 11);
}

/* Fills in the factors of a block, and returns the scale that they multiply. */
static float read_factors(enum packed_format format, const uint8_t *block, float *factors) {
    const struct layout *layout = &layouts[format];
    factors[0] = 1;
    factors[1] = -1; /* the offset of a block with one group is added */
    switch (format) {
    case PACKED_q8_k:
        return float_from_bits(read_number(block, 4));
    case PACKED_mxfp4:
        return ldexpf(1, block[0] - 128);
    case PACKED_nvfp4:
        for (int i = 0; i < layout->groups; i++)
            factors[i] = halved_float8(block[i]);
        return 1;
    case PACKED_q4_k:
    case PACKED_q5_k: /* sixteen factors of six bits, in twelve bytes */
        for (int i = 0; i < 8; i++) {
            int at = i + (i & 4);
            factors[at] = block[4 + i] & 63;
            factors[at + 4] = (float)((block[12 + (i & 3)] >> (i & 4) & 15) | block[4 + i] >> 6 << 4);
        }
        break;
    default:
        if (layout->groups)
            read_integers(factors, layout->groups * (layout->offset_at ? 2 : 1), block, &layout->factors);
    }
    return read_half(block + layout->scale_at);
}

static void decode_integers(const struct packed_parameters *p, float *y, const uint8_t *block) {
    const struct layout *layout = &layouts[p->format];
    int groups = layout->groups ? layout->groups : 1, size = p->elements / groups;
    float factors[2 * MOST_GROUPS] = {0}, block_scale = read_factors(p->format, block, factors);
    if (p->format == PACKED_tq1_0)
        read_ternary(y, block);
    else
        read_integers(y, p->elements, block, &layout->elements);
    for (int group = 0; group < groups; group++, y += size) {
        float scale = block_scale * factors[group];
        float offset = layout->offset_at ? read_half(block + layout->offset_at) * factors[groups + group] : 0;
        for (int i = 0; i < size; i++)
            y[i] = scale * y[i] - offset;
    }
}

/* Eight elements, each of which is (levels[digit] + shift) * (2 * step + 1) * unit, times the block's scale.
 */
struct run {
    uint32_t digits;
    unsigned step, negatives; /* the latter has a bit for each element */
    float shift;
};

/* Seven signs are stored, and the eighth makes the number of negatives even. */
static unsigned with_parity(uint32_t seven) {
    return (seven & 127) | (unsigned)__builtin_parity(seven & 127) << 7;
}

/* Four runs share a word: seven signs for each, and then their step. */
static struct run run_of_word(uint32_t digits, const uint8_t *from, int i) {
    uint32_t word = read_number(from, 4);
    return (struct run){digits, word >> 28, with_parity(word >> 7 * (i % 4)), 0};
}

static struct run read_run(enum packed_format format, const uint8_t *block, int i) {
    uint32_t word;
    switch (format) {
    case PACKED_iq2_xxs:
        return run_of_word(iq2_xxs_codebook[block[2 + i / 4 * 8 + i % 4]], block + 6 + i / 4 * 8, i);
    case PACKED_iq2_xs:
        word = read_number(block + 2 + 2 * i, 2);
        return (struct run){iq2_xs_codebook[word & 511], read_item(block + 66, i / 2, 4),
                            with_parity(word >> 9), 0};
    case PACKED_iq2_s:
        return (struct run){iq2_s_codebook[block[2 + i] | read_item(block + 66, i, 2) << 8],
                            read_item(block + 74, i / 2, 4), block[34 + i], 0};
    case PACKED_iq3_xxs:
        word = iq3_xxs_codebook[block[2 + 2 * i]] | (uint32_t)iq3_xxs_codebook[block[3 + 2 * i]] << 16;
        return run_of_word(word, block + 66 + i / 4 * 4, i);
    case PACKED_iq3_s:
        word = read_item(block + 66, i, 2);
        word = iq3_s_codebook[block[2 + 2 * i] | (word & 1) << 8] |
               (uint32_t)iq3_s_codebook[block[3 + 2 * i] | (word & 2) << 7] << 16;
        return (struct run){word, read_item(block + 106, i / 4, 4), block[74 + i], 0};
    case PACKED_iq1_s:
        word = read_number(block + 34 + i / 4 * 2, 2);
        return (struct run){iq1_codebook[block[2 + i] | (word >> 3 * (i % 4) & 7) << 8], word >> 12 & 7, 0,
                            word >> 15 ? -0.125F : 0.125F};
    default:
        word = read_item(block + 32, i, 4);
        return (struct run){iq1_codebook[block[i] | (word & 7) << 8],
                            read_number(block + 48 + i / 8 * 2, 2) >> 3 * (i / 2 % 4) & 7, 0,
                            word >> 3 ? -0.125F : 0.125F};
    }
}

/* That of iq1_m is spread over the top bits of its last four words. */
static float scale_of_runs(enum packed_format format, const uint8_t *block) {
    if (format != PACKED_iq1_m)
        return read_half(block);
    return read_half(
        (const uint8_t[]){block[49] >> 4 | (block[51] & 0xf0), block[53] >> 4 | (block[55] & 0xf0)});
}

static void decode_runs(enum packed_format format, float *y, const uint8_t *block) {
    static const struct alphabet {
        float unit;
        uint8_t bits; /* of a digit */
        int8_t levels[8];
    } alphabets[] = {
        {0.125F, 2, {8, 25, 43}},                    /* iq2 */
        {0.25F, 4, {4, 12, 20, 28, 36, 44, 52, 62}}, /* iq3_xxs */
        {1, 4, {1, 3, 5, 7, 9, 11, 13, 15}},         /* iq3_s */
        {1, 2, {0, 1, -1}},                          /* iq1 */
    };
    const struct alphabet *alphabet =
        &alphabets[(format >= PACKED_iq3_xxs) + (format >= PACKED_iq3_s) + (format >= PACKED_iq1_s)];
    float block_scale = scale_of_runs(format, block) * alphabet->unit;
    for (int i = 0; i < MOST_ELEMENTS / 8; i++) {
        struct run run = read_run(format, block, i);
        float scale = block_scale * (float)(2 * run.step + 1);
        for (int j = 0; j < 8; j++, run.digits >>= alphabet->bits) {
            float level = alphabet->levels[run.digits & ((1U << alphabet->bits) - 1)];
            *y++ = (run.negatives >> j & 1 ? -scale : scale) * (level + run.shift);
        }
    }
}

KERNEL(dequantize_packed) {
    const struct packed_parameters *p = task->parameters;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        float *y = (float *)task->buffers[0] + unit * p->elements;
        const uint8_t *block = (const uint8_t *)task->buffers[1] + unit * p->bytes;
        if (p->format < PACKED_iq2_xxs)
            decode_integers(p, y, block);
        else
            decode_runs(p->format, y, block);
    }
    return FAULT_NONE;
}
