/* Cuts a recording into the tensors that an input asks for, and joins an output back into one. */
#include "sound.h"

#include "buffer.h"
#include "value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_CHANNELS = 8 }; /* a longer axis is time */

/* How a shape holds sound. An axis is -1 where there is none. */
struct sound_layout {
    orun_shape shape;
    int time_axis, channel_axis;
};

struct sound_stream {
    struct samples samples;
    struct sound_layout layout;
    orun_type type;
    float *interleaved, *planar;
};

static bool is_channel_count(int64_t size) {
    return size >= 1 && size <= MOST_CHANNELS;
}

/* Time and channels are the last two axes, in either order. The other of two free axes is a batch. */
static bool find_layout(const orun_fact *fact, int channels, struct sound_layout *layout) {
    orun_shape shape = orun_fact_rank(fact) < 0 ? (orun_shape){2, {-1, -1}} : fact_shape(fact);
    int rank = shape.rank;
    if (orun_fact_kind(fact) != ORUN_TENSOR || rank < 1 || rank > 3)
        return false;
    bool time_first =
        rank > 1 && is_channel_count(shape.dims[rank - 1]) && !is_channel_count(shape.dims[rank - 2]);
    int time = rank - 1 - time_first, other = rank - 2 + time_first;
    *layout = (struct sound_layout){shape, time, other};
    if (rank == 3)
        layout->shape.dims[0] = 1;
    if (rank == 1)
        return shape.dims[0] && channels <= 1;
    if (shape.dims[other] < 0) /* [N,?,80] is more likely a spectrogram than channels of 80 samples */
        layout->shape.dims[other] = channels ? channels : rank == 2 ? 1 : shape.dims[time] < 0 ? -1 : 0;
    int64_t size = layout->shape.dims[other];
    return shape.dims[time] && (size < 0 || (channels ? size == channels : is_channel_count(size)));
}

static orun_status choose_frames(struct task *task, const struct sound_options *options,
                                 struct recording *recording) {
    struct sound_stream *stream = recording->stream;
    int64_t *size = &stream->layout.shape.dims[stream->layout.time_axis], length = stream->samples.length;
    if (length == 0)
        return FAIL(task, "the recording is empty");
    if (*size > 0 && options->frame && options->frame != *size)
        return FAIL(task, "the input takes frames of %" PRId64 " samples, not %d", *size, options->frame);
    if (*size < 0 && !options->frame && options->overlap)
        return FAIL(task, "--overlap needs --frame");
    if (*size < 0)
        *size = options->frame ? options->frame : length;
    if (options->overlap >= *size)
        return FAIL(task, "the overlap must be less than a frame, which is %" PRId64 " samples", *size);
    if (*size > (int64_t)(SIZE_MAX / 2 / sizeof(float)) / stream->samples.channels)
        return FAIL(task, "a frame of %" PRId64 " samples is too large", *size);
    recording->framing = (struct framing){stream->samples.rate, *size, options->overlap, length};
    recording->frame_count = (size_t)((length - 1) / (*size - options->overlap) + 1);
    return ORUN_OK;
}

static const char *describe(struct task *task, struct samples stored, bool asked,
                            const struct recording *recording) {
    const struct samples *made = &recording->stream->samples;
    const struct framing *framing = &recording->framing;
    const char *done = format(task, "%.3f s of %d channel%s at %d Hz", (double)stored.length / stored.rate,
                              stored.channels, plural((size_t)stored.channels), stored.rate);
    if (!asked)
        done = format(task, "%s (--rate converts, if the model needs another)", done);
    if (made->channels != stored.channels)
        done = format(task, made->channels == 1 ? "%s, mixed to %d channel" : "%s, copied to %d channels",
                      done, made->channels);
    if (made->rate != stored.rate)
        done = format(task, "%s, converted to %d Hz", done, made->rate);
    if (recording->frame_count > 1)
        done = format(task, "%s, cut into %zu frames of %" PRId64 " samples", done, recording->frame_count,
                      framing->frame);
    int64_t padding = (int64_t)recording->frame_count * (framing->frame - framing->overlap) - framing->length;
    return padding ? format(task, "%s, with %" PRId64 " samples of silence added", done, padding) : done;
}

orun_status open_recording(struct task *task, const struct source *source, int rate,
                           struct recording *recording) {
    const struct sound_options *options = &source->options->sound;
    struct sound_stream *stream = recording->stream = allocate(task, 1, sizeof *stream);
    struct sound_layout *layout = &stream->layout;
    stream->type = orun_fact_type(source->fact) ? orun_fact_type(source->fact) : ORUN_FLOAT32;
    if (!(is_float(stream->type) || stream->type == ORUN_INT16) ||
        !find_layout(source->fact, options->channels, layout))
        return FAIL(task,
                    "%s does not take sound%s, which is floats or int16 as [T], [N,T], [N,C,T] or [N,T,C]; "
                    "--channels sets a free C",
                    fact_text(task, source->fact), options->channels ? " with those --channels" : "");
    TRY(open_samples(task, source->file, &stream->samples));
    const struct samples stored = stream->samples;
    int64_t mono = 1,
            *channels = layout->channel_axis < 0 ? &mono : &layout->shape.dims[layout->channel_axis];
    *channels = *channels < 0 ? stored.channels : *channels;
    TRY(convert_samples(task, &stream->samples, rate ? rate : stored.rate, (int)*channels));
    TRY(choose_frames(task, options, recording));
    size_t count = (size_t)orun_shape_count(&layout->shape);
    stream->interleaved = allocate(task, count, sizeof(float));
    if (*channels > 1 && layout->channel_axis < layout->time_axis)
        stream->planar = allocate(task, count, sizeof(float));
    tell(task, source, describe(task, stored, rate != 0, recording));
    return ORUN_OK;
}

/* Full scale is 32768, as it is in reading. */
static int16_t to_int16(double sample) {
    return isnan(sample) ? 0 : (int16_t)fmin(fmax(rint(sample * 32768), INT16_MIN), INT16_MAX);
}

orun_status next_frame(struct task *task, struct recording *recording, orun_value *frame) {
    struct sound_stream *stream = recording->stream;
    size_t channels = (size_t)stream->samples.channels, size = (size_t)recording->framing.frame;
    size_t overlap = (size_t)recording->framing.overlap;
    float *samples = stream->interleaved;
    memmove(samples, samples + (size - overlap) * channels, overlap * channels * sizeof *samples);
    TRY(read_samples(task, &stream->samples, samples + overlap * channels, size - overlap));
    for (size_t c = 0; stream->planar && c < channels; c++)
        for (size_t i = 0; i < size; i++)
            stream->planar[c * size + i] = samples[i * channels + c];
    samples = stream->planar ? stream->planar : samples;
    *frame = (orun_value){.type = ORUN_FLOAT32, .shape = stream->layout.shape, .data = samples};
    if (stream->type != ORUN_INT16)
        return convert_tensor(task, frame, stream->type);
    int16_t *integers = new_tensor(task, ORUN_INT16, frame->shape, frame);
    for (size_t i = 0; i < size * channels; i++)
        integers[i] = to_int16(samples[i]);
    return ORUN_OK;
}

/* What an output holds, or each row of one that is joined from frames. */
struct clip {
    size_t length, channels;
    bool planar;
};

static bool find_clip(const struct result *result, struct clip *clip) {
    const orun_value *value = &result->whole;
    if (value->kind != ORUN_TENSOR || !(is_float(value->type) || value->type == ORUN_INT16))
        return false;
    size_t sizes[2] = {1, 1}, count = 0;
    for (int axis = result->spool != NULL; axis < value->shape.rank; axis++) {
        if (value->shape.dims[axis] != 1 && count == 2)
            return false;
        if (value->shape.dims[axis] != 1)
            sizes[count++] = (size_t)value->shape.dims[axis];
    }
    bool planar = sizes[0] < sizes[1];
    *clip = (struct clip){sizes[planar], sizes[!planar], planar};
    return is_channel_count((int64_t)clip->channels) && clip->length > MOST_CHANNELS;
}

bool looks_like_sound(const struct result *result) {
    return find_clip(result, &(struct clip){0});
}

/* Frames that are as long as the input's lose their overlap, and the last its padding. */
static orun_status write_sound(struct task *task, FILE *stream, struct result *result, bool flac) {
    const struct sound_options *options = &result->options->sound;
    int rate = options->output_rate   ? options->output_rate
               : result->framing.rate ? result->framing.rate
                                      : options->rate;
    if (!rate)
        return FAIL(task, "its sample rate is not known; give --output-rate");
    struct clip clip = {1, 1, false};
    find_clip(result, &clip);
    bool framed = (int64_t)clip.length == result->framing.frame;
    struct buffer *all = new_buffer(task);
    size_t clipped = 0;
    FOR_EACH_PIECE (piece, result)
        for (size_t i = framed ? (size_t)result->framing.overlap : 0; i < clip.length; i++)
            for (size_t c = 0; c < clip.channels; c++) {
                double sample = number_at(piece, clip.planar ? c * clip.length + i : i * clip.channels + c);
                sample /= piece->type == ORUN_INT16 ? 32768 : 1;
                clipped += !(fabs(sample) <= 1);
                *(int16_t *)buffer_extend(all, sizeof(int16_t)) = to_int16(sample);
            }
    if (clipped)
        note("%zu samples of %s lie beyond -1 or 1, and were clipped", clipped,
             quote(task, result->port.name));
    int64_t length = (int64_t)(all->size / sizeof(int16_t) / clip.channels);
    if (framed && result->framing.length < length)
        length = result->framing.length;
    return write_samples(task, stream, flac, (struct samples){rate, (int)clip.channels, length, NULL},
                         (const int16_t *)all->data);
}

orun_status wav_write(struct task *task, FILE *stream, struct result *result) {
    return write_sound(task, stream, result, false);
}

orun_status flac_write(struct task *task, FILE *stream, struct result *result) {
    return write_sound(task, stream, result, true);
}
