/* WAV and FLAC through libsndfile, and changes of rate through libsoxr. */
#include "library.h"
#include "sound.h"

#ifdef ORUN_SNDFILE
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4096 };

#define FUNCTIONS(EACH)   \
    EACH(sf_open_fd)      \
    EACH(sf_open_virtual) \
    EACH(sf_close) EACH(sf_readf_float) EACH(sf_writef_short) EACH(sf_error) EACH(sf_strerror)

LOADED_LIBRARY(sndfile, ORUN_SNDFILE, FUNCTIONS)

struct sample_reader {
    SNDFILE *file;
    size_t stored_channels, channels;
    float *stored, *mixed; /* a block of each */
    struct soxr *resampler;
};

static void release_sound(void *file) {
    sndfile.sf_close(file);
}

static orun_status open_from_start(struct task *task, FILE *file, SF_INFO *info, SNDFILE **sound) {
    *info = (SF_INFO){0};
    lseek(fileno(file), 0, SEEK_SET);
    *sound = sndfile.sf_open_fd(dup(fileno(file)), SFM_READ, info, SF_TRUE);
    if (!*sound)
        return FAIL(task, "not a WAV or FLAC file: %s", sndfile.sf_strerror(NULL));
    own(task, *sound, release_sound);
    return ORUN_OK;
}

/* libsndfile makes do with what there is. A program that writes to a pipe states 2 GiB or more. */
static bool is_cut_wav(FILE *file) {
    struct {
        char tag[4];
        uint32_t size;
    } head;
    return pread(fileno(file), &head, sizeof head, 0) == sizeof head && memcmp(head.tag, "RIFF", 4) == 0 &&
           head.size < 0x7FFF0000 && head.size > file_size(file);
}

/* A first pass finds the true length, which a header may not know, and any damage. */
orun_status open_samples(struct task *task, FILE *file, struct samples *samples) {
    TRY(load_sndfile(task));
    SF_INFO info;
    struct sample_reader *reader = allocate(task, 1, sizeof *reader);
    TRY(open_from_start(task, file, &info, &reader->file));
    reader->stored_channels = (size_t)info.channels;
    reader->stored = allocate(task, BLOCK, reader->stored_channels * sizeof(float));
    *samples = (struct samples){info.samplerate, info.channels, 0, reader};
    for (sf_count_t got = 1; got > 0; samples->length += got) {
        got = sndfile.sf_readf_float(reader->file, reader->stored, BLOCK);
        if (sndfile.sf_error(reader->file))
            return FAIL(task, "the recording is damaged: %s", sndfile.sf_strerror(reader->file));
    }
    if (is_cut_wav(file) || (samples->length < info.frames && info.frames != SF_COUNT_MAX))
        return FAIL(task, "the recording is cut short, after %.3f s",
                    (double)samples->length / info.samplerate);
    release_early(task, reader->file);
    return open_from_start(task, file, &info, &reader->file);
}

/* Reads up to `count` samples of each channel, and gives them with the wanted number of channels. */
static size_t read_block(void *context, const void **block, size_t count) {
    struct sample_reader *reader = context;
    size_t got = (size_t)sndfile.sf_readf_float(reader->file, reader->stored,
                                                count < BLOCK ? (sf_count_t)count : BLOCK);
    *block = reader->channels == reader->stored_channels ? reader->stored : reader->mixed;
    for (size_t i = 0; *block == reader->mixed && i < got; i++) {
        float sum = 0;
        for (size_t c = 0; c < reader->stored_channels; c++)
            sum += reader->stored[i * reader->stored_channels + c];
        for (size_t c = 0; c < reader->channels; c++)
            reader->mixed[i * reader->channels + c] = sum / (float)reader->stored_channels;
    }
    return got;
}

#ifdef ORUN_SOXR
#include <soxr.h>

#define RESAMPLING(EACH) EACH(soxr_create) EACH(soxr_set_input_fn) EACH(soxr_output) EACH(soxr_delete)

LOADED_LIBRARY(soxr, ORUN_SOXR, RESAMPLING)

static void release_resampler(void *resampler) {
    soxr.soxr_delete(resampler);
}

static orun_status start_resampling(struct task *task, struct sample_reader *reader, int from, int to) {
    TRY(load_soxr(task));
    soxr_error_t error;
    reader->resampler = soxr.soxr_create(from, to, (unsigned)reader->channels, &error, NULL, NULL, NULL);
    if (!reader->resampler)
        return FAIL(task, "cannot convert %d Hz to %d Hz: %s", from, to, error);
    own(task, reader->resampler, release_resampler);
    soxr.soxr_set_input_fn(reader->resampler, read_block, reader, BLOCK);
    return ORUN_OK;
}

static size_t resample(struct sample_reader *reader, float *to, size_t count) {
    return soxr.soxr_output(reader->resampler, to, count);
}
#else
static orun_status start_resampling(struct task *task, struct sample_reader *reader, int from, int to) {
    (void)reader;
    return FAIL_WITHOUT(task, format(task, "converting %d Hz to %d Hz", from, to), "libsoxr", ORUN_SOXR);
}

static size_t resample(struct sample_reader *reader, float *to, size_t count) {
    (void)reader, (void)to, (void)count;
    return 0;
}
#endif

orun_status convert_samples(struct task *task, struct samples *samples, int rate, int channels) {
    struct sample_reader *reader = samples->reader;
    if (channels != samples->channels && channels != 1 && samples->channels != 1)
        return FAIL(task, "its %d channels cannot be made %d", samples->channels, channels);
    reader->channels = (size_t)channels;
    reader->mixed = allocate(task, BLOCK, reader->channels * sizeof(float));
    if (rate != samples->rate)
        TRY(start_resampling(task, reader, samples->rate, rate));
    *samples =
        (struct samples){rate, channels, llround((double)samples->length * rate / samples->rate), reader};
    return ORUN_OK;
}

orun_status read_samples(struct task *task, struct samples *samples, float *to, size_t count) {
    struct sample_reader *reader = samples->reader;
    for (size_t got = 1; count && got; count -= got, to += got * reader->channels) {
        const void *block = NULL;
        got = reader->resampler ? resample(reader, to, count) : read_block(reader, &block, count);
        if (block)
            memcpy(to, block, got * reader->channels * sizeof *to);
    }
    memset(to, 0, count * reader->channels * sizeof *to);
    return sndfile.sf_error(reader->file) ? FAIL(task, "%s", sndfile.sf_strerror(reader->file)) : ORUN_OK;
}

/* The library writes through our stream, as it would not report a full disk while it closes a file. */
static sf_count_t length_of(void *stream) {
    fflush(stream);
    return file_size(stream);
}

static sf_count_t place_in(void *stream) {
    return ftello(stream);
}

static sf_count_t seek_in(sf_count_t offset, int from, void *stream) {
    return fseeko(stream, offset, from) == 0 ? ftello(stream) : -1;
}

static sf_count_t write_to(const void *bytes, sf_count_t size, void *stream) {
    return (sf_count_t)fwrite(bytes, 1, (size_t)size, stream);
}

orun_status write_samples(struct task *task, FILE *stream, bool flac, struct samples about,
                          const int16_t *samples) {
    TRY(load_sndfile(task));
    SF_VIRTUAL_IO io = {length_of, seek_in, NULL, write_to, place_in};
    SF_INFO info = {.samplerate = about.rate,
                    .channels = about.channels,
                    .format = (flac ? SF_FORMAT_FLAC : SF_FORMAT_WAV) | SF_FORMAT_PCM_16};
    SNDFILE *file = sndfile.sf_open_virtual(&io, SFM_WRITE, &info, stream);
    bool written = file && sndfile.sf_writef_short(file, samples, about.length) == about.length;
    orun_status status = written ? ORUN_OK : FAIL(task, "cannot write it: %s", sndfile.sf_strerror(file));
    if (file)
        sndfile.sf_close(file);
    return status;
}

#else

static orun_status fail_without(struct task *task) {
    return FAIL_WITHOUT(task, "sound", "libsndfile", ORUN_SNDFILE);
}

orun_status open_samples(struct task *task, FILE *file, struct samples *samples) {
    (void)file, (void)samples;
    return fail_without(task);
}

orun_status convert_samples(struct task *task, struct samples *samples, int rate, int channels) {
    (void)samples, (void)rate, (void)channels;
    return fail_without(task);
}

orun_status read_samples(struct task *task, struct samples *samples, float *to, size_t count) {
    (void)samples, (void)to, (void)count;
    return fail_without(task);
}

orun_status write_samples(struct task *task, FILE *stream, bool flac, struct samples about,
                          const int16_t *samples) {
    (void)stream, (void)flac, (void)about, (void)samples;
    return fail_without(task);
}

#endif
