/* Pictures: decoded and resized by stb, and laid out as the input's shape asks. */
#include "formats.h"
#include "value.h"

#include <limits.h>
#include <math.h>
#include <stb_image.h>

#if __has_include(<stb_image_resize2.h>)
#include <stb_image_resize2.h>
#define RESIZE stbir_resize_uint8_linear /* whose pixel layouts 1 to 4 have that many channels */
#else
#include <stb_image_resize.h>
#define RESIZE stbir_resize_uint8
#endif

enum { MAX_SIDE = 1 << 14, WHITE = 255 };

struct picture {
    int height, width, channels;
    unsigned char *pixels; /* rows of pixels of channels */
};

/* What an input asks for. A size is -1 where it takes any. */
struct layout {
    int rank;
    bool channels_last;
    int64_t height, width, channels;
};

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3 || size == 4;
}

static orun_status choose_layout(struct task *task, const orun_fact *fact, struct layout *layout) {
    int rank = orun_fact_rank(fact);
    int64_t last[3] = {-1, -1, -1}; /* the last three sizes */
    for (int i = 0; i < 3; i++)
        if (rank - 3 + i >= 0)
            last[i] = orun_fact_dim(fact, rank - 3 + i);
    if (rank == 2 || (rank == 3 && last[0] < 0 && !is_channel_count(last[2])))
        last[0] = 1; /* [H,W] and [N,H,W] are grey */
    bool channels_last = !is_channel_count(last[0]) && is_channel_count(last[2]);
    *layout = channels_last ? (struct layout){rank, true, last[0], last[1], last[2]}
                            : (struct layout){rank < 0 ? 4 : rank, false, last[1], last[2], last[0]};
    bool table = rank == 2 && (last[1] == 1 || (last[1] < 0 && last[2] >= 0)); /* rows of features */
    if (orun_fact_kind(fact) != ORUN_TENSOR || layout->rank < 2 || table || !layout->height ||
        !layout->width || layout->height > MAX_SIDE || layout->width > MAX_SIDE ||
        (layout->channels >= 0 && !is_channel_count(layout->channels)))
        return FAIL(task, "%s does not take an image, which needs a height, a width, and 1, 3 or 4 channels",
                    fact_text(task, fact));
    return ORUN_OK;
}

/* Under a transparent pixel the colour is arbitrary, and viewers show white. */
static void flatten_on_white(struct picture *picture) {
    int colours = --picture->channels;
    for (size_t i = 0; i < (size_t)picture->height * (size_t)picture->width; i++) {
        const unsigned char *from = picture->pixels + i * (colours + 1);
        int alpha = from[colours];
        for (int c = 0; c < colours; c++)
            picture->pixels[i * colours + c] =
                (from[c] * alpha + WHITE * (WHITE - alpha) + WHITE / 2) / WHITE;
    }
}

static orun_status decode(struct task *task, struct bytes file, const struct layout *layout,
                          struct picture *picture, const char **done) {
    static const char *const names[] = {"", "grey", "grey with alpha", "RGB", "RGBA"};
    const stbi_uc *bytes = (const stbi_uc *)file.data;
    int stored;
    if (file.size > INT_MAX ||
        !stbi_info_from_memory(bytes, (int)file.size, &picture->width, &picture->height, &stored))
        return FAIL(task, "not a PNG, JPEG, BMP, GIF or binary PNM image");
    int channels = layout->channels > 0 ? (int)layout->channels : stored < 3 ? 1 : 3;
    picture->channels = channels == 4 ? 4 : channels + 1;
    picture->pixels = stbi_load_from_memory(bytes, (int)file.size, &picture->width, &picture->height, &stored,
                                            picture->channels);
    if (!picture->pixels)
        return FAIL(task, "the image is damaged: %s", escape(task, stbi_failure_reason()));
    own(task, picture->pixels, stbi_image_free);
    if (picture->width < 1 || picture->height < 1)
        return FAIL(task, "the image is empty");
    *done = format(task, "%dx%d %s", picture->width, picture->height, names[stored]);
    if (channels != 4)
        flatten_on_white(picture);
    if (channels != stored)
        *done = format(task, "%s, made %s%s", *done, names[channels],
                       channels != 4 && stored % 2 == 0 ? " on white" : "");
    return ORUN_OK;
}

/* A side that the input leaves free keeps the picture's proportions. */
static int choose_side(int64_t wanted, int side, int64_t other_wanted, int other_side) {
    if (wanted > 0)
        return (int)wanted;
    return other_wanted > 0 ? (int)fmin(fmax(round((double)side * other_wanted / other_side), 1), MAX_SIDE)
                            : side;
}

static orun_status resize(struct task *task, const struct layout *layout, struct picture *picture,
                          const char **done) {
    int height = choose_side(layout->height, picture->height, layout->width, picture->width);
    int width = choose_side(layout->width, picture->width, layout->height, picture->height);
    if (height == picture->height && width == picture->width)
        return ORUN_OK;
    unsigned char *pixels = allocate(task, (size_t)height * (size_t)width, (size_t)picture->channels);
    if (!RESIZE(picture->pixels, picture->width, picture->height, 0, pixels, width, height, 0,
                picture->channels))
        return FAIL(task, "cannot resize the image to %dx%d", width, height);
    *picture = (struct picture){height, width, picture->channels, pixels};
    *done = format(task, "%s, resized to %dx%d", *done, width, height);
    return ORUN_OK;
}

/* Gives each channel its own number, and describes the step unless it changes nothing. */
static orun_status spread(struct task *task, const char *verb, double neutral, int channels,
                          struct channel_numbers *numbers, const char **done) {
    if (numbers->count > 1 && numbers->count != channels)
        return FAIL(task, "%d numbers were given for the %d channel%s of the image", numbers->count, channels,
                    channels == 1 ? "" : "s");
    if (numbers->count == 0)
        numbers->values[0] = neutral;
    for (int c = 0; c < numbers->count; c++)
        *done = format(task, "%s,%s%g", *done, c ? "" : verb, numbers->values[c]);
    for (int c = 1; numbers->count <= 1 && c < channels; c++)
        numbers->values[c] = numbers->values[0];
    return ORUN_OK;
}

static orun_shape layout_shape(const struct layout *layout, const struct picture *picture) {
    const int first[] = {picture->channels, picture->height, picture->width};
    const int last[] = {picture->height, picture->width, picture->channels};
    orun_shape shape = {.rank = layout->rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        int i = axis + 3 - shape.rank;
        shape.dims[axis] = i < 0 ? 1 : layout->channels_last ? last[i] : first[i];
    }
    return shape;
}

orun_status image_read(struct task *task, const struct source *source, orun_value *value) {
    struct layout layout;
    struct picture picture;
    const char *done;
    TRY(choose_layout(task, source->fact, &layout));
    TRY(decode(task, source->bytes, &layout, &picture, &done));
    TRY(resize(task, &layout, &picture, &done));

    struct image_options numbers = source->options->image;
    orun_type type = orun_fact_type(source->fact);
    if (!numbers.scale.count && (is_float(type) || type == ORUN_DYN_TYPE))
        numbers.scale = (struct channel_numbers){1, {1.0 / WHITE}};
    TRY(spread(task, " times ", 1, picture.channels, &numbers.scale, &done));
    TRY(spread(task, " minus ", 0, picture.channels, &numbers.mean, &done));
    TRY(spread(task, " divided by ", 1, picture.channels, &numbers.std, &done));

    float *data = new_tensor(task, ORUN_FLOAT32, layout_shape(&layout, &picture), value);
    size_t area = (size_t)picture.height * (size_t)picture.width, channels = (size_t)picture.channels;
    for (size_t i = 0; i < area; i++)
        for (size_t c = 0; c < channels; c++)
            data[layout.channels_last ? i * channels + c : c * area + i] =
                (float)((picture.pixels[i * channels + c] * numbers.scale.values[c] -
                         numbers.mean.values[c]) /
                        numbers.std.values[c]);
    note("%s: %s, laid out as %s", escape(task, source->path), done, layout.channels_last ? "NHWC" : "NCHW");
    return ORUN_OK;
}
