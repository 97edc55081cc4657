/* The calls of the builder and the combinators: their errors, their memory, and what they leave unchanged. */
#include "models.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static orun_error error;

static void assert_fact(const orun_fact *fact, const char *expected) {
    char text[128];
    orun_fact_print(fact, text, sizeof text);
    assert_string_equal(text, expected);
}

/* The builder has failed by now, and finishing it gives that error. */
static void assert_refused(orun_builder *b, const char *fragment) {
    orun_graph *graph;
    orun_status status = orun_builder_status(b, NULL);
    assert_int_not_equal(status, ORUN_OK);
    assert_null(orun_build_fact(b, ORUN_NODE(b, "NoSuchOperator", orun_int(1))));
    assert_int_equal(orun_builder_finish(b, &graph, &error), status);
    assert_null(graph);
    if (!strstr(error.message, fragment))
        fail_msg("'%s' is not in: %s", fragment, error.message);
}

static orun_graph *finished(orun_builder *b) {
    orun_graph *graph;
    if (orun_builder_finish(b, &graph, &error))
        fail_msg("%s", error.message);
    return graph;
}

static void facts_are_known_after_each_call_in_both_directions(void **state) {
    (void)state;
    orun_builder *b = orun_builder_create(NULL);
    orun_term x = orun_build_input(b, "x", "float16[N,?]"), scaled = ORUN_NODE(b, "Mul", x, orun_float(1.5));
    assert_fact(orun_build_fact(b, scaled), "float16[N,?]");
    orun_term y = ORUN_NODE(b, "MatMul", scaled, orun_build_input(b, "w", "float32[4,M]"));
    assert_fact(orun_build_fact(b, y), "float32[N,M]");
    assert_fact(orun_build_fact(b, x), "float16[N,4]");
    orun_term flat = ORUN_NODE(b, "Reshape", y, ORUN_INTS(-1));
    assert_fact(orun_build_fact(b, ORUN_NODE(b, "Reshape", flat, ORUN_NODE(b, "Shape", y))), "float32[N,M]");
    orun_build_assume(b, y, "?[?,3]");
    assert_fact(orun_build_fact(b, flat), "float32[3*N]");
    orun_builder_free(b);
}

static void a_literal_takes_a_type_that_the_operator_allows(void **state) {
    (void)state;
    orun_builder *b = orun_builder_create(NULL);
    assert_fact(orun_build_fact(b, ORUN_NODE(b, "Add", orun_int(1), orun_int(2))), "int32[]");
    assert_fact(orun_build_fact(b, ORUN_NODE(b, "Sqrt", orun_int(2))), "float32[]");
    assert_fact(orun_build_fact(b, ORUN_NODE(b, "Add", orun_bool(true), ORUN_INTS(1, 2))), "int32[2]");
    orun_term sizes = orun_build_input(b, "sizes", "int32[2]");
    assert_fact(orun_build_fact(b, ORUN_NODE(b, "Expand", orun_float(1), sizes)), "float32[?,?]");
    orun_term large = orun_build_input(b, "large", "uint64[1]"),
              half = orun_build_input(b, "half", "float16[1]");
    assert_fact(orun_build_fact(b, ORUN_NODE(b, "Max", large, sizes, half)), "float16[2]");
    orun_builder_free(b);
}

/* Makes the calls on a builder `b` with an input `x`, and expects an error. */
#define REFUSES(fact, fragment, ...)                  \
    do {                                              \
        orun_builder *b = orun_builder_create(NULL);  \
        orun_term x = orun_build_input(b, "x", fact); \
        (void)x, __VA_ARGS__;                         \
        assert_refused(b, fragment);                  \
    } while (0)

static void a_bad_node_is_reported_at_its_call(void **state) {
    (void)state;
    const char *fact = "uint8[2,3]";
    REFUSES(fact, "there is no operator 'Rleu'", ORUN_NODE(b, "Rleu", x));
    REFUSES(fact, "use orun_build_constant", ORUN_NODE(b, "Constant", x));
    REFUSES(fact, "the Add that makes 'Add_1'", ORUN_NODE(b, "Add", x, ORUN_INTS(1, 2)));
    REFUSES(fact, "the literal 300 does not fit in uint8", ORUN_NODE(b, "Add", x, orun_int(300)));
    REFUSES("uint64[1]", "the literal -1 does not fit in uint64", ORUN_NODE(b, "Add", x, orun_int(-1)));
    REFUSES(fact, "uint8 and string have no common type; cast", ORUN_NODE(b, "Equal", x, orun_text("a")));
    REFUSES("?[2]", "unknown type", ORUN_NODE(b, "Add", x, orun_int(1)));
    REFUSES(fact, "input 1 is required", ORUN_NODE(b, "Add", x));
    REFUSES(fact, "takes at most 2", ORUN_NODE(b, "Add", x, x, x));
    REFUSES(fact, "'order' is not one", ORUN_NODE(b, "Transpose", x, orun_named("order", ORUN_INTS(1, 0))));
    REFUSES(fact, "'axis': expected an integer",
            ORUN_NODE(b, "Flatten", x, orun_named("axis", orun_float(1))));
    REFUSES(fact, "expected a literal", ORUN_NODE(b, "Flatten", x, orun_named("axis", x)));
    REFUSES(fact, "no output 1 among 1", ORUN_NODE(b, "Abs", orun_nth(x, 1)));
    REFUSES(fact, "0 outputs", ORUN_NODE(b, "Abs", x, orun_outputs(0)));
    REFUSES(fact, "its data is NULL", ORUN_NODE(b, "Add", x, orun_ints(NULL, 3)));
    const orun_value hollow = {ORUN_STRING, .data = &(orun_string){NULL, 3}};
    REFUSES(fact, "one of its strings is NULL", ORUN_NODE(b, "Identity", orun_tensor(&hollow)));
}

static void bad_ports_and_subgraphs_are_reported_at_their_call(void **state) {
    (void)state;
    const char *fact = "bool[]";
    REFUSES("float32[2,", "float32[2,", (void)0);
    REFUSES(fact, "already an input or output named 'x'", orun_build_output(b, "x", x));
    REFUSES(fact, "needs a name", orun_build_output(b, "", x));
    REFUSES(fact, "expected a value", orun_build_output(b, "y", orun_none()));
    REFUSES(fact, "so it cannot be float32", orun_build_assume(b, x, "float32"));
    REFUSES(fact, "none was begun", orun_build_end(b));
    REFUSES(fact, "at least one output", orun_build_begin(b), orun_build_end(b));
    REFUSES(fact, "a subgraph that has ended", orun_build_begin(b), x = ORUN_NODE(b, "Not", x),
            orun_build_output(b, "y", x), orun_build_end(b), ORUN_NODE(b, "Not", x));
    orun_term branch;
    REFUSES(fact, "serves one node", orun_build_begin(b), orun_build_output(b, "y", x),
            branch = orun_build_end(b),
            ORUN_NODE(b, "If", x, orun_named("then_branch", branch), orun_named("else_branch", branch)));
    orun_builder *other = orun_builder_create(NULL);
    REFUSES(fact, "another builder", ORUN_NODE(b, "Not", orun_build_input(other, "y", fact)));
    orun_builder_free(other);
    assert_refused(orun_builder_create(&(orun_builder_options){.opset = 9}), "13 or later");
    assert_refused(NULL, "out of memory");
}

enum { WIDTH = 16 };

/* y = scale * x, as a product whose weight is large enough to have a block of its own. */
static orun_status make_scaler(const orun_allocator *allocator, float scale, orun_graph **graph) {
    float weights[WIDTH][WIDTH] = {{0}};
    for (int i = 0; i < WIDTH; i++)
        weights[i][i] = scale;
    orun_builder *b = orun_builder_create(&(orun_builder_options){allocator, .name = "scaler"});
    orun_term w =
        orun_build_constant(b, "w", &(orun_value){ORUN_FLOAT32, {2, {WIDTH, WIDTH}}, .data = weights});
    orun_build_output(b, "y", ORUN_NODE(b, "MatMul", orun_build_input(b, "x", "float32[N,?]"), w));
    orun_build_metadata(b, "kind", "scaler");
    return orun_builder_finish(b, graph, &error);
}

static orun_status make_relu(const orun_allocator *allocator, orun_graph **graph) {
    orun_builder *b = orun_builder_create(&(orun_builder_options){allocator, .name = "relu", .opset = 13});
    orun_build_output(b, "y", ORUN_NODE(b, "Relu", orun_build_input(b, "x", "float32[N,?]")));
    return orun_builder_finish(b, graph, &error);
}

/* What a graph makes of a row of ones. The graph is freed before the run. */
static float consume(orun_graph *graph) {
    float ones[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        ones[i] = 1;
    orun_model *model;
    orun_session *session;
    assert_int_equal(orun_model_from_graph(graph, NULL, &model, NULL), ORUN_OK);
    orun_graph_free(graph);
    assert_int_equal(orun_session_create(model, &(orun_session_options){.threads = 1}, &session, NULL),
                     ORUN_OK);
    assert_int_equal(
        orun_set_input(session, "x", &(orun_value){ORUN_FLOAT32, {2, {1, WIDTH}}, .data = ones}, NULL),
        ORUN_OK);
    assert_int_equal(orun_run(session, NULL), ORUN_OK);
    float result = *(const float *)orun_output(session, 0)->data;
    orun_session_free(session);
    orun_model_free(model);
    return result;
}

static const orun_graph_info *info_of(orun_graph *graph) {
    const orun_graph_info *info;
    assert_int_equal(orun_graph_describe(graph, &info, NULL), ORUN_OK);
    return info;
}

static void operands_stay_usable_and_may_be_freed_in_any_order(void **state) {
    (void)state;
    struct tally tally = {0};
    orun_compose_options options = {.allocator = TALLYING(&tally)};
    orun_graph *triple, *nine, *twelve;
    assert_int_equal(make_scaler(options.allocator, 3, &triple), ORUN_OK);
    assert_int_equal(orun_compose(ORUN_CHAIN, (orun_graph *[]){triple, triple}, 2, &options, &nine, NULL),
                     ORUN_OK);
    assert_int_equal(orun_compose(ORUN_ADD, (orun_graph *[]){nine, triple}, 2, &options, &twelve, NULL),
                     ORUN_OK);
    assert_int_equal(info_of(twelve)->parameter_count, WIDTH * WIDTH);
    assert_int_equal(info_of(twelve)->metadata_count, 1);
    assert_ptr_equal(info_of(twelve)->nodes[0].inputs[1]->constant->data,
                     info_of(triple)->nodes[0].inputs[1]->constant->data);
    assert_true(consume(triple) == 3);
    assert_true(consume(twelve) == 12);
    assert_true(consume(nine) == 9);
    assert_int_equal(tally.live, 0);
}

static void a_sample_settles_a_width_that_no_model_knows(void **state) {
    (void)state;
    orun_graph *relu, *graph;
    assert_int_equal(make_relu(NULL, &relu), ORUN_OK);
    orun_graph *both[] = {relu, relu};
    orun_value wide = {.shape = {2, {5, 6}}}, narrow = {.shape = {2, {5, 3}}};
    const struct {
        orun_combinator combinator;
        orun_compose_options options;
        const char *input;
    } cases[] = {{ORUN_ADD, {.sample_outputs = &wide, .sample_output_count = 1}, "float32[N,6]"},
                 {ORUN_CONCAT, {.sample_outputs = &wide, .sample_output_count = 1}, "float32[N,3]"},
                 {ORUN_CHAIN, {.sample_inputs = &narrow, .sample_input_count = 1}, "float32[N,3]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(orun_compose(cases[i].combinator, both, 2, &cases[i].options, &graph, NULL),
                         ORUN_OK);
        assert_fact(info_of(graph)->inputs[0]->fact, cases[i].input);
        orun_graph_free(graph);
    }
    orun_compose_options at_odds = {NULL, NULL, &wide, &narrow, 1, 1};
    assert_int_equal(orun_compose(ORUN_ADD, both, 2, &at_odds, &graph, &error), ORUN_ERROR_MODEL);
    assert_non_null(strstr(error.message, "sample output 0 does not fit"));
    orun_graph_free(relu);
}

static bool discard(void *context, const void *bytes, size_t size) {
    (void)bytes, (void)size;
    return !context;
}

static void an_optimized_graph_is_refused(void **state) {
    (void)state;
    orun_graph *graph, *composed;
    assert_int_equal(make_scaler(NULL, 1, &graph), ORUN_OK);
    assert_int_equal(orun_graph_encode(graph, discard, &error, NULL), ORUN_ERROR_FILE);
    assert_int_equal(orun_graph_optimize(graph, NULL), ORUN_OK);
    assert_int_equal(orun_graph_encode(graph, discard, NULL, NULL), ORUN_ERROR_UNSUPPORTED);
    assert_int_equal(orun_compose(ORUN_ADD, &graph, 1, NULL, &composed, NULL), ORUN_ERROR_UNSUPPORTED);
    orun_graph_free(graph);
}

static size_t bytes_to_build(int count) {
    struct tally tally = {0};
    orun_builder *b = orun_builder_create(&(orun_builder_options){.allocator = TALLYING(&tally)});
    orun_term x = orun_build_input(b, "x", "float32[N,3]"), y = x;
    for (int i = 0; i < count; i++)
        y = ORUN_NODE(b, "Add", ORUN_NODE(b, "Mul", y, orun_float(i)), x);
    orun_build_output(b, "y", y);
    orun_graph_free(finished(b));
    return tally.bytes;
}

static void memory_grows_with_the_nodes_and_no_faster(void **state) {
    (void)state;
    assert_true(bytes_to_build(4000) < 5 * bytes_to_build(1000));
}

static orun_status wrap(const orun_allocator *allocator, const orun_graph *model, orun_graph **graph) {
    orun_builder *b = orun_builder_create(&(orun_builder_options){.allocator = allocator});
    orun_term x = orun_build_input(b, "x", "int8[N,?]"), flag = orun_build_input(b, "flag", "bool[]"),
              branches[2];
    for (int i = 0; i < 2; i++) {
        orun_build_begin(b);
        orun_build_output(b, "y", ORUN_MODEL(b, model, ORUN_NODE(b, "ReduceMax", x, ORUN_INTS(0))));
        branches[i] = orun_named(i ? "then_branch" : "else_branch", orun_build_end(b));
    }
    orun_term y = ORUN_NODE(b, "If", flag, branches[0], branches[1]);
    orun_build_output(b, "y", ORUN_NODE(b, "Unsqueeze", y, orun_named("axes", ORUN_INTS(0))));
    return orun_builder_finish(b, graph, &error);
}

struct file {
    size_t size;
    char bytes[1 << 14];
};

static bool append(void *context, const void *bytes, size_t size) {
    struct file *file = context;
    assert_true(size <= sizeof file->bytes - file->size);
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
    return true;
}

static orun_status use_everything(const orun_allocator *allocator) {
    struct file file = {0};
    orun_graph *graphs[6] = {0};
    orun_model *model = NULL;
    bool failed = make_scaler(allocator, 2, &graphs[0]) || make_relu(allocator, &graphs[1]) ||
                  orun_compose(ORUN_ADD, graphs, 2, &(orun_compose_options){.allocator = allocator},
                               &graphs[2], &error) ||
                  wrap(allocator, graphs[2], &graphs[3]) ||
                  orun_graph_encode(graphs[3], append, &file, &error) ||
                  orun_graph_load_memory(file.bytes, file.size, &(orun_options){.allocator = allocator},
                                         &graphs[4], &error) ||
                  orun_compose(ORUN_CONCAT, &graphs[4], 1, &(orun_compose_options){.allocator = allocator},
                               &graphs[5], &error) ||
                  orun_graph_save(graphs[4], "/dev/null", NULL, &error) ||
                  orun_model_from_graph(graphs[5], NULL, &model, &error);
    for (size_t i = 0; i < COUNT_OF(graphs); i++)
        orun_graph_free(graphs[i]);
    orun_model_free(model);
    return failed ? error.status : ORUN_OK;
}

static void each_failed_allocation_is_an_error_and_leaks_nothing(void **state) {
    (void)state;
    struct tally whole = {0};
    if (use_everything(TALLYING(&whole)))
        fail_msg("%s", error.message);
    for (size_t call = 1; call <= whole.calls; call++) {
        struct tally tally = {.failing_call = call};
        orun_status status = use_everything(TALLYING(&tally));
        if (status != ORUN_OK && status != ORUN_ERROR_MEMORY) /* a pool may do without a spare chunk */
            fail_msg("call %zu: %s", call, error.message);
        assert_int_equal(tally.live, 0);
    }
}

/* The output of one run is the input of the next three, and each must give the same result. */
static const orun_value *run_on_own_output(orun_builder *b, orun_value first, orun_model **model,
                                           orun_session **session) {
    orun_graph *graph = finished(b);
    assert_false(orun_model_from_graph(graph, NULL, model, &error) ||
                 orun_session_create(*model, NULL, session, &error) ||
                 orun_set_input(*session, "x", &first, &error) || orun_run(*session, &error) ||
                 orun_set_input(*session, "x", orun_output(*session, 0), &error));
    orun_graph_free(graph);
    for (int run = 0; run < 3; run++)
        assert_int_equal(orun_run(*session, &error), ORUN_OK);
    return orun_output(*session, 0);
}

static void strings_and_sequences_that_were_outputs_stay_set(void **state) {
    (void)state;
    orun_model *model = NULL;
    orun_session *session = NULL;
    orun_builder *b = orun_builder_create(NULL);
    orun_build_output(b, "y",
                      ORUN_NODE(b, "StringConcat", orun_text("<"), orun_build_input(b, "x", "string[]")));
    const orun_string *text =
        run_on_own_output(b, (orun_value){ORUN_STRING, .data = &(orun_string){"ab", 2}}, &model, &session)
            ->data;
    assert_int_equal(text->size, 4);
    assert_memory_equal(text->data, "<<ab", 4);
    orun_session_free(session);
    orun_model_free(model);

    b = orun_builder_create(NULL);
    orun_build_output(
        b, "y",
        ORUN_NODE(b, "SequenceInsert", orun_build_input(b, "x", "sequence<float32[1]>"), ORUN_FLOATS(7)));
    const orun_value *list =
        run_on_own_output(b, (orun_value){ORUN_FLOAT32, .kind = ORUN_SEQUENCE}, &model, &session);
    assert_int_equal(list->count, 2);
    assert_true(*(const float *)list->items[0].data == 7);
    orun_session_free(session);
    orun_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_are_known_after_each_call_in_both_directions),
        cmocka_unit_test(a_literal_takes_a_type_that_the_operator_allows),
        cmocka_unit_test(a_bad_node_is_reported_at_its_call),
        cmocka_unit_test(bad_ports_and_subgraphs_are_reported_at_their_call),
        cmocka_unit_test(operands_stay_usable_and_may_be_freed_in_any_order),
        cmocka_unit_test(a_sample_settles_a_width_that_no_model_knows),
        cmocka_unit_test(strings_and_sequences_that_were_outputs_stay_set),
        cmocka_unit_test(an_optimized_graph_is_refused),
        cmocka_unit_test(memory_grows_with_the_nodes_and_no_faster),
        cmocka_unit_test(each_failed_allocation_is_an_error_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
