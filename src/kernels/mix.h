/* Makes a pixel from a list of others, each with a weight. The channels of a pixel are neighbours. */
#ifndef KERNELS_MIX_H
#define KERNELS_MIX_H

#include "kernels/isa.h"

struct share {
    const void *pixel;
    double weight;
};

/* `y` may be one of the pixels. */
typedef void mix_function(void *y, const struct share *shares, int64_t count, int64_t channels);

/* For float32. In the largest, NaN passes on. */
struct mix_functions {
    mix_function *sum, *largest;
};

/* Those, or if `wide` the same for float64. */
const struct mix_functions *mix_of(const struct isa *isa, bool wide);

enum { MOST_SHARES = 64 };

/* A pixel in the making. */
struct mixer {
    mix_function *mix;
    int64_t channels;
    struct share *shares; /* room for MOST_SHARES */
    void *y;
    int64_t count;
};

ALWAYS_INLINE void mixer_finish(struct mixer *mixer) {
    mixer->mix(mixer->y, mixer->shares, mixer->count, mixer->channels);
    mixer->count = 0;
}

ALWAYS_INLINE void mixer_add(struct mixer *mixer, const void *pixel, double weight) {
    if (mixer->count == MOST_SHARES) {
        mixer_finish(mixer);
        mixer->shares[mixer->count++] = (struct share){mixer->y, 1};
    }
    mixer->shares[mixer->count++] = (struct share){pixel, weight};
}

struct flat_image {
    const char *pixels;
    int64_t height, width, pixel_bytes;
    bool wide;
};

/* Makes a pixel from those of the four around a point that are in the image. The point is less than a pixel
 * outside. */
ALWAYS_INLINE void mix_bilinear(struct mixer mixer, struct flat_image image, double y, double x,
                                double weight) {
    enum { FEW_CHANNELS = 4 }; /* which are not worth a call */
    int64_t top = (int64_t)y - (y < 0), left = (int64_t)x - (x < 0);
    double down = y - (double)top, across = x - (double)left;
    double weights[] = {weight * (1 - down) * (1 - across), weight * (1 - down) * across,
                        weight * down * (1 - across), weight * down * across};
    if (mixer.channels <= FEW_CHANNELS && !image.wide && (uint64_t)top < (uint64_t)image.height - 1 &&
        (uint64_t)left < (uint64_t)image.width - 1) {
        const int64_t step = image.pixel_bytes / (int64_t)sizeof(float), line = image.width * step;
        const float *first = (const float *)image.pixels + top * line + left * step;
        for (int c = 0; c < FEW_CHANNELS && c < mixer.channels; c++)
            ((float *)mixer.y)[c] = (float)weights[0] * first[c] + (float)weights[1] * first[step + c] +
                                    (float)weights[2] * first[line + c] +
                                    (float)weights[3] * first[line + step + c];
        return;
    }
#pragma GCC unroll 4
    for (int corner = 0; corner < 4; corner++) {
        int64_t row = top + corner / 2, column = left + corner % 2;
        if ((corner / 2 ? row < image.height : row >= 0) && (corner % 2 ? column < image.width : column >= 0))
            mixer.shares[mixer.count++] = (struct share){
                image.pixels + (row * image.width + column) * image.pixel_bytes, weights[corner]};
    }
    mixer_finish(&mixer);
}

#endif
