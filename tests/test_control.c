/* What control flow costs in memory and in plans, and the session's seed: what the command line cannot show.
 */
#include "models.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Onnx__NodeProto *with_graph(Onnx__NodeProto *node, char *name, Onnx__GraphProto *graph) {
    ATTRIBUTE(node, name, GRAPH)->g = graph;
    return node;
}

/* A Loop that swaps two values and stacks their sum from within an If, and a Scan across the result. */
static Onnx__GraphProto *tensor_loops(void) {
    Onnx__NodeProto *choice = node_of("If", "go", "sum");
    with_graph(choice, "then_branch", GRAPH("", "t", node_of("Add", "a b", "t")));
    with_graph(choice, "else_branch", GRAPH("", "e", node_of("Sub", "a b", "e")));
    Onnx__NodeProto *loop = node_of("Loop", "n - x x", "p q sums"), *scan = node_of("Scan", "sums", "y");
    with_graph(loop, "body", GRAPH("i go a b", "go b a sum", choice));
    with_graph(scan, "body", GRAPH("column", "twice", node_of("Add", "column column", "twice")));
    Onnx__AttributeProto *count = ATTRIBUTE(scan, "num_scan_inputs", INT);
    count->has_i = true, count->i = 1;
    Onnx__AttributeProto *axes = ATTRIBUTE(scan, "scan_input_axes", INTS);
    axes->n_ints = 1, axes->ints = draft(&(int64_t){1}, sizeof(int64_t));
    return GRAPH("n x", "y", loop, scan);
}

/* Each turn adds a member at the back, the front and the back. */
static Onnx__GraphProto *sequence_loop(void) {
    Onnx__GraphProto *body =
        GRAPH("i go s", "go s3", node_of("Sub", "i i", "zero"), node_of("SequenceInsert", "s x", "s1"),
              node_of("SequenceInsert", "s1 x zero", "s2"), node_of("SequenceInsert", "s2 x", "s3"));
    Onnx__GraphProto *same = GRAPH("member", "copy", node_of("Identity", "member", "copy"));
    return GRAPH("n x", "y", node_of("SequenceEmpty", "", "empty"),
                 with_graph(node_of("Loop", "n - empty", "all"), "body", body),
                 with_graph(node_of("SequenceMap", "all", "y"), "body", same));
}

/* Each turn counts from its own number, and takes a window of a list there. */
static Onnx__GraphProto *sliding_loop(void) {
    Onnx__GraphProto *body =
        GRAPH("i go", "go window", node_of("Add", "i one", "next"), node_of("Range", "i next one", "starts"),
              node_of("Add", "starts one", "ends"), node_of("Slice", "list starts ends", "window"));
    return GRAPH("n x", "y", node_of("Div", "n n", "one"), node_of("Sub", "n n", "zero"),
                 node_of("Range", "zero n one", "list"),
                 with_graph(node_of("Loop", "n -", "y"), "body", body));
}

struct fixture {
    struct tally tally;
    orun_model *model;
    orun_session *session;
};

static bool start(struct fixture *f, Onnx__GraphProto *graph, uint64_t seed) {
    orun_options options = {.allocator = TALLYING(&f->tally)};
    return load_draft(graph, &options, &f->model, NULL) == ORUN_OK &&
           orun_session_create(f->model, &(orun_session_options){1, .seed = seed}, &f->session, NULL) ==
               ORUN_OK;
}

static orun_status run(struct fixture *f, int64_t turns) {
    static const float x[] = {1, 2, 3};
    orun_set_input(f->session, "n", &(orun_value){.type = ORUN_INT64, .data = &turns}, NULL);
    orun_set_input(f->session, "x", &(orun_value){.type = ORUN_FLOAT32, .shape = {1, {3}}, .data = x}, NULL);
    return orun_run(f->session, NULL);
}

static void stop(struct fixture *f) {
    orun_session_free(f->session);
    orun_model_free(f->model);
    assert_int_equal(f->tally.live, 0);
}

static void a_second_run_allocates_nothing(void **state) {
    (void)state;
    struct fixture f = {0};
    assert_true(start(&f, tensor_loops(), 0));
    assert_int_equal(run(&f, 1000), ORUN_OK);
    size_t calls = f.tally.calls;
    assert_int_equal(run(&f, 1000), ORUN_OK);
    assert_int_equal(f.tally.calls, calls);
    assert_true(((const float *)orun_output(f.session, 0)->data)[2999] == 12);
    stop(&f);
}

static void more_turns_take_no_more_plans_and_only_linear_memory(void **state) {
    (void)state;
    Onnx__GraphProto *(*const graphs[])(void) = {tensor_loops, sequence_loop, sliding_loop};
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        size_t bytes[2], plans[2];
        for (int large = 0; large < 2; large++) {
            struct fixture f = {0};
            assert_true(start(&f, graphs[i](), 0));
            assert_int_equal(run(&f, large ? 5000 : 500), ORUN_OK);
            bytes[large] = f.tally.bytes;
            plans[large] = orun_session_describe(f.session).plans_built;
            stop(&f);
        }
        assert_int_equal(plans[1], plans[0]);
        assert_in_range(bytes[1], bytes[0], 20 * bytes[0]);
    }
}

static void any_allocation_may_fail_and_the_session_still_works(void **state) {
    (void)state;
    Onnx__GraphProto *(*const graphs[])(void) = {tensor_loops, sequence_loop, sliding_loop};
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        for (size_t failing = 1, calls = 1; failing <= calls; failing++) {
            struct fixture f = {.tally.failing_call = failing};
            orun_status status = start(&f, graphs[i](), 0) ? run(&f, 40) : ORUN_OK;
            calls = f.tally.calls + (f.tally.calls >= failing);
            if (status != ORUN_OK) {
                assert_int_equal(status, ORUN_ERROR_MEMORY);
                assert_int_equal(run(&f, 40), ORUN_OK);
            }
            stop(&f);
        }
    }
}

static float first_draw(const struct fixture *f, size_t output) {
    return *(const float *)orun_output(f->session, output)->data;
}

static void draws_follow_from_the_seed_of_the_session(void **state) {
    (void)state;
    const uint64_t seeds[] = {1, 1, 2};
    float draws[COUNT_OF(seeds)][2];
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        struct fixture f = {0};
        Onnx__GraphProto *graph = GRAPH("n x", "y z", node_of("RandomUniformLike", "x", "y"),
                                        node_of("RandomUniformLike", "x", "z"));
        assert_true(start(&f, graph, seeds[i]));
        for (int pass = 0; pass < 2; pass++) {
            assert_int_equal(run(&f, 0), ORUN_OK);
            draws[i][pass] = first_draw(&f, 0);
            assert_true(first_draw(&f, 1) != draws[i][pass]);
        }
        assert_true(draws[i][0] != draws[i][1]);
        stop(&f);
    }
    assert_true(draws[0][0] == draws[1][0] && draws[0][1] == draws[1][1] && draws[0][0] != draws[2][0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_run_allocates_nothing),
        cmocka_unit_test(more_turns_take_no_more_plans_and_only_linear_memory),
        cmocka_unit_test(any_allocation_may_fail_and_the_session_still_works),
        cmocka_unit_test(draws_follow_from_the_seed_of_the_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
