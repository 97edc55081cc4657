/* Decodes text with iconv. */
#include "text.h"

#include "buffer.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

enum { BLOCK = 1 << 14 };

struct decoder {
    FILE *file;
    const char *encoding;
    iconv_t converter;
    bool begun;
    size_t waiting; /* bytes at the start of `raw` */
    char raw[BLOCK], text[BLOCK + 1];
};

static void release_converter(void *converter) {
    iconv_close(converter);
}

orun_status open_decoder(struct task *task, FILE *file, const char *encoding, struct decoder **decoder) {
    encoding = encoding ? encoding : "UTF-8";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL(task, "unknown encoding %s; `iconv --list` has the names", quote(task, encoding));
    *decoder = allocate(task, 1, sizeof **decoder);
    (*decoder)->file = file;
    (*decoder)->encoding = encoding;
    (*decoder)->converter = own(task, converter, release_converter);
    rewind(file);
    return ORUN_OK;
}

static orun_status decode_some(struct task *task, struct decoder *decoder, struct bytes *block, bool *ended) {
    static const char mark[] = "\xEF\xBB\xBF";
    decoder->waiting += fread(decoder->raw + decoder->waiting, 1, BLOCK - decoder->waiting, decoder->file);
    if (ferror(decoder->file))
        return FAIL(task, "cannot read it: %s", strerror(errno));
    char *from = decoder->raw, *to = decoder->text;
    iconv(decoder->converter, &from, &decoder->waiting, &to, &(size_t){BLOCK});
    *ended = from == decoder->raw;
    if (*ended && decoder->waiting)
        return FAIL(task,
                    "the byte 0x%02X is not valid in %s; save the file as UTF-8, or name its encoding, as in "
                    "--encoding windows-1252 or --encoding utf-16",
                    (unsigned char)*from, escape(task, decoder->encoding));
    if (*ended) /* windows-1255 and 1258 hold a letter back, in case an accent follows */
        iconv(decoder->converter, NULL, NULL, &to, &(size_t){BLOCK});
    memmove(decoder->raw, from, decoder->waiting);
    *to = 0;
    size_t skipped = !decoder->begun && strncmp(decoder->text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    decoder->begun = true;
    *block = (struct bytes){decoder->text + skipped, (size_t)(to - decoder->text) - skipped};
    return ORUN_OK;
}

/* A mark of byte order or a shift of state makes no text, and is not the end. */
orun_status decode_block(struct task *task, struct decoder *decoder, struct bytes *block) {
    bool ended;
    do
        TRY(decode_some(task, decoder, block, &ended));
    while (!block->size && !ended);
    return ORUN_OK;
}

orun_status read_text(struct task *task, FILE *file, const char *encoding, struct bytes *text) {
    struct decoder *decoder;
    TRY(open_decoder(task, file, encoding, &decoder));
    struct buffer *all = new_buffer(task);
    for (struct bytes block = {.size = 1}; block.size;) {
        if (decode_block(task, decoder, &block) != ORUN_OK) {
            size_t line = 1;
            for (size_t i = 0; i < all->size; i++)
                line += all->data[i] == '\n';
            return FAIL(task, "line %zu: %s", line, task->error.message);
        }
        memcpy(buffer_extend(all, block.size), block.data, block.size);
    }
    *(char *)buffer_extend(all, 1) = 0;
    *text = (struct bytes){all->data, all->size - 1};
    return ORUN_OK;
}
