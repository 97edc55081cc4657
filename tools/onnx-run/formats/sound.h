/* A recording, read as the tensors that an input asks for: one, or a frame at a time. */
#ifndef FORMATS_SOUND_H
#define FORMATS_SOUND_H

#include "formats.h"

struct recording {
    struct framing framing;
    size_t frame_count;
    struct sound_stream *stream;
};

/* `rate` is the one to convert to, or 0 to keep the file's. */
orun_status open_recording(struct task *task, const struct source *source, int rate,
                           struct recording *recording);

/* Past its end, a recording is silent. The frame lasts until the next call, or as long as the task. */
orun_status next_frame(struct task *task, struct recording *recording, orun_value *frame);

/* The samples of a file at some rate and with some number of channels, interleaved, from -1 to 1. */
struct samples {
    int rate, channels;
    int64_t length;
    struct sample_reader *reader;
};

orun_status open_samples(struct task *task, FILE *file, struct samples *samples);

/* Call it once, before reading. Any channels become one by their mean, and one becomes many by copies. */
orun_status convert_samples(struct task *task, struct samples *samples, int rate, int channels);

/* Zeros follow the last. */
orun_status read_samples(struct task *task, struct samples *samples, float *to, size_t count);

/* Writes 16-bit samples, of which `about` has the rate, channels and length. */
orun_status write_samples(struct task *task, FILE *stream, bool flac, struct samples about,
                          const int16_t *samples);

#endif
