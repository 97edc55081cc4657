/* The table of file formats. */
#include "formats.h"

#include <string.h>
#include <strings.h>

static const struct format formats[] = {
    {"npy", npy_read, npy_write}, {"pb", pb_read, pb_write}, {"json", json_read, json_write},
    {"csv", NULL, csv_write},     {"png", image_read, NULL}, {"jpg", image_read, NULL},
    {"jpeg", image_read, NULL},   {"bmp", image_read, NULL}, {"gif", image_read, NULL},
    {"pgm", image_read, NULL},    {"ppm", image_read, NULL}, {"pnm", image_read, NULL},
};

const struct format *find_format(const char *extension) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].write && strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

orun_status find_reader(struct task *task, const char *path, value_reader **reader) {
    const char *dot = strrchr(path, '.'), *known = "";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *reader = formats[i].read;
        if (*reader && dot && strcasecmp(dot + 1, formats[i].extension) == 0)
            return ORUN_OK;
        if (*reader)
            known = format(task, "%s .%s", known, formats[i].extension);
    }
    return FAIL(task, "the name of an input file must end in one of%s", known);
}
