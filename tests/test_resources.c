/* The caller's arena, threads and weights. test_embedding.py runs many models with all of them. */
#include "models.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { SIDE = 160, THREADS = 3 };

static float numbers[SIDE * SIDE];
static const orun_value matrix = {.type = ORUN_FLOAT32, .shape = {2, {SIDE, SIDE}}, .data = numbers};
static alignas(ORUN_ARENA_ALIGNMENT) char arena[1 << 20];
static orun_model *cubing;
static orun_error error;

static int load_model(void **state) {
    (void)state;
    for (int i = 0; i < SIDE * SIDE; i++)
        numbers[i] = sinf((float)i);
    return load_draft(GRAPH("x", "y", node_of("MatMul", "x x", "square"), node_of("MatMul", "square x", "y")),
                      NULL, &cubing, NULL);
}

static int free_model(void **state) {
    (void)state;
    orun_model_free(cubing);
    return 0;
}

static orun_session *start(const orun_model *model, orun_session_options options) {
    orun_session *session = NULL;
    if (orun_session_create(model, &options, &session, &error) ||
        orun_set_input(session, "x", &matrix, &error))
        fail_msg("%s", error.message);
    return session;
}

static void assert_usual_result(orun_session *session) {
    orun_session *usual = start(cubing, (orun_session_options){.threads = 1});
    assert_int_equal(orun_run(usual, NULL), ORUN_OK);
    assert_int_equal(orun_run(session, NULL), ORUN_OK);
    assert_memory_equal(orun_output(session, 0)->data, orun_output(usual, 0)->data, sizeof numbers);
    orun_session_free(usual);
}

static void an_arena_that_is_too_small_is_refused_with_both_sizes(void **state) {
    (void)state;
    orun_session *session = start(cubing, (orun_session_options){.threads = THREADS});
    size_t bytes;
    assert_int_equal(orun_prepare(session, &bytes, NULL), ORUN_OK);
    assert_in_range(bytes, sizeof numbers, sizeof arena);
    assert_int_equal(orun_set_arena(session, arena, bytes - 1, NULL), ORUN_OK);
    assert_int_equal(orun_run(session, &error), ORUN_ERROR_ARGUMENT);
    char expected[128];
    snprintf(expected, sizeof expected, "%zu bytes, but the one that is set has %zu", bytes, bytes - 1);
    assert_non_null(strstr(error.message, expected));
    assert_int_equal(orun_set_arena(session, arena, bytes, NULL), ORUN_OK);
    assert_usual_result(session);
    assert_int_equal(orun_session_describe(session).arena_bytes, bytes);
    assert_int_equal(orun_session_describe(session).plans_built, 1);
    orun_session_free(session);
}

static void a_misaligned_arena_is_refused_and_null_takes_one_back(void **state) {
    (void)state;
    orun_session *session = start(cubing, (orun_session_options){.threads = 1});
    assert_int_equal(orun_set_arena(session, arena + 16, sizeof arena - 16, &error), ORUN_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "aligned to 64 bytes"));
    assert_int_equal(orun_set_arena(session, arena, 0, NULL), ORUN_OK);
    assert_int_equal(orun_set_arena(session, NULL, 0, NULL), ORUN_OK);
    assert_usual_result(session);
    orun_session_free(session);
}

static void preparing_names_the_node_whose_shape_depends_on_data(void **state) {
    (void)state;
    orun_model *model;
    assert_int_equal(load_draft(GRAPH("x", "y", node_of("NonZero", "x", "y")), NULL, &model, NULL), ORUN_OK);
    orun_session *session = start(model, (orun_session_options){.threads = 1});
    assert_int_equal(orun_prepare(session, NULL, &error), ORUN_ERROR_INPUT);
    assert_non_null(strstr(error.message, "NonZero"));
    assert_int_equal(orun_run(session, NULL), ORUN_OK);
    orun_session_free(session);
    orun_model_free(model);
}

struct call {
    orun_task *task;
    void *argument;
    int index;
    bool kept_its_mode;
    pthread_t thread;
};

static void *call_rounding_up(void *context) {
    struct call *call = context;
    fesetround(FE_UPWARD);
    call->task(call->argument, call->index);
    call->kept_its_mode = fegetround() == FE_UPWARD;
    return NULL;
}

static void run_on_new_threads(void *jobs, orun_task *task, void *argument, int count) {
    struct call calls[THREADS];
    assert_in_range(count, 2, THREADS);
    for (int i = 0; i < count; i++) {
        calls[i] = (struct call){task, argument, .index = i};
        assert_int_equal(pthread_create(&calls[i].thread, NULL, call_rounding_up, &calls[i]), 0);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(calls[i].thread, NULL);
        assert_true(calls[i].kept_its_mode);
    }
    ++*(int *)jobs;
}

static void the_callers_threads_give_the_same_bits_whatever_their_rounding(void **state) {
    (void)state;
    int jobs = 0;
    const orun_thread_pool pool = {run_on_new_threads, &jobs};
    orun_session *session = start(cubing, (orun_session_options){THREADS, .pool = &pool});
    assert_usual_result(session);
    assert_true(jobs >= 2);
    orun_session_free(session);
    const orun_session_options idle = {.pool = &(orun_thread_pool){0}};
    assert_int_equal(orun_session_create(cubing, &idle, &session, NULL), ORUN_ERROR_ARGUMENT);
}

/* Adds `matrix`, from a file named "weights". */
static orun_status load_with_file(orun_data_file file, bool borrow, struct tally *tally, orun_model **model) {
    Onnx__StringStringEntryProto entry = ONNX__STRING_STRING_ENTRY_PROTO__INIT, *entries[] = {&entry};
    entry.key = "location", entry.value = "weights";
    Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
    tensor.has_data_type = true, tensor.data_type = ORUN_FLOAT32;
    tensor.n_dims = 2, tensor.dims = (int64_t[]){SIDE, SIDE};
    tensor.has_data_location = true, tensor.data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    tensor.n_external_data = 1, tensor.external_data = entries;
    Onnx__NodeProto *weight = node_of("Constant", "", "w");
    ATTRIBUTE(weight, "value", TENSOR)->t = &tensor;
    orun_options options = {TALLYING(tally), .data_files = &file, .data_file_count = 1, .borrow = borrow};
    return load_draft(GRAPH("x", "y", weight, node_of("Add", "x w", "y")), &options, model, &error);
}

static void borrowed_external_weights_are_not_copied(void **state) {
    (void)state;
    struct tally tallies[2] = {{0}};
    for (int borrow = 0; borrow < 2; borrow++) {
        orun_model *model;
        orun_data_file file = {"weights", numbers, sizeof numbers};
        assert_int_equal(load_with_file(file, borrow, &tallies[borrow], &model), ORUN_OK);
        orun_session *session = start(model, (orun_session_options){.threads = 1});
        assert_int_equal(orun_run(session, NULL), ORUN_OK);
        for (int i = 0; i < SIDE * SIDE; i++)
            assert_true(((const float *)orun_output(session, 0)->data)[i] == 2 * numbers[i]);
        orun_session_free(session);
        orun_model_free(model);
    }
    assert_true(tallies[true].bytes + sizeof numbers <= tallies[false].bytes);
}

static void external_weights_that_are_absent_or_short_are_refused(void **state) {
    (void)state;
    struct tally tally = {0};
    orun_model *model;
    assert_int_equal(load_with_file((orun_data_file){"other", numbers, sizeof numbers}, true, &tally, &model),
                     ORUN_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "'weights': it is not among the option data_files"));
    assert_int_equal(
        load_with_file((orun_data_file){"weights", numbers, sizeof numbers - 1}, true, &tally, &model),
        ORUN_ERROR_FORMAT);
    assert_non_null(strstr(error.message, "cut short"));
    assert_int_equal(tally.live, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_that_is_too_small_is_refused_with_both_sizes),
        cmocka_unit_test(a_misaligned_arena_is_refused_and_null_takes_one_back),
        cmocka_unit_test(preparing_names_the_node_whose_shape_depends_on_data),
        cmocka_unit_test(the_callers_threads_give_the_same_bits_whatever_their_rounding),
        cmocka_unit_test(borrowed_external_weights_are_not_copied),
        cmocka_unit_test(external_weights_that_are_absent_or_short_are_refused),
    };
    return cmocka_run_group_tests(tests, load_model, free_model);
}
