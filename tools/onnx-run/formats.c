/* The table of file formats, and how a file's format is known. */
#include "formats.h"

#include "text.h"

#include <string.h>
#include <strings.h>

static const struct format formats[] = {
    {"npy", TENSOR_BYTES, .read = npy_read, .write = npy_write},
    {"npz", TENSOR_BYTES, .read = npy_read, .unpack = npz_unpack},
    {"pb", TENSOR_BYTES, .read = pb_read, .write = pb_write},
    {"json", TENSOR_TEXT, .read = json_read, .write = json_write, .unpack = json_unpack_members},
    {"raw bin", OTHER_BYTES, .read = raw_read, .write = raw_write},
    {"png jpg jpeg bmp gif pbm pgm ppm pnm pam", OTHER_BYTES, .read = image_read, .write = png_write,
     .suits = looks_like_picture},
    {"csv tsv txt", TABLE, .write = table_write},
    {"wav", SOUND, .write = wav_write, .suits = looks_like_sound},
    {"flac", SOUND, .write = flac_write, .suits = looks_like_sound},
};

const struct format *find_format(const char *extension) {
    for (const struct format *each = formats; each < formats + COUNT_OF(formats); each++)
        for (const char *name = each->extensions; *name; name += strspn(name, " ")) {
            size_t length = strcspn(name, " ");
            if (strncasecmp(extension, name, length) == 0 && !extension[length])
                return each;
            name += length;
        }
    return NULL;
}

const struct format *format_of_path(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? find_format(dot + 1) : NULL;
}

static const struct format *format_of_content(FILE *file) {
    static const struct {
        const char *start, *extension;
    } signatures[] = {{"\x93NUMPY", "npy"}, {"PK\3\4", "npz"}, {"\x89PNG", "png"}, {"\xFF\xD8\xFF", "jpg"},
                      {"GIF8", "gif"},      {"RIFF", "wav"},   {"fLaC", "flac"}};
    char head[64] = "";
    head[fread(head, 1, sizeof head - 1, file)] = 0;
    rewind(file);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (strncmp(head, signatures[i].start, strlen(signatures[i].start)) == 0)
            return find_format(signatures[i].extension);
    if (head[0] == 'P' && head[1] >= '1' && head[1] <= '7' && head[2] && strchr(" \r\n", head[2]))
        return find_format("pnm");
    char first = head[strspn(head, "\xEF\xBB\xBF \t\r\n")];
    return first == '[' || first == '{' ? find_format("json") : NULL;
}

/* By --input-format, else by the extension, else by the first bytes. */
static orun_status choose_format(struct task *task, const struct source *source,
                                 const struct format **chosen) {
    *chosen = format_of_path(source->path);
    if (source->options->input_format && (!*chosen || (*chosen)->content >= OTHER_BYTES))
        *chosen = find_format(source->options->input_format);
    if (!*chosen)
        *chosen = format_of_content(source->file);
    if (!*chosen && !strchr(basename(source->path), '.')) /* such as a pipe; a table has no signature */
        *chosen = find_format("csv");
    if (*chosen)
        return ORUN_OK;
    const char *known = "";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        known = format(task, "%s %s", known, formats[i].extensions);
    return FAIL(task, "its format is none of%s; if it is, say which with --input-format", known);
}

orun_status open_source(struct task *task, struct source *source, const struct format **chosen) {
    TRY(open_file(task, source->path, &source->file));
    TRY(choose_format(task, source, chosen));
    if ((*chosen)->content == TENSOR_TEXT)
        return read_text(task, source->file, source->options->encoding, &source->bytes);
    return (*chosen)->read ? read_stream(task, source->file, source->path, &source->bytes) : ORUN_OK;
}

void tell(struct task *task, const struct source *source, const char *done) {
    if (!source->quiet)
        note("%s: %s", file_text(task, source->path), done);
}
