/* Packs narrow weights into strips, and drives their product over columns, rows and chunks of the depth. */
#include "kernels/narrow.h"

#include "kernels/integer.h"

#include <string.h>

static uint32_t source_code(const struct strip_parameters *p, const void *source, int64_t index) {
    if (p->source_bits <= 8)
        return (narrow_code(source, index, p->source_bits) ^ p->flip) & ((1U << p->bits) - 1);
    return p->source_bits == 16 ? ((const uint16_t *)source)[index] : ((const uint32_t *)source)[index];
}

static void pack_line(const struct strip_parameters *p, void *line, const void *source, int64_t start,
                      int64_t columns, int64_t count) {
    for (int64_t column = 0; column < columns; column++, start += p->column_stride) {
        uint32_t word = 0;
        for (int64_t k = 0; k < count; k++)
            word |= source_code(p, source, start + k * p->depth_stride) << k * p->bits;
        if (p->group * p->bits == 16)
            ((uint16_t *)line)[column] = (uint16_t)word;
        else
            ((uint32_t *)line)[column] = word;
    }
}

/* For elements that the source already holds as they are. */
ALWAYS_INLINE void copy_line(uint8_t *line, const uint8_t *source, int64_t stride, int64_t columns,
                             int64_t bytes) {
    for (int64_t column = 0; column < columns; column++)
        memcpy(line + column * bytes, source + column * stride, (size_t)bytes);
}

KERNEL(pack_strips) {
    const struct strip_parameters *p = task->parameters;
    const uint8_t *source = task->buffers[1];
    int64_t bytes = p->group * p->bits / 8, stride = p->column_stride * p->bits / 8;
    bool verbatim = p->source_bits == p->bits && !p->flip && (p->group == 1 || p->depth_stride == 1) &&
                    p->column_stride * p->bits % 8 == 0;
    uint8_t *line = (uint8_t *)task->buffers[0] + task->begin * p->lines * p->width * bytes;
    memset(line, 0, (size_t)((task->end - task->begin) * p->lines * p->width * bytes));
    for (int64_t column = task->begin * p->width; column < task->end * p->width; column += p->width) {
        int64_t columns = min_i64(p->width, p->columns - column);
        for (int64_t k = 0; k < p->lines * p->group; k += p->group, line += p->width * bytes) {
            int64_t start = column * p->column_stride + k * p->depth_stride;
            if (!verbatim || k + p->group > p->depth)
                pack_line(p, line, source, start, columns, min_i64(p->group, p->depth - k));
            else if (bytes == 2)
                copy_line(line, source + start * 2, stride, columns, 2);
            else
                copy_line(line, source + start * p->bits / 8, stride, columns, 4);
        }
    }
    return FAULT_NONE;
}

enum { C, A, CODES, SCALES, ZEROS, BIAS, RESIDUAL };

static struct narrow_weights weights_of(const struct task *task) {
    const struct narrow_parameters *p = task->parameters;
    const uint8_t *codes = task->buffers[CODES], *scales = task->buffers[SCALES],
                  *zeros = task->buffers[ZEROS];
    return (struct narrow_weights){&p->format, codes, scales ? scales : codes, zeros ? zeros : codes};
}

/* A part of C with its bias and residual, cut off at the edges. */
static struct product part_of(const struct task *task, int64_t row, int64_t rows, int64_t column,
                              int64_t columns) {
    const struct narrow_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    int64_t width = p->format.columns;
    struct product part =
        gemm_plain(buffers[C] + row * width + column, width, NULL, p->format.depth, NULL,
                   min_i64(rows, p->rows - row), min_i64(columns, width - column), p->format.depth);
    part.bias = buffers[BIAS] ? buffers[BIAS] + column : NULL;
    part.residual = buffers[RESIDUAL] ? buffers[RESIDUAL] + row * width + column : NULL;
    part.residual_stride = width;
    return part;
}

KERNEL(matmul_narrow_rows) {
    const struct narrow_parameters *p = task->parameters;
    const struct narrow_weights weights = weights_of(task);
    const float *a = task->buffers[A];
    float *staged = task->scratch;
    int64_t stride = staged_floats(&p->format);
    for (int64_t row = 0; row < p->rows && !task->resumed; row++)
        task->isa->narrow->stage(&p->format, staged + row * stride, a + row * p->format.depth);
    for (int64_t column = task->begin * NARROW_UNIT; column < task->end * NARROW_UNIT;
         column += NARROW_UNIT) {
        for (int64_t row = 0; row < p->rows; row += NARROW_FEW_ROWS) {
            struct product part = part_of(task, row, NARROW_FEW_ROWS, column, NARROW_UNIT);
            part.a = staged + row * stride;
            part.a_stride = stride;
            task->isa->narrow->multiply(&part, &weights, column);
            activate_any_rows(task->isa, p->activation, part.c, part.rows, part.columns, part.c_stride);
        }
    }
    return FAULT_NONE;
}

/* Has a part take the chunk of the depth from `first`, and add it to what the chunks before it gave. */
static void take_chunk(struct product *part, const struct task *task, int64_t row, int64_t first) {
    const struct narrow_parameters *p = task->parameters;
    part->a = (const float *)task->buffers[A] + row * p->format.depth + first;
    part->run = min_i64(p->chunk, p->format.depth - first);
    if (first) {
        part->bias = NULL;
        part->residual = part->c;
    }
}

static void multiply_panel(const struct task *task, int64_t row, int64_t column) {
    const struct narrow_parameters *p = task->parameters;
    const struct narrow_weights weights = weights_of(task);
    int64_t width = task->isa->gemm->panel, strips = (column + width) / STRIP_VECTORS / task->isa->lanes;
    uintptr_t next_panel = (uintptr_t)weights.codes + (uintptr_t)(strips * p->format.code_bytes);
    struct product head =
        part_of(task, row, min_i64(task->isa->narrow->head_rows, p->block_rows), column, width);
    struct product rest = part_of(task, row + head.rows, p->block_rows - head.rows, column, width);
    rest.b = task->scratch;
    rest.narrow_bits = narrow_bits(p->format.coding);
    for (int64_t first = 0; first < p->format.depth; first += p->chunk) {
        take_chunk(&head, task, row, first);
        task->isa->narrow->widen(task->scratch, &head, &weights, column, first);
        if (!rest.rows)
            continue;
        take_chunk(&rest, task, row + head.rows, first);
        rest.narrow_ahead = next_panel + (uintptr_t)(first * width * rest.narrow_bits / 8);
        if (first + rest.run == p->format.depth)
            rest.activation = p->activation;
        gemm_panels(task->isa, &rest, 0, 1);
    }
    activate_any_rows(task->isa, p->activation, head.c, head.rows, head.columns, head.c_stride);
}

KERNEL(matmul_narrow_panels) {
    const struct narrow_parameters *p = task->parameters;
    int64_t across = divide_up(p->format.columns, NARROW_UNIT);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t column = unit % across * NARROW_UNIT, end = min_i64(column + NARROW_UNIT, p->format.columns);
        for (; column < end; column += task->isa->gemm->panel)
            multiply_panel(task, unit / across * p->block_rows, column);
    }
    return FAULT_NONE;
}

bool narrow_has_bfloat16(const struct isa *isa) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx512bf16"))
        return false;
#endif
    return isa->pairs->multiply_pairs != NULL;
}

const struct narrow_dots_functions *narrow_dots(const struct isa *isa) {
    if (isa_dots(isa) == isa->dots)
        return NULL;
#ifdef HAVE_AVX_VNNI
    extern const struct narrow_dots_functions narrow_dots_avx2_vnni;
    if (isa->lanes < MAX_LANES)
        return &narrow_dots_avx2_vnni;
#endif
#ifdef __x86_64__
    extern const struct narrow_dots_functions narrow_dots_avx512_vnni;
    return &narrow_dots_avx512_vnni;
#elif defined HAVE_NEON_DOTS
    extern const struct narrow_dots_functions narrow_dots_neon_dots;
    return &narrow_dots_neon_dots;
#else
    return NULL;
#endif
}

KERNEL(round_rows_to_bytes) {
    const struct narrow_format *format = task->parameters;
    for (int64_t row = task->begin; row < task->end; row++)
        narrow_dots(task->isa)->round_to_bytes(format,
                                               (float *)task->buffers[0] + row * rounded_floats(format),
                                               (const float *)task->buffers[1] + row * format->depth);
    return FAULT_NONE;
}

static enum fault multiply_rounded(const struct task *task) {
    const struct narrow_parameters *p = task->parameters;
    const struct narrow_weights weights = weights_of(task);
    int64_t across = divide_up(p->format.columns, NARROW_UNIT);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t row = unit / across * p->block_rows, column = unit % across * NARROW_UNIT;
        struct product part = part_of(task, row, p->block_rows, column, NARROW_UNIT);
        if (p->format.coding == NARROW_BFLOAT16) {
            const uint16_t *a = (const uint16_t *)task->buffers[A] + row * part.a_stride;
            task->isa->pairs->multiply_pairs(&part, a, &weights, column);
        } else {
            part.a_stride = rounded_floats(&p->format);
            part.a = (const float *)task->buffers[A] + row * part.a_stride;
            narrow_dots(task->isa)->multiply_bytes(&part, &weights, column);
        }
        activate_any_rows(task->isa, p->activation, part.c, part.rows, part.columns, part.c_stride);
    }
    return FAULT_NONE;
}

KERNEL(matmul_bfloat16) {
    return multiply_rounded(task);
}

KERNEL(matmul_narrow_bytes) {
    return multiply_rounded(task);
}
