/* Keeps the pieces of a result in a temporary file, each as a size and an ONNX message. */
#include "results.h"

#include "buffer.h"
#include "formats.h"
#include "value.h"

#include <stdlib.h>
#include <string.h>

struct spool {
    FILE *file;
    size_t piece_count, next;
    struct buffer *message;
    orun_stored_value *piece;
};

int64_t row_count(const orun_value *value) {
    if (value->kind == ORUN_SEQUENCE)
        return (int64_t)value->count;
    return value->kind == ORUN_TENSOR && value->shape.rank ? value->shape.dims[0] : -1;
}

orun_value some_rows(const orun_value *value, size_t first, size_t count) {
    orun_value rows = *value;
    if (value->kind == ORUN_SEQUENCE) {
        rows.items += first;
        rows.count = count;
        return rows;
    }
    rows.shape.dims[0] = (int64_t)first;
    if (element_count(&rows))
        rows.data = (const char *)value->data + element_count(&rows) * orun_type_size(value->type);
    rows.shape.dims[0] = (int64_t)count;
    return rows;
}

static bool append_bytes(void *buffer, const void *bytes, size_t size) {
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
    return true;
}

orun_status copy_value(struct task *task, const orun_value *value, const orun_fact *fact, orun_value *copy) {
    struct buffer *message = new_buffer(task);
    TRY(orun_value_encode(value, "", fact, NULL, append_bytes, message, &task->error));
    TRY(pb_read(task, &(struct source){.bytes = {message->data, message->size}, .fact = fact}, copy));
    release_early(task, message);
    return ORUN_OK;
}

static void release_spool(void *spool) {
    orun_stored_value_free(((struct spool *)spool)->piece);
    free(spool);
}

orun_status open_spool(struct task *task, struct result *result) {
    result->spool = own(task, calloc(1, sizeof *result->spool), release_spool);
    result->spool->message = new_buffer(task);
    return open_scratch(task, &result->spool->file);
}

static bool joins(const orun_value *whole, const orun_value *piece) {
    bool alike = whole->kind == piece->kind && whole->type == piece->type;
    for (int axis = 1; alike && piece->kind == ORUN_TENSOR && axis < piece->shape.rank; axis++)
        alike = whole->shape.dims[axis] == piece->shape.dims[axis];
    return alike && (piece->kind != ORUN_TENSOR || whole->shape.rank == piece->shape.rank);
}

orun_status add_piece(struct task *task, struct result *result, const orun_value *value, size_t rows) {
    orun_value piece = *value;
    if (rows == 1 && piece.kind == ORUN_TENSOR && row_count(&piece) != 1 && piece.shape.rank < ORUN_MAX_RANK)
        add_first_axis(&piece.shape);
    if (row_count(&piece) != (int64_t)rows)
        return FAIL(task, "the output %s is %s for %zu row%s, so the runs cannot be joined",
                    quote(task, result->port.name), value_text(task, value), rows, plural(rows));
    if (!result->spool->piece_count) {
        result->whole = (orun_value){.kind = piece.kind, .type = piece.type, .shape = piece.shape};
        result->whole.shape.dims[0] = 0;
    }
    if (!joins(&result->whole, &piece))
        return FAIL(task, "the output %s is %s, which cannot be joined to the %s before it",
                    quote(task, result->port.name), value_text(task, value),
                    value_text(task, &result->whole));
    if (piece.kind == ORUN_SEQUENCE)
        result->whole.count += rows;
    else
        result->whole.shape.dims[0] += (int64_t)rows;

    struct spool *spool = result->spool;
    spool->message->size = 0;
    TRY(orun_value_encode(&piece, "", result->port.fact, NULL, append_bytes, spool->message, &task->error));
    spool->piece_count++;
    fwrite(&spool->message->size, sizeof spool->message->size, 1, spool->file);
    fwrite(spool->message->data, 1, spool->message->size, spool->file);
    return ferror(spool->file) ? fail_scratch(task) : ORUN_OK;
}

orun_status finish_pieces(struct task *task, const struct result *result) {
    return result->spool && fflush(result->spool->file) != 0 ? fail_scratch(task) : ORUN_OK;
}

const orun_value *first_piece(struct result *result) {
    if (!result->spool)
        return &result->whole;
    rewind(result->spool->file);
    result->spool->next = 0;
    return next_piece(result);
}

/* The file is ours alone and was written without error, so only the machine can fail here. */
const orun_value *next_piece(struct result *result) {
    struct spool *spool = result->spool;
    if (!spool || spool->next++ >= spool->piece_count)
        return NULL;
    orun_stored_value_free(spool->piece);
    size_t size;
    if (fread(&size, sizeof size, 1, spool->file) != 1 || size > spool->message->capacity ||
        fread(spool->message->data, 1, size, spool->file) != size)
        give_up("cannot read a temporary file back");
    if (orun_value_decode(spool->message->data, size, result->port.fact, NULL, &spool->piece, NULL) !=
        ORUN_OK)
        out_of_memory();
    return &spool->piece->value;
}

orun_status join_pieces(struct task *task, struct result *result, orun_value *value) {
    *value = result->whole;
    if (!result->spool)
        return ORUN_OK;
    struct buffer *all = new_buffer(task);
    FOR_EACH_PIECE (piece, result) {
        orun_value kept = *piece;
        if (piece->kind == ORUN_SEQUENCE || piece->type == ORUN_STRING) /* these point into the piece */
            TRY(copy_value(task, piece, result->port.fact, &kept));
        if (kept.kind == ORUN_SEQUENCE)
            append_bytes(all, kept.items, kept.count * sizeof *kept.items);
        else
            append_bytes(all, kept.data, element_count(&kept) * orun_type_size(kept.type));
    }
    if (value->kind == ORUN_SEQUENCE)
        value->items = (const orun_value *)all->data;
    else
        value->data = all->data;
    return ORUN_OK;
}
