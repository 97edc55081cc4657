/* JPEG, through libjpeg-turbo. */
#include "library.h"
#include "picture.h"

#ifdef ORUN_JPEG
#include <string.h>
#include <turbojpeg.h>

enum { MOST_SHRINKING = 8 };

static void release_decoder(void *decoder) {
    tjDestroy(decoder);
}

/* Adobe, whose files these are, stores each ink inverted. */
static void inks_to_rgb(struct picture *picture) {
    uint8_t *samples = picture->samples;
    for (size_t i = 0; i < (size_t)picture->height * (size_t)picture->width; i++) {
        unsigned key = samples[4 * i + 3];
        for (size_t c = 0; c < 3; c++)
            samples[3 * i + c] = (uint8_t)((samples[4 * i + c] * key + BYTE_WHITE / 2) / BYTE_WHITE);
    }
    picture->channels = 3;
}

/* After most warnings the decoder makes up what is missing. Cameras' padding between markers is harmless. */
static orun_status judge(struct task *task, tjhandle decoder, int result, struct picture *picture) {
    if (result == 0)
        return ORUN_OK;
    bool warning = tjGetErrorCode(decoder) == TJERR_WARNING;
    const char *message = escape(task, tjGetErrorStr2(decoder));
    if (!warning || !(strstr(message, "extraneous bytes") || strstr(message, "JFIF revision") ||
                      strstr(message, "SOS parameters")))
        return FAIL(task, "the image is damaged: %s", message);
    picture->warning = message;
    return ORUN_OK;
}

/* The decoder reports only its first warning, so a harmless one hides that the last scan has no end. */
static bool is_complete(struct bytes file) {
    size_t at = file.size;
    while (at >= 2 && memcmp(file.data + at - 2, "\xFF\xDA", 2) != 0)
        at--;
    return memmem(file.data + at, file.size - at, "\xFF\xD9", 2) != NULL;
}

orun_status decode_jpeg(struct task *task, struct bytes file, int enough, struct picture *picture) {
    tjhandle decoder = own(task, tjInitDecompress(), release_decoder);
    const unsigned char *bytes = (const unsigned char *)file.data;
    int sampling, space = TJCS_GRAY;
    TRY(judge(task, decoder,
              tjDecompressHeader3(decoder, bytes, file.size, &picture->full_width, &picture->full_height,
                                  &sampling, &space),
              picture));
    tjscalingfactor factor = {1, MOST_SHRINKING};
    while (factor.denom > 1 &&
           (picture->full_width / factor.denom < enough || picture->full_height / factor.denom < enough))
        factor.denom /= 2;
    picture->width = TJSCALED(picture->full_width, factor);
    picture->height = TJSCALED(picture->full_height, factor);
    int layout = space == TJCS_GRAY                         ? TJPF_GRAY
                 : space == TJCS_CMYK || space == TJCS_YCCK ? TJPF_CMYK
                                                            : TJPF_RGB;
    picture->channels = tjPixelSize[layout];
    TRY(allocate_samples(task, picture));
    TRY(judge(task, decoder,
              tjDecompress2(decoder, bytes, file.size, picture->samples, picture->width, 0, picture->height,
                            layout, TJFLAG_LIMITSCANS),
              picture));
    if (picture->warning && !is_complete(file))
        return FAIL(task, "the image is damaged: it is cut short");
    if (layout == TJPF_CMYK)
        inks_to_rgb(picture);
    const char *exif = memmem(file.data, file.size, "Exif\0", sizeof "Exif\0");
    if (!exif)
        return ORUN_OK;
    return read_orientation(task, (struct bytes){(char *)exif, file.size - (size_t)(exif - file.data)},
                            &picture->orientation);
}

#else

orun_status decode_jpeg(struct task *task, struct bytes file, int enough, struct picture *picture) {
    (void)file, (void)enough, (void)picture;
    return FAIL_WITHOUT(task, "JPEG", "libturbojpeg", ORUN_JPEG);
}

#endif
