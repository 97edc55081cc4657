/* Finds the input of a band, or copies it between its padding. */
#include "kernels/band.h"

#include "kernels/copy.h"
#include "kernels/gemm.h"

#include <string.h>

struct reader {
    const struct isa *isa;
    const struct bands *bands;
    int64_t size, row_bytes;
    int padding;
    plane_interleaver *interleave;
};

static void copy_pixels(const struct reader *reader, uint8_t *to, const uint8_t *from, int64_t count) {
    const struct bands *b = reader->bands;
    if (b->x_channel == 1 && b->x_pixel == b->channels)
        memcpy(to, from, (size_t)(count * b->channels * reader->size));
    else if (b->x_channel > 1 && reader->interleave)
        reader->interleave(to, from, b->x_channel, count);
    else if (count)
        copy_plane(reader->isa, to, from,
                   &(struct plane){count, b->channels, b->channels, 1, b->x_pixel, b->x_channel},
                   reader->size);
}

/* Copies the rows of a band from row `first` of a slice, and returns the end of the copy. Rows outside the
 * slice are padding, as all are if it is NULL. */
static uint8_t *copy_padded_rows(const struct reader *reader, uint8_t *to, const uint8_t *slice,
                                 int64_t first) {
    const struct bands *b = reader->bands;
    const struct window_axis *height = &b->axes[HEIGHT], *width = &b->axes[WIDTH];
    int64_t before = min_i64(width->before, b->padded_width);
    int64_t kept = min_i64(width->input, b->padded_width - before), pixel = b->channels * reader->size;
    int64_t end = first + b->padded_rows, top = max_i64(first, 0), bottom = min_i64(end, height->input);
    int64_t together = kept == b->padded_width && kept == width->input ? bottom - top : 1;
    uint8_t *gap = to; /* the padding after one row and before the next is one stretch */
    for (int64_t row = top; slice && row < bottom; row += together) {
        uint8_t *start = to + ((row - first) * b->padded_width + before) * pixel;
        if (start > gap)
            memset(gap, reader->padding, (size_t)(start - gap));
        copy_pixels(reader, start, slice + row * reader->row_bytes, kept * together);
        gap = start + kept * together * pixel;
    }
    to += b->padded_rows * b->padded_width * pixel;
    memset(gap, reader->padding, (size_t)(to - gap));
    return to;
}

struct band read_band(const struct task *task, const struct bands *bands, int64_t index, const void *x,
                      int64_t size, int padding, plane_interleaver *interleave) {
    const struct window_axis *depth = &bands->axes[DEPTH], *height = &bands->axes[HEIGHT],
                             *width = &bands->axes[WIDTH];
    const struct reader reader = {task->isa, bands,     size, width->input * bands->x_pixel * size,
                                  padding,   interleave};
    int64_t in_slice = divide_up(height->output, bands->rows), slice = index / in_slice;
    int64_t y = index % in_slice * bands->rows, front = window_start(depth, slice % depth->output);
    int64_t slice_bytes = height->input * reader.row_bytes,
            planes = bands->x_channel > 1 ? bands->channels : 1;
    const uint8_t *image = (const uint8_t *)x + slice / depth->output * planes * depth->input * slice_bytes;
    struct range pixels = {(slice * height->output + y) * width->output,
                           (slice * height->output + min_i64(y + bands->rows, height->output)) *
                               width->output};
    if (!bands->padded_width)
        return (struct band){image + front * slice_bytes + window_start(height, y) * reader.row_bytes,
                             pixels};
    uint8_t *to = task->scratch;
    for (int64_t k = 0, z = front; k < depth->kernel; k++, z += depth->dilation)
        to = copy_padded_rows(&reader, to, z >= 0 && z < depth->input ? image + z * slice_bytes : NULL,
                              window_start(height, y));
    return (struct band){task->scratch, pixels};
}
