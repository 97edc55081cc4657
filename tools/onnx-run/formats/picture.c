/* What the picture formats share: the choice of a decoder, EXIF through libexif, and resizing. */
#include "picture.h"

#include "library.h"
#include "runner.h"
#include "value.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PIXELS = 1 << 28 };

static orun_status check_size(struct task *task, const struct picture *picture) {
    if (picture->height < 1 || picture->width < 1 || picture->height > MOST_PIXELS / picture->width)
        return FAIL(task, "an image must have from 1 to %d pixels, not %dx%d", MOST_PIXELS, picture->width,
                    picture->height);
    return ORUN_OK;
}

orun_status allocate_samples(struct task *task, struct picture *picture) {
    TRY(check_size(task, picture));
    picture->samples = allocate(task, (size_t)picture->height * (size_t)picture->width, pixel_bytes(picture));
    return ORUN_OK;
}

#ifdef ORUN_EXIF
#include <libexif/exif-data.h>

#define FUNCTIONS(EACH)          \
    EACH(exif_data_unref)        \
    EACH(exif_data_new)          \
    EACH(exif_data_unset_option) \
    EACH(exif_data_load_data)    \
    EACH(exif_content_get_entry) \
    EACH(exif_get_short)         \
    EACH(exif_data_get_byte_order)

LOADED_LIBRARY(exif, ORUN_EXIF, FUNCTIONS)

static void release_exif(void *data) {
    exif.exif_data_unref(data);
}

orun_status read_orientation(struct task *task, struct bytes bytes, int *orientation) {
    TRY(within(task, "its EXIF data may turn it", load_exif(task)));
    ExifData *data = own(task, exif.exif_data_new(), release_exif);
    exif.exif_data_unset_option(data,
                                EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* which would make up missing tags */
    exif.exif_data_load_data(data, (const unsigned char *)bytes.data, (unsigned)bytes.size);
    const ExifEntry *entry = exif.exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int stated = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                     ? exif.exif_get_short(entry->data, exif.exif_data_get_byte_order(data))
                     : 0;
    *orientation = stated >= 1 && stated <= 8 ? stated : 1;
    return ORUN_OK;
}
#else
orun_status read_orientation(struct task *task, struct bytes bytes, int *orientation) {
    (void)bytes, (void)orientation;
    return FAIL_WITHOUT(task, "an image with EXIF data, which may turn it,", "libexif", ORUN_EXIF);
}
#endif

#ifdef ORUN_STB
#include <stb_image.h>

struct stb_input {
    FILE *file;
    bool starved; /* stb takes zeros for bytes that are missing */
};

static int read_for_stb(void *context, char *data, int size) {
    struct stb_input *input = context;
    size_t got = fread(data, 1, (size_t)size, input->file);
    input->starved |= size && !got;
    return (int)got;
}

static void skip_for_stb(void *context, int size) {
    fseek(((struct stb_input *)context)->file, size, SEEK_CUR);
}

static int ended_for_stb(void *context) {
    return feof(((struct stb_input *)context)->file);
}

static orun_status decode_bmp_or_gif(struct task *task, struct bytes file, struct picture *picture) {
    static const stbi_io_callbacks callbacks = {read_for_stb, skip_for_stb, ended_for_stb};
    if (stbi_info_from_memory((const stbi_uc *)file.data, (int)file.size, &picture->width, &picture->height,
                              NULL)) {
        picture->height = picture->height == INT_MIN
                              ? 0
                              : abs(picture->height); /* negative in a BMP that starts at the top */
        TRY(check_size(task, picture));
    }
    struct stb_input input = {open_bytes(task, file), false};
    void *samples = stbi_load_from_callbacks(&callbacks, &input, &picture->width, &picture->height,
                                             &picture->channels, 0);
    if (!samples)
        return FAIL(task, "the image is damaged: %s", escape(task, stbi_failure_reason()));
    picture->samples = own(task, samples, stbi_image_free);
    if (input.starved || picture->width < 1 || picture->height < 1)
        return FAIL(task, "the image is damaged: it is cut short");
    return ORUN_OK;
}
#else
static orun_status decode_bmp_or_gif(struct task *task, struct bytes file, struct picture *picture) {
    (void)file, (void)picture;
    return FAIL_WITHOUT(task, "BMP or GIF", "stb", ORUN_STB);
}
#endif

static bool starts_with(struct bytes file, const char *signature) {
    return strncmp(file.data, signature, strlen(signature)) == 0;
}

orun_status decode_picture(struct task *task, struct bytes file, int enough, struct picture *picture) {
    *picture = (struct picture){.white = BYTE_WHITE, .orientation = 1};
    if (file.size > INT_MAX)
        return FAIL(task, "an image file must be under 2 GiB");
    if (starts_with(file, "\xFF\xD8"))
        return decode_jpeg(task, file, enough, picture);
    if (starts_with(file, "\x89PNG"))
        TRY(decode_png(task, file, picture));
    else if (starts_with(file, "BM") || starts_with(file, "GIF8"))
        TRY(decode_bmp_or_gif(task, file, picture));
    else if (starts_with(file, "P") && file.data[1] >= '1' && file.data[1] <= '7')
        TRY(decode_pnm(task, file, picture));
    else
        return FAIL(task, "not a PNG, JPEG, PNM, BMP or GIF image");
    picture->full_height = picture->height;
    picture->full_width = picture->width;
    return ORUN_OK;
}

void crop_picture(struct picture *picture, int height, int width) {
    size_t pixel = pixel_bytes(picture), stride = (size_t)picture->width * pixel, row = (size_t)width * pixel;
    char *samples = picture->samples;
    const char *centre = samples + (size_t)(picture->height - height) / 2 * stride +
                         (size_t)(picture->width - width) / 2 * pixel;
    for (size_t y = 0; y < (size_t)height; y++)
        memmove(samples + y * row, centre + y * stride, row);
    picture->height = height;
    picture->width = width;
}

/* These attributes make Resize what Pillow and torchvision call bilinear, with which most models were
 * trained. */
static orun_status open_resizer(struct task *task, const orun_value *from, const struct picture *to,
                                orun_session **session) {
    orun_builder *b = orun_builder_create(NULL);
    orun_term x = orun_build_input(b, "x", value_text(task, from));
    x = ORUN_NODE(b, "Cast", x, orun_named("to", orun_int(ORUN_FLOAT32)));
    x = ORUN_NODE(b, "Resize", x, orun_none(), orun_none(), ORUN_INTS(1, to->height, to->width, to->channels),
                  orun_named("mode", orun_text("linear")), orun_named("antialias", orun_int(1)),
                  orun_named("exclude_outside", orun_int(1)));
    orun_build_output(b, "y",
                      ORUN_NODE(b, "Cast", ORUN_NODE(b, "Round", x), orun_named("to", orun_int(from->type))));
    orun_graph *graph;
    orun_model *model;
    TRY(orun_builder_finish(b, &graph, &task->error));
    TRY(orun_model_from_graph(own_graph(task, graph), NULL, &model, &task->error));
    return open_session(task, own_model(task, model), &(orun_session_options){.threads = 1}, session);
}

orun_status resize_picture(struct task *task, struct picture *picture, int height, int width) {
    orun_value from = {picture->white > BYTE_WHITE ? ORUN_UINT16 : ORUN_UINT8,
                       {4, {1, picture->height, picture->width, picture->channels}},
                       .data = picture->samples};
    picture->height = height;
    picture->width = width;
    TRY(check_size(task, picture));
    orun_session *session;
    TRY(within(task, "resizing", open_resizer(task, &from, picture, &session)));
    TRY(orun_set_input(session, "x", &from, &task->error));
    TRY(orun_run(session, &task->error));
    picture->samples = (void *)orun_output(session, 0)->data;
    return ORUN_OK;
}

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3 || size == 4;
}

bool find_picture_layout(const orun_shape *shape, struct picture_layout *layout) {
    int rank = shape->rank;
    int64_t last[3]; /* the last three sizes */
    for (int i = 0; i < 3; i++)
        last[i] = rank - 3 + i >= 0 ? shape->dims[rank - 3 + i] : -1;
    if (rank == 2 || (rank == 3 && last[0] < 0 && !is_channel_count(last[2])))
        last[0] = 1; /* [H,W] and [N,H,W] are grey */
    bool channels_last = !is_channel_count(last[0]) && is_channel_count(last[2]);
    *layout = channels_last ? (struct picture_layout){rank, true, last[0], last[1], last[2]}
                            : (struct picture_layout){rank < 0 ? 4 : rank, false, last[1], last[2], last[0]};
    bool table = rank == 2 && (last[1] == 1 || (last[1] < 0 && last[2] >= 0)); /* rows of features */
    return layout->rank >= 2 && !table && layout->height && layout->width && layout->height <= MAX_SIDE &&
           layout->width <= MAX_SIDE && (layout->channels < 0 || is_channel_count(layout->channels));
}
