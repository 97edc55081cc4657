/* Joins a batch of sequences into one tensor of rows, runs that, and takes the results apart again. */
#include "api/session.h"

#include <inttypes.h>
#include <onnxrun/batch.h>
#include <string.h>

#define BAD_BATCH(error, ...) FAIL(error, ORUN_ERROR_ARGUMENT, __VA_ARGS__)

/* A batch that has been checked, and where its sequences lie among the joined rows. */
struct joining {
    const orun_batch *batch;
    size_t count;
    int64_t gap;
    int64_t total; /* of the lengths */
    int64_t rows;  /* with the gaps */
};

static bool is_padded(orun_batch_form form) {
    return form == ORUN_BATCH_MAJOR || form == ORUN_TIME_MAJOR;
}

static size_t count_of(const orun_batch *batch) {
    return batch->form == ORUN_PLAIN ? 1 : batch->form == ORUN_LISTED ? batch->value.count : batch->count;
}

static int64_t length_of(const orun_batch *batch, size_t index) {
    return batch->form == ORUN_PLAIN    ? batch->value.shape.dims[0]
           : batch->form == ORUN_LISTED ? batch->value.items[index].shape.dims[0]
                                        : batch->lengths[index];
}

static size_t row_bytes(const orun_value *rows, int outer_axes) {
    return (size_t)shape_product(&rows->shape, outer_axes, rows->shape.rank) * orun_type_size(rows->type);
}

static orun_status check_list(const orun_value *list, orun_error *error) {
    if (list->kind != ORUN_SEQUENCE || (list->count && !list->items))
        return BAD_BATCH(error, "a listed batch must be a sequence of tensors");
    for (size_t i = 0; i < list->count; i++) {
        orun_value item = list->items[i];
        if (tensor_flaw(&item) || !item.shape.rank)
            return BAD_BATCH(error, "sequence %zu is not a valid tensor of rows", i);
        item.shape.dims[0] = list->items->shape.dims[0];
        if (item.type == list->items->type && shape_equal(&item.shape, &list->items->shape))
            continue;
        struct fact first = fact_of(list->items), other = fact_of(&list->items[i]);
        return BAD_BATCH(error, "sequence 0 is %s and sequence %zu is %s, but their rows must be alike",
                         fact_text(NULL, &first).chars, i, fact_text(NULL, &other).chars);
    }
    return ORUN_OK;
}

static orun_status check_form(const orun_batch *batch, orun_error *error) {
    if (!batch || (unsigned)batch->form > ORUN_TIME_MAJOR)
        return BAD_BATCH(error, "the batch has no valid form");
    if (batch->form == ORUN_LISTED)
        return check_list(&batch->value, error);
    if (tensor_flaw(&batch->value) || batch->value.shape.rank < 1 + is_padded(batch->form))
        return BAD_BATCH(error, "the batch is not a valid tensor of rank %d or more",
                         1 + is_padded(batch->form));
    if (batch->form != ORUN_PLAIN && batch->count && !batch->lengths)
        return BAD_BATCH(error, "the batch has no lengths");
    int64_t held = batch->value.shape.dims[batch->form == ORUN_TIME_MAJOR];
    if (is_padded(batch->form) && (uint64_t)held != batch->count)
        return BAD_BATCH(error, "there are %zu lengths, but the padded batch holds %" PRId64 " sequences",
                         batch->count, held);
    return ORUN_OK;
}

static orun_status measure(const orun_batch *batch, size_t gap, struct joining *joining, orun_error *error) {
    TRY(check_form(batch, error));
    size_t count = count_of(batch);
    int64_t room =
        is_padded(batch->form) ? batch->value.shape.dims[batch->form == ORUN_BATCH_MAJOR] : INT64_MAX;
    int64_t total = 0, rows;
    bool overflow = false;
    for (size_t i = 0; i < count; i++) {
        int64_t length = length_of(batch, i);
        if (length < 0)
            return BAD_BATCH(error, "the length of sequence %zu is %" PRId64, i, length);
        if (length > room)
            return BAD_BATCH(error, "the length of sequence %zu is %" PRId64 ", but it is padded to %" PRId64,
                             i, length, room);
        overflow |= __builtin_add_overflow(total, length, &total);
    }
    if (overflow || __builtin_mul_overflow(count + 1, gap, &rows) ||
        __builtin_add_overflow(rows, total, &rows))
        return BAD_BATCH(error, "the lengths and gaps add up to more rows than can be counted");
    if (batch->form == ORUN_RAGGED && total != batch->value.shape.dims[0])
        return BAD_BATCH(error, "the lengths add up to %" PRId64 ", but the batch has %" PRId64 " rows",
                         total, batch->value.shape.dims[0]);
    /* Many models cannot run on no rows. One row of zeros shows the shapes of the results just as well. */
    *joining = (struct joining){batch, count, (int64_t)gap, total, max_i64(rows, 1)};
    return ORUN_OK;
}

enum move { JOIN, SPLIT, ERASE };

static inline void move_piece(enum move move, char *outside, char *joined, size_t inside, size_t size) {
    if (move == ERASE)
        memset(outside, 0, size);
    else
        memcpy(move == JOIN ? joined + inside : outside, move == JOIN ? outside : joined + inside, size);
}

/* One sequence is spread over a page for each step. So a few sequences go together, a step at a time. */
static void move_steps(enum move move, const orun_batch *batch, char *joined, size_t gap) {
    enum { GROUP = 16 };
    size_t row = row_bytes(&batch->value, 2), count = batch->count;
    for (size_t first = 0, before = 0; row && first < count; first += GROUP) {
        size_t starts[GROUP], lengths[GROUP], places[GROUP], live = 0;
        for (size_t i = first; i < first + GROUP && i < count; before += batch->lengths[i++]) {
            starts[live] = (before + (i + 1) * gap) * row;
            lengths[live] = batch->lengths[i];
            places[live] = i * row;
            live += batch->lengths[i] > 0;
        }
        for (size_t step = 0; live; step++) {
            char *outside = (char *)batch->value.data + step * count * row;
            size_t left = 0;
            for (size_t i = 0; i < live; i++) {
                move_piece(move, outside + places[i], joined, starts[i] + step * row, row);
                starts[left] = starts[i], lengths[left] = lengths[i], places[left] = places[i];
                left += lengths[i] > step + 1;
            }
            live = left;
        }
    }
}

/* Copies every sequence of a batch to or from the rows at `joined`, or sets it to zero. */
static void move_rows(enum move move, const orun_batch *batch, char *joined, size_t gap) {
    const orun_value *value = &batch->value;
    orun_batch_form form = batch->form;
    if (form == ORUN_TIME_MAJOR) {
        move_steps(move, batch, joined, gap);
        return;
    }
    size_t row = row_bytes(form == ORUN_LISTED ? value->items : value, 1 + is_padded(form));
    for (size_t i = 0, count = count_of(batch), before = 0; row && i < count; i++) {
        size_t length = length_of(batch, i),
               start = form == ORUN_BATCH_MAJOR ? i * value->shape.dims[1] : before;
        if (length)
            move_piece(move,
                       form == ORUN_LISTED ? (char *)value->items[i].data : (char *)value->data + start * row,
                       joined, (before + (i + 1) * gap) * row, length * row);
        before += length;
    }
}

/* The binding's own block holds the rows, so that a later batch of no more rows allocates nothing. */
static orun_status join(orun_session *session, const orun_port *port, const struct joining *joining,
                        orun_value *joined, orun_error *error) {
    const orun_batch *batch = joining->batch;
    *joined = batch->form == ORUN_LISTED ? batch->value.items[0] : batch->value;
    if (joining->rows == joining->total && (batch->form == ORUN_PLAIN || batch->form == ORUN_RAGGED))
        return ORUN_OK;
    if (is_padded(batch->form))
        shape_remove_axis(&joined->shape, 0);
    joined->shape.dims[0] = joining->rows;
    struct block *block = &session->bindings[port - session->model->ports].copy;
    size_t bytes;
    if (!tensor_checked_bytes(joined->type, &joined->shape, &bytes) ||
        !block_reserve(block, &session->pool.allocator, bytes))
        return FAIL_MEMORY(error);
    joined->data = joining->rows == joining->total ? block->data : memset(block->data, 0, bytes);
    move_rows(JOIN, batch, block->data, joining->gap);
    return ORUN_OK;
}

/* A list points into the output. */
static bool split_list(const struct joining *joining, const orun_value *output, struct pool *pool,
                       orun_value *list) {
    orun_value *items = POOL_NEW(pool, orun_value, joining->count);
    *list = (orun_value){output->type, .kind = ORUN_SEQUENCE, .count = joining->count, .items = items};
    for (size_t i = 0, start = joining->gap; items && i < joining->count; i++) {
        items[i] = *output;
        items[i].shape.dims[0] = length_of(joining->batch, i);
        items[i].data = (const char *)output->data + start * row_bytes(output, 1);
        start += items[i].shape.dims[0] + joining->gap;
    }
    return items != NULL;
}

/* Points a result at `bytes` of zeros. Its block starts with a record of the result before, so that only
 * those rows need erasing, and padding is never written. */
static bool take_zeros(struct block *block, const orun_allocator *allocator, size_t bytes,
                       orun_batch *result) {
    size_t data = align_up(sizeof *result, MEMORY_ALIGNMENT),
           lengths = data + align_up(bytes, sizeof(int64_t));
    size_t size = lengths + result->count * sizeof(int64_t);
    orun_batch *record = block->data;
    if (record && size <= block->size) {
        move_rows(ERASE, record, NULL, 0);
        memset((void *)record->lengths, 0, record->count * sizeof(int64_t));
    } else if (block_reserve(block, allocator, size)) {
        record = memset(block->data, 0, block->size);
    } else {
        return false;
    }
    result->value.data = (char *)record + data;
    *record = *result;
    record->lengths = memcpy((char *)record + lengths, result->lengths, size - lengths);
    return true;
}

static bool split(orun_session *session, const struct joining *joining, size_t index, orun_batch *result) {
    const orun_model *model = session->model;
    const orun_value *output = orun_output(session, index);
    orun_value *value = &result->value;
    if (result->form == ORUN_LISTED)
        return split_list(joining, output, session->resources.run_pool, value);
    *value = *output;
    value->shape.dims[0] = joining->total;
    if (is_padded(result->form)) {
        memcpy(value->shape.dims + 1, output->shape.dims, output->shape.rank * sizeof(int64_t));
        memcpy(value->shape.dims, joining->batch->value.shape.dims, 2 * sizeof(int64_t));
        value->shape.rank++;
    } else if (!joining->gap) {
        return true;
    }
    struct block *block = &session->bindings[model->first_output + index].copy;
    size_t bytes;
    if (!tensor_checked_bytes(value->type, &value->shape, &bytes) ||
        !take_zeros(block, &session->pool.allocator, bytes, result))
        return false;
    move_rows(SPLIT, result, (char *)output->data, joining->gap);
    return true;
}

static orun_status check_output(const struct joining *joining, const orun_port *port,
                                const orun_value *output, orun_error *error) {
    if (output->kind == ORUN_TENSOR && output->shape.rank && output->shape.dims[0] == joining->rows)
        return output->shape.rank + is_padded(joining->batch->form) <= MAX_RANK
                   ? ORUN_OK
                   : FAIL(error, ORUN_ERROR_LIMIT, "output %s would pass the limit of rank %d when padded",
                          quote(port->name).chars, MAX_RANK);
    struct fact fact = fact_of(output);
    return FAIL(error, ORUN_ERROR_INPUT,
                "a batch needs a model that maps rows to rows, but for %" PRId64 " rows output %s is %s",
                joining->rows, quote(port->name).chars, fact_text(NULL, &fact).chars);
}

static orun_status gather_results(orun_session *session, const struct joining *joining, bool has_run,
                                  const orun_batch **results, orun_error *error) {
    struct pool *pool = session->resources.run_pool;
    size_t count;
    const orun_port *ports = orun_model_outputs(session->model, &count);
    orun_batch *batches = POOL_NEW(pool, orun_batch, count);
    int64_t *lengths = POOL_NEW(pool, int64_t, joining->count);
    if (!batches || !lengths)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < joining->count; i++)
        lengths[i] = length_of(joining->batch, i);
    for (size_t i = 0; i < count; i++) {
        orun_value empty_list = {ports[i].fact->fact.type, .kind = ORUN_SEQUENCE};
        batches[i] = (orun_batch){joining->batch->form, empty_list, lengths, joining->count};
        if (!has_run)
            continue;
        TRY(check_output(joining, &ports[i], orun_output(session, i), error));
        if (!split(session, joining, i, &batches[i]))
            return FAIL_MEMORY(error);
    }
    *results = batches;
    return ORUN_OK;
}

orun_status orun_run_batch(orun_session *session, const char *input, const orun_batch *batch, size_t gap,
                           const orun_batch **results, orun_error *error) {
    const orun_port *port;
    struct joining joining;
    *results = NULL;
    TRY(find_port(session->model, true,
                  input || !session->model->input_count ? input : session->model->ports->name, &port, error));
    TRY(measure(batch, gap, &joining, error));
    /* An empty list does not say what its rows are like, and its results need not either. */
    bool runs = batch->form != ORUN_LISTED || joining.count;
    orun_status status = ORUN_OK;
    if (runs) {
        orun_value joined;
        status = join(session, port, &joining, &joined, error);
        status = status ? status : orun_set_input(session, port->name, &joined, error);
        status = status ? status : orun_run(session, error);
    } else {
        session->has_results = false;
        turn_run_pools(session);
        pool_reset(session->resources.run_pool);
    }
    orun_set_input(session, port->name, NULL, NULL);
    TRY(status);
    return gather_results(session, &joining, runs, results, error);
}
