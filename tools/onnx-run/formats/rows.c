/* Splits text into rows and cells with libcsv, which is fed a line at a time. */
#include "rows.h"

#include "library.h"

#ifdef ORUN_CSV
#include "buffer.h"
#include "text.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum { OPTIONS = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL };

struct row_reader {
    struct csv_parser parser;
    struct decoder *decoder;
    struct bytes rest;           /* of the decoder's block */
    struct buffer *text, *cells; /* a cell has its size alone until the row is complete */
    size_t number;
    int last_end; /* the character that ended the row before */
    bool complete;
};

static void on_cell(void *text, size_t size, void *context) {
    struct row_reader *reader = context;
    if (size)
        memcpy(buffer_extend(reader->text, size), text, size);
    ((orun_string *)buffer_extend(reader->cells, sizeof(orun_string)))->size = size;
}

static void on_row(int end, void *context) {
    struct row_reader *reader = context;
    reader->complete = reader->cells->size || end != '\n' || reader->last_end != '\r';
    reader->last_end = end;
}

static void release_reader(void *reader) {
    csv_free(&((struct row_reader *)reader)->parser);
    free(reader);
}

orun_status open_rows(struct task *task, const struct source *source, char separator,
                      struct row_reader **opened) {
    struct row_reader *reader = *opened = own(task, calloc(1, sizeof *reader), release_reader);
    csv_init(&reader->parser, OPTIONS);
    csv_set_delim(&reader->parser, (unsigned char)separator);
    csv_set_blk_size(&reader->parser, 1 << 16);
    reader->text = new_buffer(task);
    reader->cells = new_buffer(task);
    return open_decoder(task, source->file, source->options->encoding, &reader->decoder);
}

static size_t parse(struct row_reader *reader, size_t size) {
    size_t taken = csv_parse(&reader->parser, reader->rest.data, size, on_cell, on_row, reader);
    reader->rest.data += taken;
    reader->rest.size -= taken;
    return taken;
}

/* A quote inside a cell that has none around it, as in 5" disk, is only a character. */
static orun_status parse_line(struct task *task, struct row_reader *reader) {
    size_t size = strcspn(reader->rest.data, "\r\n");
    size += size < reader->rest.size;
    if (parse(reader, size) == size)
        return ORUN_OK;
    if (csv_error(&reader->parser) != CSV_EPARSE)
        out_of_memory();
    if (reader->parser.quoted)
        return FAIL(task,
                    "a quoted cell goes on after its closing quote; a quote inside one must be doubled");
    csv_set_opts(&reader->parser, OPTIONS & ~CSV_STRICT);
    parse(reader, 1);
    csv_set_opts(&reader->parser, OPTIONS);
    return ORUN_OK;
}

static orun_status complete_row(struct task *task, struct row_reader *reader) {
    while (!reader->complete) {
        if (!reader->rest.size)
            TRY(decode_block(task, reader->decoder, &reader->rest));
        if (!reader->rest.size)
            return csv_fini(&reader->parser, on_cell, on_row, reader) == 0
                       ? ORUN_OK
                       : FAIL(task, "a quote is never closed");
        TRY(parse_line(task, reader));
    }
    return ORUN_OK;
}

orun_status read_row(struct task *task, struct row_reader *reader, struct row *row) {
    reader->text->size = reader->cells->size = 0;
    reader->complete = false;
    if (complete_row(task, reader) != ORUN_OK)
        return FAIL(task, "row %zu: %s", reader->number + 1, task->error.message);
    orun_string *cells = (orun_string *)reader->cells->data;
    *row = (struct row){reader->complete ? ++reader->number : 0, reader->cells->size / sizeof *cells, cells};
    for (size_t i = 0, start = 0; i < row->count; start += cells[i++].size)
        cells[i].data = reader->text->data + start;
    return ORUN_OK;
}

#else

orun_status open_rows(struct task *task, const struct source *source, char separator,
                      struct row_reader **opened) {
    (void)source, (void)separator, (void)opened;
    return FAIL_WITHOUT(task, "reading a table", "libcsv", ORUN_CSV);
}

orun_status read_row(struct task *task, struct row_reader *reader, struct row *row) {
    (void)row;
    return open_rows(task, NULL, 0, &reader);
}

#endif
