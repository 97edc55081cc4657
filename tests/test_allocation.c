/* Once a session has run, it allocates nothing for the same shapes. test_control.c shows this of If, Loop and
 * Scan. */
#include "models.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_ELEMENTS = 1 << 16 };

static float numbers[MOST_ELEMENTS];

static int make_numbers(void **state) {
    (void)state;
    for (int i = 0; i < MOST_ELEMENTS; i++)
        numbers[i] = sinf((float)i) / 8;
    return 0;
}

static Onnx__NodeProto *weight(const char *name, orun_shape shape) {
    Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
    tensor.has_data_type = true, tensor.data_type = ORUN_FLOAT32;
    tensor.n_dims = (size_t)shape.rank, tensor.dims = draft(shape.dims, sizeof shape.dims);
    tensor.n_float_data = (size_t)orun_shape_count(&shape), tensor.float_data = numbers;
    Onnx__NodeProto *node = node_of("Constant", "", name);
    ATTRIBUTE(node, "value", TENSOR)->t = draft(&tensor, sizeof tensor);
    return node;
}

static Onnx__NodeProto *with_int(Onnx__NodeProto *node, char *name, int64_t number) {
    Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, INT);
    attribute->has_i = true, attribute->i = number;
    return node;
}

struct sighting {
    const char *kernel;
    bool seen;
};

static void look_for_kernel(void *context, const orun_step_event *event) {
    struct sighting *sighting = context;
    sighting->seen |= strstr(event->kernel, sighting->kernel) != NULL;
}

/* The graph reads `x`, and must run a kernel with the given word in its name. */
static void check(Onnx__GraphProto *graph, orun_shape shape, const char *kernel) {
    struct tally tally = {0};
    orun_error error;
    orun_model *model = NULL;
    if (load_draft(graph, &(orun_options){.allocator = TALLYING(&tally)}, &model, &error))
        fail_msg("%s", error.message);
    for (int threads = 1; threads <= 2; threads++) {
        orun_session *session = NULL;
        orun_value x = {.type = ORUN_FLOAT32, .shape = shape, .data = numbers};
        if (orun_session_create(model, &(orun_session_options){.threads = threads}, &session, &error) ||
            orun_set_input(session, "x", &x, &error) || orun_run(session, &error))
            fail_msg("%s", error.message);
        size_t calls = tally.calls;
        struct sighting sighting = {kernel, false};
        orun_set_profiler(session, look_for_kernel, &sighting);
        for (int run = 1; run <= 3; run++) {
            x.data = numbers + run;
            assert_int_equal(orun_set_input(session, "x", &x, NULL), ORUN_OK);
            assert_int_equal(orun_run(session, NULL), ORUN_OK);
        }
        assert_int_equal(tally.calls, calls);
        assert_true(sighting.seen);
        orun_session_free(session);
    }
    orun_model_free(model);
    assert_int_equal(tally.live, 0);
}

static void convolutions_allocate_nothing(void **state) {
    (void)state;
    check(GRAPH("x", "y", weight("dense", (orun_shape){4, {48, 48, 3, 3}}),
                weight("depthwise", (orun_shape){4, {48, 1, 3, 3}}),
                weight("pointwise", (orun_shape){4, {20, 96, 1, 1}}), node_of("Conv", "x dense", "a"),
                with_int(node_of("Conv", "x depthwise", "b"), "group", 48),
                with_int(node_of("Concat", "a b", "c"), "axis", 1), node_of("Conv", "c pointwise", "d"),
                node_of("Relu", "d", "e"), node_of("GlobalAveragePool", "e", "y")),
          (orun_shape){4, {2, 48, 26, 26}}, "winograd");
}

static void weights_that_are_packed_in_each_run_allocate_nothing(void **state) {
    (void)state;
    check(GRAPH("x", "y", node_of("MatMul", "x x", "y")), (orun_shape){2, {150, 150}}, "matmul");
}

static void an_lstm_allocates_nothing(void **state) {
    (void)state;
    check(GRAPH("x", "y", weight("w", (orun_shape){3, {1, 256, 40}}),
                weight("r", (orun_shape){3, {1, 256, 64}}),
                with_int(node_of("LSTM", "x w r", "y"), "hidden_size", 64)),
          (orun_shape){3, {30, 8, 40}}, "recurrent");
}

static void attention_allocates_nothing(void **state) {
    (void)state;
    check(GRAPH("x", "y", with_int(node_of("Attention", "x x x", "y"), "is_causal", 1)),
          (orun_shape){4, {2, 4, 70, 32}}, "attention");
}

static void a_shape_that_depends_on_data_allocates_nothing_while_it_stays(void **state) {
    (void)state;
    check(GRAPH("x", "y", node_of("Exp", "x", "positive"), node_of("NonZero", "positive", "places"),
                node_of("Transpose", "places", "y")),
          (orun_shape){2, {30, 40}}, "direct");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions_allocate_nothing),
        cmocka_unit_test(weights_that_are_packed_in_each_run_allocate_nothing),
        cmocka_unit_test(an_lstm_allocates_nothing),
        cmocka_unit_test(attention_allocates_nothing),
        cmocka_unit_test(a_shape_that_depends_on_data_allocates_nothing_while_it_stays),
    };
    return cmocka_run_group_tests(tests, make_numbers, NULL);
}
