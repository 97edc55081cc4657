/* ONNX's own .pb files, which the library reads and writes. */
#include "formats.h"

static void release_stored(void *stored) {
    orun_stored_value_free(stored);
}

orun_status pb_read(struct task *task, const struct source *source, orun_value *value) {
    orun_stored_value *stored;
    TRY(orun_value_decode(source->bytes.data, source->bytes.size, source->fact, NULL, &stored, &task->error));
    own(task, stored, release_stored);
    *value = stored->value;
    return ORUN_OK;
}

const char *pb_name(struct task *task, struct bytes bytes, const orun_fact *fact) {
    orun_stored_value *stored;
    if (orun_value_decode(bytes.data, bytes.size, fact, NULL, &stored, NULL) != ORUN_OK)
        return NULL;
    const char *name = format(task, "%s", stored->name);
    orun_stored_value_free(stored);
    return name;
}

static bool write_to_stream(void *stream, const void *bytes, size_t size) {
    return size == 0 || fwrite(bytes, size, 1, stream) == 1;
}

orun_status pb_write(struct task *task, FILE *stream, struct result *result) {
    orun_value value;
    TRY(join_pieces(task, result, &value));
    return orun_value_encode(&value, result->port.name, result->port.fact, NULL, write_to_stream, stream,
                             &task->error);
}
