/* Each form of batch gives what its sequences give one by one, alone between the same rows of zeros. */
#include "models.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { IN = 3, OUT = 2, MOST = 35, LONGEST = 5, WIDEST_GAP = 2 };

static orun_error error;

struct runner {
    struct tally tally;
    orun_model *model;
    orun_session *session;
};

static void start(struct runner *runner, orun_term (*rows_to_rows)(orun_builder *b, orun_term x)) {
    *runner = (struct runner){0};
    orun_builder *b = orun_builder_create(&(orun_builder_options){.allocator = TALLYING(&runner->tally)});
    orun_term y = rows_to_rows(b, orun_build_input(b, "x", "float32[rows,3]"));
    orun_build_output(b, "y", y);
    orun_build_output(
        b, "best",
        ORUN_NODE(b, "ArgMax", y, orun_named("axis", orun_int(1)), orun_named("keepdims", orun_int(0))));
    orun_graph *graph;
    if (orun_builder_finish(b, &graph, &error) ||
        orun_model_from_graph(graph, NULL, &runner->model, &error) ||
        orun_session_create(runner->model, &(orun_session_options){.threads = 1}, &runner->session, &error))
        fail_msg("%s", error.message);
    orun_graph_free(graph);
}

static void stop(struct runner *runner) {
    orun_session_free(runner->session);
    orun_model_free(runner->model);
    assert_int_equal(runner->tally.live, 0);
}

/* Its bias would show if padding were computed. Whole numbers keep every sum exact. */
static orun_term layer(orun_builder *b, orun_term x) {
    orun_value weights = {ORUN_FLOAT32, {2, {IN, OUT}}, .data = (const float[]){1, -2, 3, 4, -5, 6}};
    return ORUN_NODE(b, "Gemm", x, orun_tensor(&weights), ORUN_INTS(7, 8));
}

/* Each row sees the one before it and the one after. */
static orun_term window(orun_builder *b, orun_term x) {
    orun_term before = ORUN_NODE(b, "Pad", x, ORUN_INTS(1, 0, -1, 0));
    orun_term after = ORUN_NODE(b, "Pad", x, ORUN_INTS(-1, 0, 1, 0));
    return layer(b, ORUN_NODE(b, "Sum", before, x, after, after));
}

static orun_term drops_a_row(orun_builder *b, orun_term x) {
    return ORUN_NODE(b, "Slice", x, ORUN_INTS(1), ORUN_INTS(INT64_MAX));
}

static float element(size_t sequence, int64_t row, int column) {
    return (float)((int64_t)(sequence * 7 + row * 3 + (size_t)column * 5) % 11 - 4);
}

struct sample {
    float data[MOST * LONGEST * IN];
    orun_value items[MOST];
    orun_batch batch;
};

static const float *row_of(const orun_batch *batch, size_t sequence, int64_t row, int width) {
    const orun_value *value = &batch->value;
    if (batch->form == ORUN_LISTED)
        return (const float *)value->items[sequence].data + row * width;
    if (batch->form == ORUN_TIME_MAJOR)
        row = row * (int64_t)batch->count + (int64_t)sequence;
    else
        for (size_t i = 0; i < sequence; i++)
            row += batch->form == ORUN_BATCH_MAJOR ? LONGEST : batch->lengths[i];
    return (const float *)value->data + row * width;
}

/* The padding is NaN, which would spread if it were read. */
static void fill(struct sample *sample, orun_batch_form form, const int64_t *lengths, size_t count) {
    orun_value value = {ORUN_FLOAT32, {2, {0, IN}}, .data = sample->data};
    for (size_t i = 0; i < count; i++) {
        sample->items[i] =
            (orun_value){ORUN_FLOAT32, {2, {lengths[i], IN}}, .data = sample->data + i * LONGEST * IN};
        value.shape.dims[0] += lengths[i];
    }
    if (form == ORUN_LISTED)
        value = (orun_value){.kind = ORUN_SEQUENCE, .count = count, .items = sample->items};
    if (form == ORUN_BATCH_MAJOR)
        value.shape = (orun_shape){3, {(int64_t)count, LONGEST, IN}};
    if (form == ORUN_TIME_MAJOR)
        value.shape = (orun_shape){3, {LONGEST, (int64_t)count, IN}};
    sample->batch = (orun_batch){form, value, lengths, count};
    for (size_t i = 0; i < COUNT_OF(sample->data); i++)
        sample->data[i] = NAN;
    for (size_t i = 0; i < count; i++)
        for (int64_t j = 0; j < lengths[i] * IN; j++)
            ((float *)row_of(&sample->batch, i, j / IN, IN))[j % IN] = element(i, j / IN, (int)(j % IN));
}

static void check_sequence(struct runner *alone, const orun_batch *result, size_t sequence, int64_t gap) {
    float rows[LONGEST + 2 * WIDEST_GAP][IN] = {{0}};
    int64_t length = result->lengths[sequence];
    for (int64_t j = 0; j < length * IN; j++)
        rows[gap + j / IN][j % IN] = element(sequence, j / IN, (int)(j % IN));
    orun_value x = {ORUN_FLOAT32, {2, {length + 2 * gap, IN}}, .data = rows};
    if (length && (orun_set_input(alone->session, "x", &x, &error) || orun_run(alone->session, &error)))
        fail_msg("%s", error.message);
    for (int64_t row = 0; row < length; row++)
        assert_memory_equal(row_of(result, sequence, row, OUT),
                            (const float *)orun_output(alone->session, 0)->data + (gap + row) * OUT,
                            OUT * sizeof(float));
    for (int64_t row = length; result->form >= ORUN_BATCH_MAJOR && row < LONGEST; row++)
        assert_memory_equal(row_of(result, sequence, row, OUT), (float[OUT]){0}, OUT * sizeof(float));
}

/* The same but for the width, which the second output does not have. */
static void check_shapes(const orun_value *given, const orun_value *y, const orun_value *best) {
    assert_int_equal(y->kind, given->kind);
    assert_int_equal(y->count, given->count);
    for (size_t i = 0; i < given->count; i++)
        check_shapes(&given->items[i], &y->items[i], &best->items[i]);
    if (given->kind != ORUN_TENSOR)
        return;
    int rank = given->shape.rank;
    assert_true(y->shape.rank == rank && y->shape.dims[rank - 1] == OUT && best->shape.rank == rank - 1);
    assert_memory_equal(y->shape.dims, given->shape.dims, (rank - 1) * sizeof(int64_t));
    assert_memory_equal(best->shape.dims, given->shape.dims, (rank - 1) * sizeof(int64_t));
}

static void each_form_equals_its_sequences_one_by_one(void **state) {
    (void)state;
    const struct {
        size_t count;
        int64_t lengths[MOST];
    } cases[] = {{6, {0, 5, 1, 0, 3, 0}},
                 {1, {4}},
                 {3, {5, 5, 5}},
                 {2, {0, 0}},
                 {1, {0}},
                 {0, {0}},
                 {MOST, {1, 2, 3, [14] = 5, 2, 4, 0, 1, [31] = 3, 5, 0, 2}}};
    for (int gap = 0; gap <= WIDEST_GAP; gap++) {
        struct runner together, alone;
        start(&together, gap ? window : layer);
        start(&alone, gap ? window : layer);
        for (orun_batch_form form = ORUN_PLAIN; form <= ORUN_TIME_MAJOR; form++) {
            for (size_t i = 0; i < COUNT_OF(cases); i++) {
                if (form == ORUN_PLAIN && cases[i].count != 1)
                    continue;
                struct sample sample;
                const orun_batch *results;
                fill(&sample, form, cases[i].lengths, cases[i].count);
                if (orun_run_batch(together.session, NULL, &sample.batch, gap, &results, &error))
                    fail_msg("%s", error.message);
                assert_true(results->form == form && results->count == cases[i].count);
                assert_memory_equal(results->lengths, cases[i].lengths, cases[i].count * sizeof(int64_t));
                check_shapes(&sample.batch.value, &results[0].value, &results[1].value);
                for (size_t sequence = 0; sequence < cases[i].count; sequence++)
                    check_sequence(&alone, results, sequence, gap);
            }
        }
        stop(&together), stop(&alone);
    }
}

static void without_a_gap_ragged_and_plain_rows_are_not_copied(void **state) {
    (void)state;
    enum { ROWS = 1 << 14 };
    static float rows[ROWS][IN];
    orun_value x = {ORUN_FLOAT32, {2, {ROWS, IN}}, .data = rows};
    struct runner runner;
    start(&runner, layer);
    assert_true(!orun_set_input(runner.session, "x", &x, NULL) && !orun_run(runner.session, NULL));
    size_t bytes = runner.tally.bytes;
    for (int ragged = 0; ragged < 2; ragged++) {
        const orun_batch *results;
        orun_batch batch = {ragged ? ORUN_RAGGED : ORUN_PLAIN, x, (const int64_t[]){1, ROWS - 1}, 2};
        assert_int_equal(orun_run_batch(runner.session, "x", &batch, 0, &results, NULL), ORUN_OK);
        assert_ptr_equal(results->value.data, orun_output(runner.session, 0)->data);
    }
    assert_true(runner.tally.bytes - bytes < sizeof rows / 8);
    stop(&runner);
}

static void a_failed_allocation_is_survived_and_a_warm_session_makes_none(void **state) {
    (void)state;
    struct sample sample;
    const orun_batch *results;
    fill(&sample, ORUN_TIME_MAJOR, (const int64_t[]){2, 5}, 2);
    for (size_t failing = 1, made = 1; failing <= made; failing++) {
        struct runner runner;
        start(&runner, window);
        size_t before = runner.tally.calls;
        runner.tally.failing_call = before + failing;
        orun_status status = orun_run_batch(runner.session, "x", &sample.batch, 1, &results, NULL);
        assert_true(status == ORUN_OK || status == ORUN_ERROR_MEMORY);
        runner.tally.failing_call = 0;
        for (int run = 0; run < 6; run++) {
            made = runner.tally.calls - before;
            assert_int_equal(orun_run_batch(runner.session, "x", &sample.batch, 1, &results, NULL), ORUN_OK);
        }
        assert_int_equal(runner.tally.calls - before, made);
        stop(&runner);
    }
}

static void refuses(struct runner *runner, const orun_batch *batch, size_t gap, const char *fragment) {
    const orun_batch *results;
    assert_int_not_equal(orun_run_batch(runner->session, "x", batch, gap, &results, &error), ORUN_OK);
    assert_null(results);
    if (!strstr(error.message, fragment))
        fail_msg("'%s' is not in: %s", fragment, error.message);
}

static void bad_batches_and_models_are_explained(void **state) {
    (void)state;
    struct runner runner;
    struct sample sample;
    int64_t lengths[] = {2, 3};
    start(&runner, drops_a_row);
    fill(&sample, ORUN_RAGGED, lengths, 2);
    refuses(&runner, &sample.batch, 0, "for 5 rows output 'y' is float32[4,3]");
    refuses(&runner, &sample.batch, SIZE_MAX, SIZE_MAX > UINT32_MAX ? "more rows than" : "out of memory");
    lengths[0] = 1;
    refuses(&runner, &sample.batch, 0, "the lengths add up to 4, but the batch has 5 rows");
    fill(&sample, ORUN_TIME_MAJOR, lengths, 2);
    lengths[1] = 6;
    refuses(&runner, &sample.batch, 0, "sequence 1 is 6, but it is padded to 5");
    lengths[1] = -1;
    refuses(&runner, &sample.batch, 0, "sequence 1 is -1");
    sample.batch.count = 1;
    refuses(&runner, &sample.batch, 0, "there are 1 lengths, but the padded batch holds 2");
    fill(&sample, ORUN_LISTED, (const int64_t[]){1, 1}, 2);
    sample.items[1].shape.dims[1] = 2;
    refuses(&runner, &sample.batch, 0, "sequence 0 is float32[1,3] and sequence 1 is float32[1,2]");
    sample.items[0].shape.dims[1] = 2;
    refuses(&runner, &sample.batch, 0, "the model expects float32[rows,3]");
    stop(&runner);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_equals_its_sequences_one_by_one),
        cmocka_unit_test(without_a_gap_ragged_and_plain_rows_are_not_copied),
        cmocka_unit_test(a_failed_allocation_is_survived_and_a_warm_session_makes_none),
        cmocka_unit_test(bad_batches_and_models_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
