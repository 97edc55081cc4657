/* The public API, used as a program would use it. */
#include <onnxrun/onnxrun.h>

#include <fenv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* y = Add(x, w), where x is float32[N,2] and w is an input that defaults to {10, 20}. */
static const char add_model[] =
    "\x08\x08\x42\x02\x10\x11\x3a\x4f"                        /* IR 8, opset 17, the graph's length */
    "\x0a\x0e\x0a\x01x\x0a\x01w\x12\x01y\x22\x03\x41\x64\x64" /* the node */
    "\x2a\x11\x08\x02\x10\x01\x42\x01w\x4a\x08\0\0\x20\x41\0\0\xa0\x41"                  /* the initializer */
    "\x5a\x14\x0a\x01x\x12\x0f\x0a\x0d\x08\x01\x12\x09\x0a\x03\x12\x01N\x0a\x02\x08\x02" /* the inputs */
    "\x5a\x0f\x0a\x01w\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x02"
    "\x62\x03\x0a\x01y"; /* the output */

enum { SIDE = 28, BATCH = 3 };

struct fixture {
    size_t allocations, releases;
    orun_model *model;
    orun_session *session;
    orun_error error;
};

static void *counting_allocate(void *context, size_t size, size_t alignment) {
    void *block = NULL;
    __atomic_add_fetch(&((struct fixture *)context)->allocations, 1, __ATOMIC_RELAXED);
    return posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, size) ? NULL : block;
}

static void counting_release(void *context, void *block) {
    __atomic_add_fetch(&((struct fixture *)context)->releases, block != NULL, __ATOMIC_RELAXED);
    free(block);
}

/* Opens the file that the test names as its state, or else add_model. */
static int open_model(void **state) {
    const char *path = *state;
    struct fixture *f = *state = calloc(1, sizeof *f);
    orun_options options = {.allocator = &(orun_allocator){counting_allocate, counting_release, f}};
    if (path ? orun_model_load(path, &options, &f->model, &f->error)
             : orun_model_load_memory(add_model, sizeof add_model - 1, &options, &f->model, &f->error))
        fail_msg("%s", f->error.message);
    return orun_session_create(f->model, &(orun_session_options){.threads = 2}, &f->session, &f->error);
}

static int close_model(void **state) {
    struct fixture *f = *state;
    orun_session_free(f->session);
    orun_model_free(f->model);
    assert_true(f->allocations > 0);
    assert_int_equal(f->allocations, f->releases);
    free(f);
    return 0;
}

static void succeeds(const struct fixture *f, orun_status status) {
    if (status != ORUN_OK)
        fail_msg("%s", f->error.message);
}

static void fails(const struct fixture *f, orun_status status, orun_status expected, const char *fragment) {
    assert_int_equal(status, expected);
    assert_int_equal(f->error.status, expected);
    if (!strstr(f->error.message, fragment))
        fail_msg("\"%s\" lacks \"%s\"", f->error.message, fragment);
}

static orun_status set_rows(struct fixture *f, const float *data, int64_t rows) {
    orun_value x = {.type = ORUN_FLOAT32, .shape = {2, {rows, 2}}, .data = data};
    return orun_set_input(f->session, "x", &x, &f->error);
}

static void run_gives(struct fixture *f, const float *expected, int64_t rows) {
    succeeds(f, orun_run(f->session, &f->error));
    const orun_value *y = orun_output(f->session, 0);
    assert_int_equal(y->type, ORUN_FLOAT32);
    assert_int_equal(y->shape.rank, 2);
    assert_int_equal(y->shape.dims[0], rows);
    assert_memory_equal(y->data, expected, (size_t)rows * 2 * sizeof *expected);
}

static const float ramp[] = {1, 2, 3, 4, 5, 6}, sums[] = {11, 22, 13, 24, 15, 26};

static void ports_are_listed(void **state) {
    struct fixture *f = *state;
    size_t count;
    const orun_port *inputs = orun_model_inputs(f->model, &count);
    assert_int_equal(count, 1);
    assert_string_equal(inputs[0].name, "x");
    assert_string_equal(orun_model_defaults(f->model, &count)[0].name, "w");
    assert_int_equal(count, 1);
    const orun_fact *y = orun_model_outputs(f->model, &count)[0].fact;
    assert_int_equal(orun_fact_type(y), ORUN_FLOAT32);
    assert_int_equal(orun_fact_rank(y), 2);
    assert_int_equal(orun_fact_dim(y, 0), -1);
    assert_int_equal(orun_fact_dim(y, 1), 2);
}

static void bad_files_are_refused(void **state) {
    struct fixture *f = *state;
    orun_model *model = NULL;
    fails(f, orun_model_load("absent.onnx", NULL, &model, &f->error), ORUN_ERROR_FILE, "absent.onnx");
    fails(f, orun_model_load_memory(add_model, 40, NULL, &model, &f->error), ORUN_ERROR_FORMAT, "cut short");
    assert_int_equal(orun_model_load("models/digit.png", NULL, &model, NULL), ORUN_ERROR_FORMAT);
    assert_null(model);
    orun_model_free(NULL);
    orun_session_free(NULL);
}

static void bad_inputs_are_explained_and_do_no_harm(void **state) {
    struct fixture *f = *state;
    orun_value ints = {.type = ORUN_INT32, .shape = {2, {1, 2}}, .data = ramp};
    orun_value wide = {.type = ORUN_FLOAT32, .shape = {2, {2, 3}}, .data = ramp};
    fails(f, orun_run(f->session, &f->error), ORUN_ERROR_INPUT, "'x'");
    assert_null(orun_output(f->session, 0));
    fails(f, orun_set_input(f->session, "z", &wide, &f->error), ORUN_ERROR_ARGUMENT, "'z'");
    fails(f, orun_set_input(f->session, "x", &ints, &f->error), ORUN_ERROR_INPUT, "int32[1,2]");
    fails(f, orun_set_input(f->session, "x", &wide, &f->error), ORUN_ERROR_INPUT, "float32[2,3]");
    char expected[32];
    orun_fact_print(orun_model_inputs(f->model, &(size_t){0})[0].fact, expected, sizeof expected);
    assert_non_null(strstr(f->error.message, expected));
    orun_value hollow = {.type = ORUN_STRING, .data = &(orun_string){NULL, 3}};
    fails(f, orun_set_input(f->session, "x", &hollow, &f->error), ORUN_ERROR_ARGUMENT, "strings is NULL");
    succeeds(f, set_rows(f, ramp, 3));
    run_gives(f, sums, 3);
    assert_null(orun_output(f->session, 1));
}

static void each_shape_is_planned_once(void **state) {
    struct fixture *f = *state;
    static const int rows[] = {1, 3, 0, 3, 1};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        succeeds(f, set_rows(f, ramp, rows[i]));
        run_gives(f, sums, rows[i]);
    }
    assert_int_equal(orun_session_describe(f->session).plans_built, 3);
}

static void inputs_are_read_in_place(void **state) {
    struct fixture *f = *state;
    float x[] = {1, 2};
    succeeds(f, set_rows(f, x, 1));
    run_gives(f, sums, 1);
    x[1] = -20;
    run_gives(f, (const float[]){11, 0}, 1);
}

static void outputs_go_to_a_buffer_that_fits(void **state) {
    struct fixture *f = *state;
    float y[4] = {0};
    fails(f, orun_set_output_buffer(f->session, "z", y, sizeof y, &f->error), ORUN_ERROR_ARGUMENT, "'z'");
    succeeds(f, orun_set_output_buffer(f->session, "y", y, sizeof y, &f->error));
    succeeds(f, set_rows(f, ramp, 2));
    run_gives(f, sums, 2);
    assert_ptr_equal(orun_output(f->session, 0)->data, y);
    succeeds(f, set_rows(f, ramp, 3));
    fails(f, orun_run(f->session, &f->error), ORUN_ERROR_ARGUMENT, "'y'");
    succeeds(f, orun_set_output_buffer(f->session, "y", NULL, 0, &f->error));
    run_gives(f, sums, 3);
}

static void an_output_can_be_the_next_input(void **state) {
    struct fixture *f = *state;
    succeeds(f, set_rows(f, ramp, 1));
    for (int step = 1; step <= 4; step++) {
        run_gives(f, (const float[]){1 + 10.0F * step, 2 + 20.0F * step}, 1);
        succeeds(f, orun_set_input(f->session, "x", orun_output(f->session, 0), &f->error));
    }
}

static void an_output_can_be_kept_and_its_memory_given_back(void **state) {
    struct fixture *f = *state;
    succeeds(f, set_rows(f, ramp, 1));
    run_gives(f, sums, 1);
    orun_block kept = orun_exchange_output_memory(f->session, 0, (orun_block){0});
    assert_ptr_equal(kept.data, orun_output(f->session, 0)->data);
    succeeds(f, set_rows(f, ramp + 2, 1));
    run_gives(f, sums + 2, 1);
    assert_memory_equal(kept.data, sums, 2 * sizeof *sums);
    counting_release(f, orun_exchange_output_memory(f->session, 0, kept).data);
    run_gives(f, sums + 2, 1);
    assert_ptr_equal(kept.data, orun_output(f->session, 0)->data);
}

static void a_default_can_be_overridden_and_restored(void **state) {
    struct fixture *f = *state;
    orun_value w = {.type = ORUN_FLOAT32, .shape = {1, {2}}, .data = ramp + 4};
    succeeds(f, set_rows(f, ramp, 1));
    run_gives(f, sums, 1);
    succeeds(f, orun_set_input(f->session, "w", &w, &f->error));
    run_gives(f, (const float[]){6, 8}, 1);
    succeeds(f, orun_set_input(f->session, "w", NULL, &f->error));
    run_gives(f, sums, 1);
}

static void run_digits(struct fixture *f, int batch) {
    static float pixels[BATCH * SIDE * SIDE];
    for (int i = 0; i < BATCH * SIDE * SIDE; i++)
        pixels[i] = (float)(i % 13) / 13;
    orun_value image = {.type = ORUN_FLOAT32, .shape = {4, {batch, 1, SIDE, SIDE}}, .data = pixels};
    succeeds(f, orun_set_input(f->session, "image", &image, &f->error));
    succeeds(f, orun_run(f->session, &f->error));
}

static void known_shapes_allocate_nothing(void **state) {
    struct fixture *f = *state;
    run_digits(f, 1);
    run_digits(f, BATCH);
    size_t before = f->allocations;
    run_digits(f, BATCH);
    run_digits(f, 1);
    assert_int_equal(f->allocations, before);
}

/* The rounding direction, and on x86-64 also the traps and the flushing of subnormals. */
static unsigned float_mode(void) {
#ifdef __x86_64__
    return _mm_getcsr() & ~_MM_EXCEPT_MASK;
#else
    return (unsigned)fegetround();
#endif
}

static void the_float_mode_is_left_as_found(void **state) {
    struct fixture *f = *state;
    static const int directions[] = {FE_UPWARD, FE_TONEAREST};
    for (int i = 0; i < 2; i++) {
        fesetround(directions[i]);
        unsigned before = float_mode();
        run_digits(f, 1 + i);
        assert_int_equal(float_mode(), before);
    }
}

#define ON_MODEL(test, path) cmocka_unit_test_prestate_setup_teardown(test, open_model, close_model, path)

int main(void) {
    static char digits[] = "models/digits.onnx";
    const struct CMUnitTest tests[] = {
        ON_MODEL(ports_are_listed, NULL),
        ON_MODEL(bad_files_are_refused, NULL),
        ON_MODEL(bad_inputs_are_explained_and_do_no_harm, NULL),
        ON_MODEL(each_shape_is_planned_once, NULL),
        ON_MODEL(inputs_are_read_in_place, NULL),
        ON_MODEL(outputs_go_to_a_buffer_that_fits, NULL),
        ON_MODEL(an_output_can_be_the_next_input, NULL),
        ON_MODEL(an_output_can_be_kept_and_its_memory_given_back, NULL),
        ON_MODEL(a_default_can_be_overridden_and_restored, NULL),
        ON_MODEL(known_shapes_allocate_nothing, digits),
        ON_MODEL(the_float_mode_is_left_as_found, digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
