/* Turns a picture into the tensor that an input asks for, and an output back into a picture. */
#include "formats.h"
#include "picture.h"
#include "value.h"

#include <limits.h>
#include <math.h>

/* Shrinking by this much hides that a JPEG was decoded at a part of its size. */
enum { LEAST_SHRINKING = 3 };

static const char *const kinds[] = {"", "grey", "grey with alpha", "RGB", "RGBA"};

/* Under a transparent pixel the colour is arbitrary, and viewers show white. */
static void flatten_on_white(struct picture *picture) {
    size_t colours = (size_t)--picture->channels;
    unsigned white = picture->white;
    for (size_t i = 0; i < (size_t)picture->height * (size_t)picture->width; i++) {
        unsigned alpha = sample_at(picture, i * (colours + 1) + colours);
        for (size_t c = 0; c < colours; c++) {
            unsigned colour = sample_at(picture, i * (colours + 1) + c);
            set_sample(picture, i * colours + c,
                       alpha == white ? colour
                                      : (colour * alpha + white * (white - alpha) + white / 2) / white);
        }
    }
}

/* Shows a picture as EXIF says to: mirrored across or down, and from 5 on with rows for columns. */
static orun_status turn_upright(struct task *task, struct picture *picture) {
    const struct picture stored = *picture;
    int turn = picture->orientation;
    bool across = turn == 2 || turn == 3 || turn == 7 || turn == 8,
         down = turn == 3 || turn == 4 || turn == 6 || turn == 7;
    if (turn >= 5)
        picture->height = stored.width, picture->width = stored.height;
    TRY(allocate_samples(task, picture));
    size_t next = 0, channels = (size_t)stored.channels;
    for (int y = 0; y < picture->height; y++)
        for (int x = 0; x < picture->width; x++) {
            int row = turn >= 5 ? x : y, column = turn >= 5 ? y : x;
            size_t from = (size_t)(down ? stored.height - 1 - row : row) * (size_t)stored.width +
                          (size_t)(across ? stored.width - 1 - column : column);
            for (size_t c = 0; c < channels; c++)
                set_sample(picture, next++, sample_at(&stored, from * channels + c));
        }
    return ORUN_OK;
}

static int round_side(double side, int most) {
    return (int)fmin(fmax(round(side), 1), most);
}

/* A side that the input leaves free keeps the picture's proportions. */
static int choose_side(int64_t wanted, int side, int64_t other_wanted, int other_side) {
    if (wanted > 0)
        return (int)wanted;
    return other_wanted > 0 ? round_side((double)side * (double)other_wanted / other_side, MAX_SIDE) : side;
}

static orun_status fit(struct task *task, const struct picture_layout *layout,
                       const struct image_options *options, struct picture *picture, const char **done) {
    int height = choose_side(layout->height, picture->height, layout->width, picture->width);
    int width = choose_side(layout->width, picture->width, layout->height, picture->height);
    bool fits = height == picture->height && width == picture->width;
    double crop = options->crop ? options->crop : options->imagenet && !fits ? IMAGENET_CROP : 0;
    if (fits && (!crop || crop == 1))
        return ORUN_OK;
    if (crop) {
        double ratio = crop * fmin((double)picture->height / height, (double)picture->width / width);
        int crop_height = round_side(ratio * height, picture->height);
        int crop_width = round_side(ratio * width, picture->width);
        *done = format(task, "%s, cropped to the middle %.3g%% by %.3g%%", *done,
                       100.0 * crop_width / picture->width, 100.0 * crop_height / picture->height);
        crop_picture(picture, crop_height, crop_width);
    }
    if ((layout->height < 0 && layout->width < 0) || (height == picture->height && width == picture->width))
        return ORUN_OK;
    *done = format(task, "%s, resized to %dx%d", *done, width, height);
    return resize_picture(task, picture, height, width);
}

/* Gives each channel its own number, and describes the step if it was asked for. */
static orun_status spread(struct task *task, const char *verb, double neutral, int channels,
                          struct channel_numbers *numbers, const char **done) {
    if (numbers->count > 1 && numbers->count != channels)
        return FAIL(task, "%d numbers were given for the %d channel%s of the image", numbers->count, channels,
                    plural((size_t)channels));
    if (numbers->count == 0)
        numbers->values[0] = neutral;
    for (int c = 0; c < numbers->count; c++)
        *done = format(task, "%s,%s%g", *done, c ? "" : verb, numbers->values[c]);
    for (int c = 1; numbers->count <= 1 && c < channels; c++)
        numbers->values[c] = numbers->values[0];
    return ORUN_OK;
}

/* An element is pixel * gain + offset, for each colour in the picture's order. */
struct channel {
    double gain, offset;
    size_t start, stride; /* in the tensor */
};

static orun_status plan_channels(struct task *task, struct image_options numbers, bool floats,
                                 const struct picture_layout *layout, struct channel channels[],
                                 const char **done) {
    int count = (int)layout->channels;
    if (!numbers.scale.count && floats)
        numbers.scale = (struct channel_numbers){1, {1.0 / BYTE_WHITE}};
    TRY(spread(task, " times ", 1, count, &numbers.scale, done));
    TRY(spread(task, " minus ", 0, count, &numbers.mean, done));
    TRY(spread(task, " divided by ", 1, count, &numbers.std, done));
    bool reversed = numbers.bgr && count >= 3;
    size_t area = (size_t)(layout->height * layout->width);
    for (int c = 0; c < count; c++) {
        size_t place = (size_t)(reversed && c < 3 ? 2 - c : c);
        channels[c] = (struct channel){
            numbers.scale.values[c] / numbers.std.values[c], -numbers.mean.values[c] / numbers.std.values[c],
            layout->channels_last ? place : place * area, layout->channels_last ? (size_t)count : 1};
    }
    *done = format(task, "%s, laid out as %s%s", *done, layout->channels_last ? "NHWC" : "NCHW",
                   reversed ? " in BGR order" : "");
    return ORUN_OK;
}

/* One channel of a pixel, out of `wanted`. Grey is the luma of ITU-R BT.601, in 16-bit fixed point. */
static unsigned colour_at(const struct picture *picture, size_t pixel, int channel, int wanted) {
    size_t at = pixel * (size_t)picture->channels;
    if (channel == 3)
        return picture->channels % 2 ? picture->white
                                     : sample_at(picture, at + (size_t)picture->channels - 1);
    if (picture->channels < 3)
        return sample_at(picture, at);
    if (wanted > 1)
        return sample_at(picture, at + (size_t)channel);
    return (19595 * sample_at(picture, at) + 38470 * sample_at(picture, at + 1) +
            7471 * sample_at(picture, at + 2) + (1 << 15)) >>
           16;
}

static orun_shape layout_shape(const struct picture_layout *layout) {
    const int64_t first[] = {layout->channels, layout->height, layout->width};
    const int64_t last[] = {layout->height, layout->width, layout->channels};
    orun_shape shape = {.rank = layout->rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        int i = axis + 3 - shape.rank;
        shape.dims[axis] = i < 0 ? 1 : layout->channels_last ? last[i] : first[i];
    }
    return shape;
}

static orun_status lay_out(struct task *task, const struct source *source,
                           const struct picture_layout *layout, const struct picture picture,
                           orun_value *value, const char **done) {
    orun_type type = orun_fact_type(source->fact);
    bool floats = is_float(type) || type == ORUN_DYN_TYPE;
    double unit = !floats && orun_type_size(type) > 1 ? 1 : (double)BYTE_WHITE / picture.white;
    if (unit != 1)
        *done = format(task, "%s, brought to 0-255", *done);
    struct channel channels[MAX_CHANNELS] = {0};
    TRY(plan_channels(task, source->options->image, floats, layout, channels, done));
    float *data = new_tensor(task, ORUN_FLOAT32, layout_shape(layout), value);
    bool rounded = !floats && unit != 1;
    float *elements = allocate(task, picture.white + 1, sizeof *elements); /* for each value of a sample */
    for (int c = 0, count = (int)layout->channels; c < count; c++) {
        const struct channel channel = channels[c];
        for (unsigned sample = 0; sample <= picture.white; sample++)
            elements[sample] =
                (float)((rounded ? round(sample * unit) : sample * unit) * channel.gain + channel.offset);
        for (size_t i = 0; i < (size_t)picture.height * (size_t)picture.width; i++)
            data[channel.start + i * channel.stride] =
                elements[count == picture.channels ? sample_at(&picture, i * (size_t)count + (size_t)c)
                                                   : colour_at(&picture, i, c, count)];
    }
    return ORUN_OK;
}

orun_status image_read(struct task *task, const struct source *source, orun_value *value) {
    const struct image_options *options = &source->options->image;
    orun_shape wanted = fact_shape(source->fact);
    struct picture_layout layout;
    if (orun_fact_kind(source->fact) != ORUN_TENSOR || !find_picture_layout(&wanted, &layout))
        return FAIL(task,
                    "%s does not take an image, which needs a height, a width, and 1, 3 or 4 channels; "
                    "--input-format raw gives it the file's bytes",
                    fact_text(task, source->fact));
    double side = (double)(layout.height > layout.width ? layout.height : layout.width);
    struct picture picture;
    TRY(decode_picture(task, source->bytes,
                       layout.height > 0 && layout.width > 0
                           ? round_side(LEAST_SHRINKING * side / (options->crop ? options->crop : 1), INT_MAX)
                           : INT_MAX,
                       &picture));
    if (picture.warning)
        note("%s: warning: %s", file_text(task, source->path), picture.warning);
    const char *done = format(task, "%dx%d %s%s", picture.full_width, picture.full_height,
                              picture.white > BYTE_WHITE ? "16-bit " : "", kinds[picture.channels]);
    if (layout.channels < 0)
        layout.channels = picture.channels < 3 ? 1 : 3;
    bool flattened = layout.channels != 4 && picture.channels % 2 == 0;
    if (layout.channels != picture.channels)
        done = format(task, "%s, made %s%s", done, kinds[layout.channels], flattened ? " on white" : "");
    if (flattened)
        flatten_on_white(&picture);
    if (picture.orientation != 1) {
        TRY(turn_upright(task, &picture));
        done = format(task, "%s, turned upright as EXIF says", done);
    }
    TRY(fit(task, &layout, options, &picture, &done));
    layout.height = picture.height;
    layout.width = picture.width;
    TRY(lay_out(task, source, &layout, picture, value, &done));
    tell(task, source, done);
    return ORUN_OK;
}

static bool find_output_layout(const struct result *result, struct picture_layout *layout) {
    const orun_value *value = &result->whole;
    return value->kind == ORUN_TENSOR && is_real(value->type) && !result->spool &&
           find_picture_layout(&value->shape, layout) && layout->height > 1 && layout->width > 1 &&
           orun_shape_count(&value->shape) == layout->channels * layout->height * layout->width;
}

bool looks_like_picture(const struct result *result) {
    return find_output_layout(result, &(struct picture_layout){0});
}

/* Floats are taken to be scaled as the input's pixels were, and integers to be pixels. */
orun_status png_write(struct task *task, FILE *stream, struct result *result) {
    const orun_value *tensor = &result->whole;
    struct picture_layout layout = {0};
    find_output_layout(result, &layout);
    struct picture picture = {.height = (int)layout.height,
                              .width = (int)layout.width,
                              .channels = (int)layout.channels,
                              .white = tensor->type == ORUN_UINT16 ? UINT16_MAX : BYTE_WHITE};
    TRY(allocate_samples(task, &picture));
    struct image_options numbers = result->options->image;
    bool per_colour = numbers.scale.count > 1 || numbers.mean.count > 1 || numbers.std.count > 1;
    if (!is_float(tensor->type) || (per_colour && picture.channels == 1)) /* such as a mask */
        numbers = (struct image_options){.bgr = numbers.bgr};
    struct channel channels[MAX_CHANNELS] = {0};
    const char *done = "";
    TRY(plan_channels(task, numbers, is_float(tensor->type) || tensor->type == ORUN_BOOL, &layout, channels,
                      &done));
    size_t clipped = 0, count = element_count(tensor);
    for (size_t i = 0; i < count; i++) {
        const struct channel *channel = &channels[i % (size_t)picture.channels];
        double element = number_at(tensor, channel->start + i / (size_t)picture.channels * channel->stride);
        double pixel = round((element - channel->offset) / channel->gain);
        clipped += !(pixel >= 0 && pixel <= picture.white);
        set_sample(&picture, i, (unsigned)fmin(fmax(pixel, 0), picture.white));
    }
    if (clipped)
        note("%zu of the %zu values of %s lie beyond black or white, and were clipped", clipped, count,
             quote(task, result->port.name));
    return encode_png(task, &picture, stream);
}
