/* CSV as RFC 4180 has it: a row for each run of a tensor's last axis. Maps get a header row of their keys. */
#include "compare.h"
#include "formats.h"
#include "value.h"

static void write_field(FILE *stream, const orun_value *tensor, size_t index) {
    if (tensor->type != ORUN_STRING) {
        fputs(number_text(tensor, index).chars, stream);
        return;
    }
    orun_string string = string_at(tensor, index);
    fputc('"', stream);
    for (size_t i = 0; i < string.size; i++) {
        if (string.data[i] == '"')
            fputc('"', stream);
        fputc(string.data[i], stream);
    }
    fputc('"', stream);
}

static void write_rows(FILE *stream, const orun_value *tensor) {
    size_t width = tensor->shape.rank ? (size_t)tensor->shape.dims[tensor->shape.rank - 1] : 1;
    for (size_t i = 0, count = element_count(tensor); i < count; i++) {
        write_field(stream, tensor, i);
        fputc((i + 1) % width ? ',' : '\n', stream);
    }
}

orun_status csv_write(struct task *task, FILE *stream, const orun_port *port, const orun_value *value) {
    (void)port;
    bool sequence = value->kind == ORUN_SEQUENCE;
    const orun_value *items = sequence ? value->items : value;
    for (size_t i = 0; i < (sequence ? value->count : 1); i++) {
        if (items[i].kind == ORUN_TENSOR) {
            write_rows(stream, &items[i]);
        } else if (items[i].kind == ORUN_MAP) {
            if (i == 0)
                write_rows(stream, &items[0].items[0]);
            else
                TRY(within(
                    task, "the maps' keys differ, so they make no table",
                    compare_values(task, &items[i].items[0], &items[0].items[0], (struct tolerance){0})));
            write_rows(stream, &items[i].items[1]);
        }
    }
    return ORUN_OK;
}
