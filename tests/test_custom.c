/* Custom operators, through the public API. */
#include "base/error.h"
#include "models.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const float numbers[] = {1, 2, 3};
static const orun_value x = {.type = ORUN_FLOAT32, .shape = {1, {3}}, .data = numbers};

struct outcome {
    orun_model *model;
    orun_session *session;
    orun_error error;
};

/* Runs a graph from "x", with one operator in the domain "my". */
static orun_status attempt(struct outcome *outcome, orun_custom_op custom, Onnx__GraphProto *graph) {
    char domain[] = "my";
    custom.domain = custom.domain ? custom.domain : domain;
    *outcome = (struct outcome){0};
    orun_options options = {.custom_ops = &custom, .custom_op_count = 1};
    TRY(load_draft(graph, &options, &outcome->model, &outcome->error));
    memset(&custom, 0, sizeof custom); /* loading has copied it */
    TRY(orun_session_create(outcome->model, &(orun_session_options){.threads = 1}, &outcome->session, NULL));
    TRY(orun_set_input(outcome->session, "x", &x, &outcome->error));
    return orun_run(outcome->session, &outcome->error);
}

static void release(struct outcome *outcome) {
    orun_session_free(outcome->session);
    orun_model_free(outcome->model);
}

static void expect_error(orun_custom_op custom, Onnx__GraphProto *graph, orun_status status,
                         const char *text) {
    struct outcome outcome;
    assert_int_equal(attempt(&outcome, custom, graph), status);
    if (!strstr(outcome.error.message, text))
        fail_msg("\"%s\" is not in \"%s\"", text, outcome.error.message);
    release(&outcome);
}

static void infer_like_input(orun_call *call, void *context) {
    (void)context;
    orun_fact *input = orun_call_input_fact(call, 0), *output = orun_call_output_fact(call, 0);
    orun_require_type(call, output, orun_fact_type(input));
    orun_require_rank(call, output, orun_fact_rank(input));
    orun_require_dim(call, output, -1, orun_fact_dim(input, 0));
    orun_require_same_shape(call, input, orun_call_input_fact(call, 1));
}

/* Scales by the context and an attribute, and gives the attribute "label" as a second output. */
static void compute_scale(orun_call *call, void *context) {
    const orun_value *input = orun_call_input(call, 0);
    assert_null(orun_call_input(call, 1));
    float *scaled = orun_call_output(call, 0, ORUN_FLOAT32, &input->shape);
    for (int i = 0; i < input->shape.dims[0]; i++)
        scaled[i] = ((const float *)input->data)[i] * *(float *)context * (float)orun_call_int(call, "by", 1);
    orun_value label = {.data = &(orun_string){"none", 4}};
    if (orun_call_attribute(call, "label", &label))
        assert_true(label.type == ORUN_STRING && label.shape.rank == 0);
    const orun_string *text = label.data;
    orun_string *copy = orun_call_output(call, 1, ORUN_STRING, &label.shape);
    *copy = (orun_string){memcpy(orun_call_allocate(call, text->size), text->data, text->size), text->size};
}

static float half = 0.5F;
static const orun_custom_op scale = {.name = "Scale",
                                     .inputs = 1,
                                     .optional_inputs = 1,
                                     .outputs = 2,
                                     .attributes = "by:int label:string",
                                     .infer = infer_like_input,
                                     .compute = compute_scale,
                                     .context = &half};

static void it_reads_attributes_and_runs_among_other_nodes(void **state) {
    (void)state;
    Onnx__NodeProto *node = node_of("my.Scale", "twice -", "scaled label");
    Onnx__AttributeProto *by = ATTRIBUTE(node, "by", INT), *label = ATTRIBUTE(node, "label", STRING);
    by->has_i = true, by->i = 6;
    label->has_s = true, label->s = (ProtobufCBinaryData){2, (uint8_t *)"hi"};
    struct outcome outcome;
    Onnx__GraphProto *graph =
        GRAPH("x", "y label", node_of("Add", "x x", "twice"), node, node_of("my.Scale", "scaled", "y"));
    assert_int_equal(attempt(&outcome, scale, graph), ORUN_OK);
    assert_memory_equal(orun_output(outcome.session, 0)->data, ((float[]){3, 6, 9}), sizeof numbers);
    assert_memory_equal(((const orun_string *)orun_output(outcome.session, 1)->data)->data, "hi", 2);
    release(&outcome);
}

static void nodes_are_held_to_the_signature(void **state) {
    (void)state;
    Onnx__NodeProto *node = node_of("my.Scale", "x", "y");
    ATTRIBUTE(node, "bias", INT);
    expect_error(scale, GRAPH("x", "y", node), ORUN_ERROR_UNSUPPORTED, "'bias'");
    expect_error(scale, GRAPH("x", "y", node_of("my.Scale", "x x x", "y")), ORUN_ERROR_MODEL, "at most 2");
    expect_error(scale, GRAPH("x", "y", node_of("your.Scale", "x", "y")), ORUN_ERROR_UNSUPPORTED,
                 "your.Scale");
    expect_error(scale,
                 GRAPH("x", "y", node_of("SequenceConstruct", "x", "s"), node_of("my.Scale", "s", "y")),
                 ORUN_ERROR_MODEL, "must be a tensor");
}

enum fault_made { REPORTS, FORGETS, WRONG_SHAPE, WRONG_TYPE, NO_TYPE, WRONG_INDEX, WRONG_RANK };

static void compute_badly(orun_call *call, void *context) {
    enum fault_made fault = *(const enum fault_made *)context;
    if (fault == REPORTS) {
        orun_call_fail(call, "no %s today", "luck");
        orun_call_fail(call, "a later error");
    }
    orun_shape shape = {fault == WRONG_RANK ? 99 : 1, {fault == WRONG_SHAPE ? 4 : 3}};
    orun_type type = fault == WRONG_TYPE ? ORUN_INT32 : fault == NO_TYPE ? ORUN_DYN_TYPE : ORUN_FLOAT32;
    if (fault != FORGETS)
        assert_null(orun_call_output(call, fault == WRONG_INDEX ? 2 : 0, type, &shape));
}

static void a_compute_function_that_fails_or_errs_fails_the_run(void **state) {
    (void)state;
    struct {
        enum fault_made fault;
        orun_status status;
        const char *text;
    } cases[] = {
        {REPORTS, ORUN_ERROR_INPUT, "the Scale that makes 'y': no luck today"},
        {FORGETS, ORUN_ERROR_ARGUMENT, "did not make output 0"},
        {WRONG_SHAPE, ORUN_ERROR_ARGUMENT, "float32[4], but its rule says float32[3]"},
        {WRONG_TYPE, ORUN_ERROR_ARGUMENT, "int32[3], but its rule says float32[3]"},
        {NO_TYPE, ORUN_ERROR_ARGUMENT, "no element type"},
        {WRONG_INDEX, ORUN_ERROR_ARGUMENT, "output 2"},
        {WRONG_RANK, ORUN_ERROR_ARGUMENT, "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        orun_custom_op custom = scale;
        custom.compute = compute_badly, custom.context = &cases[i].fault;
        expect_error(custom, GRAPH("x", "y", node_of("my.Scale", "x", "y")), cases[i].status, cases[i].text);
    }
}

static void descriptors_are_checked(void **state) {
    (void)state;
    const struct {
        orun_custom_op custom;
        const char *text;
    } cases[] = {
        {{.outputs = 1}, "needs a domain"},
        {{.name = "A"}, "out of range"},
        {{.name = "A", .inputs = 32, .outputs = 1}, "out of range"},
        {{.name = "A", .outputs = 1, .attributes = "axis"}, "attributes"},
        {{.name = "A", .outputs = 1, .attributes = "axis b:int"}, "attributes"},
        {{.name = "A", .outputs = 1, .attributes = "body:graph"}, "attributes"},
        {{.domain = "", .name = "Add", .outputs = 1}, "another operator"},
        {{.domain = "onnxrun", .name = "A", .outputs = 1}, "reserved"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        orun_custom_op custom = cases[i].custom;
        custom.compute = compute_scale;
        expect_error(custom, GRAPH("x", "y", node_of("Add", "x x", "y")), ORUN_ERROR_ARGUMENT, cases[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_attributes_and_runs_among_other_nodes),
        cmocka_unit_test(nodes_are_held_to_the_signature),
        cmocka_unit_test(a_compute_function_that_fails_or_errs_fails_the_run),
        cmocka_unit_test(descriptors_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
