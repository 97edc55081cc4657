/* Decoded pictures, and how a tensor holds one. */
#ifndef FORMATS_PICTURE_H
#define FORMATS_PICTURE_H

#include "files.h"

enum { BYTE_WHITE = 255, MAX_SIDE = 1 << 14 };

struct picture {
    int height, width, channels; /* grey, grey with alpha, RGB or RGBA */
    unsigned white;              /* the largest sample; above BYTE_WHITE, samples are uint16_t */
    void *samples;               /* rows of pixels of channels */
    int orientation;             /* EXIF's, from 1 to 8 */
    int full_height, full_width; /* in the file */
    const char *warning;         /* or NULL */
};

static inline unsigned sample_at(const struct picture *picture, size_t index) {
    return picture->white > BYTE_WHITE ? ((const uint16_t *)picture->samples)[index]
                                       : ((const uint8_t *)picture->samples)[index];
}

static inline void set_sample(const struct picture *picture, size_t index, unsigned sample) {
    if (picture->white > BYTE_WHITE)
        ((uint16_t *)picture->samples)[index] = (uint16_t)sample;
    else
        ((uint8_t *)picture->samples)[index] = (uint8_t)sample;
}

static inline size_t pixel_bytes(const struct picture *picture) {
    return (size_t)picture->channels * (picture->white > BYTE_WHITE ? 2 : 1);
}

/* Gives a picture samples to suit its other fields. */
orun_status allocate_samples(struct task *task, struct picture *picture);

/* By the file's content. A decoder that can may shrink it, as long as each side keeps `enough` pixels. */
orun_status decode_picture(struct task *task, struct bytes file, int enough, struct picture *picture);

orun_status decode_png(struct task *task, struct bytes file, struct picture *picture);
orun_status decode_jpeg(struct task *task, struct bytes file, int enough, struct picture *picture);
orun_status decode_pnm(struct task *task, struct bytes file, struct picture *picture);
orun_status encode_png(struct task *task, const struct picture *picture, FILE *stream);

/* From a JPEG file, or from a block that starts with "Exif". */
orun_status read_orientation(struct task *task, struct bytes bytes, int *orientation);

/* Keeps its centre. */
void crop_picture(struct picture *picture, int height, int width);

/* The new samples must not be written to. */
orun_status resize_picture(struct task *task, struct picture *picture, int height, int width);

/* How a shape holds a picture. A size is -1 where it is free. */
struct picture_layout {
    int rank;
    bool channels_last;
    int64_t height, width, channels;
};

/* Whether it can. A rank of -1 is unknown. */
bool find_picture_layout(const orun_shape *shape, struct picture_layout *layout);

#endif
