/* PNG, through libpng. */
#include "library.h"
#include "picture.h"

#ifdef ORUN_PNG
#include <png.h>
#include <string.h>

static void on_error(png_structp png, png_const_charp message) {
    struct task *task = png_get_error_ptr(png);
    set_message(task, "%s", escape(task, message));
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static png_bytepp list_rows(struct task *task, const struct picture *picture) {
    png_bytepp rows = allocate(task, (size_t)picture->height, sizeof *rows);
    for (size_t y = 0; y < (size_t)picture->height; y++)
        rows[y] = (png_bytep)picture->samples + y * (size_t)picture->width * pixel_bytes(picture);
    return rows;
}

static orun_status read_png(struct task *task, png_structp png, png_infop info, struct picture *picture) {
    if (setjmp(png_jmpbuf(png)))
        return FAIL(task, "the image is damaged: %s", task->error.message);
    png_read_info(png, info);
    png_set_expand(png); /* palettes, transparent colours and samples of under 8 bits */
    png_set_swap(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    picture->height = (int)png_get_image_height(png, info);
    picture->width = (int)png_get_image_width(png, info);
    picture->channels = png_get_channels(png, info);
    picture->white = (1U << png_get_bit_depth(png, info)) - 1;
    TRY(allocate_samples(task, picture));
    png_read_image(png, list_rows(task, picture));
    png_read_end(png, info);

    static const char mark[] = "Exif\0";
    png_uint_32 size;
    png_bytep exif;
    if (!png_get_eXIf_1(png, info, &size, &exif))
        return ORUN_OK;
    struct bytes block = {allocate(task, sizeof mark + size, 1), sizeof mark + size};
    memcpy(mempcpy(block.data, mark, sizeof mark), exif, size);
    return read_orientation(task, block, &picture->orientation);
}

orun_status decode_png(struct task *task, struct bytes file, struct picture *picture) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, task, on_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        out_of_memory();
    png_init_io(png, open_bytes(task, file));
    orun_status status = read_png(task, png, info, picture);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static orun_status write_png(struct task *task, png_structp png, png_infop info,
                             const struct picture *picture) {
    static const int kinds[] = {0, PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    if (setjmp(png_jmpbuf(png)))
        return ORUN_ERROR_FILE;
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height,
                 picture->white > BYTE_WHITE ? 16 : 8, kinds[picture->channels], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_rows(png, info, list_rows(task, picture));
    png_write_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, NULL);
    return ORUN_OK;
}

orun_status encode_png(struct task *task, const struct picture *picture, FILE *stream) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, task, on_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        out_of_memory();
    png_init_io(png, stream);
    orun_status status = write_png(task, png, info, picture);
    png_destroy_write_struct(&png, &info);
    return status;
}

#else

orun_status decode_png(struct task *task, struct bytes file, struct picture *picture) {
    (void)file, (void)picture;
    return FAIL_WITHOUT(task, "PNG", "libpng", ORUN_PNG);
}

orun_status encode_png(struct task *task, const struct picture *picture, FILE *stream) {
    (void)picture, (void)stream;
    return FAIL_WITHOUT(task, "PNG", "libpng", ORUN_PNG);
}

#endif
