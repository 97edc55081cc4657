/* Outputs that are tied to inputs. test_examples.py runs the attention operators in this way. */
#include "api/session.h"
#include "models.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static orun_error error;

#define MUST(call)                         \
    do {                                   \
        if (call)                          \
            fail_msg("%s", error.message); \
    } while (0)

#define REFUSED(call, words)                           \
    do {                                               \
        assert_int_not_equal(call, ORUN_OK);           \
        assert_non_null(strstr(error.message, words)); \
    } while (0)

struct fixture {
    orun_model *model;
    orun_session *session;
};

/* Ties `present` to `past`. */
static struct fixture open_tied(Onnx__GraphProto *graph, const orun_options *options,
                                const orun_value *start) {
    struct fixture fixture = {NULL, NULL};
    MUST(
        load_draft(graph, options, &fixture.model, &error) ||
        orun_session_create(fixture.model, &(orun_session_options){.threads = 1}, &fixture.session, &error) ||
        orun_tie(fixture.session, "present", "past", &error) ||
        orun_set_input(fixture.session, "past", start, &error));
    return fixture;
}

static void close_tied(struct fixture fixture) {
    orun_session_free(fixture.session);
    orun_model_free(fixture.model);
}

static const float *floats(const orun_session *session, size_t output) {
    return orun_output(session, output)->data;
}

static void a_state_is_carried_and_reset_without_allocating(void **unused) {
    (void)unused;
    struct tally tally = {0};
    const orun_value one = {.type = ORUN_FLOAT32, .data = &(float){1}};
    struct fixture f = open_tied(GRAPH("past", "present", node_of("Add", "past past", "present")),
                                 &(orun_options){.allocator = TALLYING(&tally)}, &one);
    size_t calls = 0;
    for (int run = 0; run < 12; run++) {
        if (run % 4 == 0)
            orun_reset_state(f.session);
        MUST(orun_run(f.session, &error));
        assert_true(*floats(f.session, 0) == (float)(2 << run % 4));
        calls = run < 2 ? tally.calls : calls;
    }
    assert_int_equal(tally.calls, calls);

    MUST(orun_set_input(f.session, "past", orun_output(f.session, 0), &error)); /* a new start, of 16 */
    for (int run = 0; run < 3; run++)
        MUST(orun_run(f.session, &error));
    orun_reset_state(f.session);
    MUST(orun_run(f.session, &error));
    assert_true(*floats(f.session, 0) == 32);
    close_tied(f);
}

enum { HEADS = 3, SIZE = 2, MOST_ADDED = 40 };

static const orun_value empty = {.type = ORUN_FLOAT32, .shape = {3, {HEADS, 0, SIZE}}};

static Onnx__NodeProto *concat(const char *inputs, const char *output, int64_t axis) {
    Onnx__NodeProto *node = node_of("Concat", inputs, output);
    Onnx__AttributeProto *attribute = ATTRIBUTE(node, "axis", INT);
    attribute->has_i = true, attribute->i = axis;
    return node;
}

/* Small whole numbers, whose sums are exact. */
static float element(int64_t head, int64_t position, int64_t column) {
    return (float)((position * 7 + head * 3 + column) % 251);
}

static orun_status extend(orun_session *session, int64_t length, int64_t added) {
    static float data[HEADS * MOST_ADDED * SIZE];
    for (int64_t i = 0; i < HEADS * added * SIZE; i++)
        data[i] = element(i / SIZE / added, length + i / SIZE % added, i % SIZE);
    orun_value x = {.type = ORUN_FLOAT32, .shape = {3, {HEADS, added, SIZE}}, .data = data};
    return orun_set_input(session, "x", &x, &error) ? error.status : orun_run(session, &error);
}

/* Output 0 is the sum of the cache, which is output 1. */
static void check_cache(const orun_session *session, int64_t length, bool look) {
    const float *cache = look ? floats(session, 1) : NULL;
    float sum = 0;
    for (int64_t i = 0; i < HEADS * length * SIZE; i++) {
        float expected = element(i / SIZE / length, i / SIZE % length, i % SIZE);
        assert_true(!cache || cache[i] == expected);
        sum += expected;
    }
    assert_true(*floats(session, 0) == sum);
    assert_true(!look || orun_output(session, 1)->shape.dims[1] == length);
}

static Onnx__NodeProto *branches(const char *condition, const char *outputs, Onnx__GraphProto *then,
                                 Onnx__GraphProto *otherwise) {
    Onnx__NodeProto *node = node_of("If", condition, outputs);
    ATTRIBUTE(node, "then_branch", GRAPH)->g = then;
    ATTRIBUTE(node, "else_branch", GRAPH)->g = otherwise;
    return node;
}

/* Of x and its past, if `c` is not 0; and else as `otherwise` says. */
static Onnx__GraphProto *merged_graph(const char *c, Onnx__GraphProto *otherwise) {
    Onnx__NodeProto *cast = node_of("Cast", "c", "cached");
    Onnx__AttributeProto *to = ATTRIBUTE(cast, "to", INT);
    to->has_i = true, to->i = ORUN_BOOL;
    return GRAPH("past x", "sum present", node_of("Size", c, "c"), cast,
                 branches("cached", "present", GRAPH("", "longer", concat("past x", "longer", 1)), otherwise),
                 node_of("ReduceSum", "present", "sum"));
}

enum { GROWING_FORMS = 6, FORMS = 9 };

static Onnx__GraphProto *cache_graph(int form) {
    Onnx__NodeProto *sum = node_of("ReduceSum", "present", "sum");
    switch (form) {
    case 0:
        return GRAPH("past x", "sum present", concat("past x", "present", 1), sum);
    case 1: /* the new part is computed in its place */
        return GRAPH("past x", "sum present", node_of("Relu", "x", "r"), concat("past r", "present", -2),
                     sum);
    case 2: /* a later plan reads the cache */
        return GRAPH("past x", "sum present where", concat("past x", "present", 1),
                     node_of("NonZero", "x", "where"), sum);
    case 3: /* as in a merged decoder */
        return merged_graph("past", GRAPH("", "first", node_of("Relu", "x", "first")));
    case 4: /* both branches extend it */
        return merged_graph("x", GRAPH("", "other", concat("past x", "other", -2)));
    case 5:
        return merged_graph(
            "past", GRAPH("", "inner",
                          branches("cached", "inner", GRAPH("", "never", node_of("Neg", "x", "never")),
                                   GRAPH("", "deep", concat("past x", "deep", 1)))));
    case 6: /* the rest cannot grow in place */
        return merged_graph("x", GRAPH("", "same", node_of("Identity", "past", "same")));
    case 7:
        return GRAPH("past x", "sum present where", concat("past x", "present", 1),
                     node_of("NonZero", "present", "where"), sum);
    default:
        return GRAPH("past x", "sum present old", concat("past x", "present", 1),
                     node_of("Neg", "past", "old"), sum);
    }
}

static void a_cache_holds_all_that_was_added(void **unused) {
    (void)unused;
    static const int64_t additions[] = {0, 5, 1, 1, 0, MOST_ADDED, 1, 3, 1};
    for (int form = 0; form < 2 * FORMS; form++) {
        struct fixture f = open_tied(cache_graph(form / 2), &(orun_options){.no_optimize = form % 2}, &empty);
        for (int64_t run = 0, length = 0; run < 150; run++) {
            int64_t added = additions[run % (int64_t)COUNT_OF(additions)];
            if (run == 100) {
                orun_reset_state(f.session);
                length = 0;
            }
            MUST(extend(f.session, length, added));
            check_cache(f.session, length += added, run % 13 == 0);
        }
        close_tied(f);
    }
}

static void count_copied(void *context, const orun_step_event *event) {
    *(double *)context += strcmp(event->op, "Concat") == 0 ? event->bytes : 0;
}

static void a_token_costs_no_copy_of_the_past(void **unused) {
    (void)unused;
    enum { TOKENS = 2000, TOKEN_BYTES = (size_t)HEADS * SIZE * sizeof(float), MOST_MOVES = 8 };
    for (int form = 0; form < GROWING_FORMS; form++) {
        struct fixture f = open_tied(cache_graph(form), NULL, &empty);
        double bytes = 0;
        int moves = 0;
        orun_set_profiler(f.session, count_copied, &bytes);
        for (int length = 0; length < TOKENS; length++) {
            const void *before = f.session->ties->state.value.data;
            MUST(extend(f.session, length, 1));
            moves += f.session->ties->state.value.data != before;
        }
        check_cache(f.session, TOKENS, true);
        assert_true(moves < TOKENS / 64);
        assert_true(bytes < 2.0 * MOST_MOVES * TOKENS * TOKEN_BYTES); /* a move reads and writes */
        close_tied(f);
    }
}

static int plans_from(const orun_session *session, const char *output) {
    int count = 0;
    FOR_EACH_NODE (node, session->executor->program->module->main)
        if (strcmp(node->outputs[0]->name, output) == 0)
            count += (int)session->executor->sites[node->position].cache.plans.count;
    return count;
}

static void what_the_length_does_not_reach_is_planned_once(void **unused) {
    (void)unused;
    const orun_value identity = {
        .type = ORUN_FLOAT32, .shape = {2, {SIZE, SIZE}}, .data = (float[]){1, 0, 0, 1}};
    const orun_value unit = {.type = ORUN_FLOAT32, .shape = {2, {1, 1}}, .data = &(float){1}};
    struct fixture f =
        open_tied(GRAPH("past x w u", "after present", node_of("MatMul", "x w", "before"),
                        concat("past before", "present", 1), node_of("ReduceSum", "present", "sum"),
                        node_of("MatMul", "sum u", "after")),
                  NULL, &empty);
    MUST(orun_set_input(f.session, "w", &identity, &error) || orun_set_input(f.session, "u", &unit, &error));
    for (int length = 0; length < 20; length++) {
        MUST(extend(f.session, length, 1));
        check_cache(f.session, length + 1, false);
    }
    assert_in_range(plans_from(f.session, "before"), 1, 3); /* the first two runs find the seams */
    assert_int_equal(plans_from(f.session, "after"), 1);
    close_tied(f);
}

static void fail_each_allocation(int form) {
    struct tally tally = {0};
    struct fixture f = open_tied(cache_graph(form), &(orun_options){.allocator = TALLYING(&tally)}, &empty);
    int failures = 0;
    for (int length = 0; length < 70; length++) {
        for (size_t call = 1; tally.failing_call = tally.calls + call, extend(f.session, length, 1); call++) {
            assert_int_equal(error.status, ORUN_ERROR_MEMORY);
            assert_null(orun_output(f.session, 1));
            failures++;
        }
        check_cache(f.session, length + 1, length == 69);
    }
    assert_in_range(failures, 1, 69); /* only the first plans and a cache that moves take memory */
    close_tied(f);
    assert_int_equal(tally.live, 0);
}

static void a_run_that_fails_leaves_the_state(void **unused) {
    (void)unused;
    fail_each_allocation(2);
    fail_each_allocation(3);
}

static void a_tie_may_be_added_later(void **unused) {
    (void)unused;
    const orun_value one = {.type = ORUN_FLOAT32, .data = &(float){1}};
    struct fixture f =
        open_tied(GRAPH("past x n", "sum present doubled", concat("past x", "present", 1),
                        node_of("ReduceSum", "present", "sum"), node_of("Add", "n n", "doubled")),
                  NULL, &empty);
    MUST(orun_set_input(f.session, "n", &one, &error) || extend(f.session, 0, 3));
    MUST(orun_set_input(f.session, "n", orun_output(f.session, 2), &error) ||
         orun_tie(f.session, "doubled", "n", &error) || extend(f.session, 3, 1) || extend(f.session, 4, 1));
    check_cache(f.session, 5, true);
    assert_true(*floats(f.session, 2) == 8);
    close_tied(f);
}

static void two_branches_hold_their_weights_once(void **unused) {
    (void)unused;
    Onnx__NodeProto *weights = node_of("ConstantOfShape", "shape", "w"),
                    *shape = node_of("Constant", "", "shape");
    Onnx__AttributeProto *sizes = ATTRIBUTE(shape, "value_ints", INTS);
    sizes->n_ints = 2, sizes->ints = (int64_t[]){SIZE, SIZE};
    struct fixture f =
        open_tied(GRAPH("past x c", "present", shape, weights,
                        branches("c", "present", GRAPH("", "a", node_of("MatMul", "past w", "a")),
                                 GRAPH("", "b", node_of("MatMul", "x w", "b")))),
                  NULL, NULL);
    const struct attribute *both = f.model->program.module->main->last->attributes;
    assert_true(both[0].graph->last->inputs[1]->packed);
    assert_ptr_equal(both[0].graph->last->inputs[1], both[1].graph->last->inputs[1]);
    close_tied(f);
}

static void bad_ties_are_refused(void **unused) {
    (void)unused;
    float buffer;
    struct fixture f = open_tied(GRAPH("past x", "present list", node_of("Relu", "past", "present"),
                                       node_of("SequenceConstruct", "x", "list")),
                                 NULL, NULL);
    REFUSED(orun_tie(f.session, "absent", "x", &error), "no output named 'absent'");
    REFUSED(orun_tie(f.session, "present", "x", &error), "'present' cannot be tied: it is tied already");
    REFUSED(orun_tie(f.session, "list", "x", &error), "not a tensor");
    REFUSED(orun_set_output_buffer(f.session, "present", &buffer, sizeof buffer, &error), "is tied");
    REFUSED(extend(f.session, 0, 1), "missing input 'past'");
    close_tied(f);

    const orun_shape_option fixed = {"past", "3,0,2"};
    f = open_tied(cache_graph(0), &(orun_options){.shapes = &fixed, .shape_count = 1}, &empty);
    MUST(extend(f.session, 0, 1));
    REFUSED(extend(f.session, 1, 1), "it is tied to output 'present'");
    close_tied(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_state_is_carried_and_reset_without_allocating),
        cmocka_unit_test(a_cache_holds_all_that_was_added),
        cmocka_unit_test(a_token_costs_no_copy_of_the_past),
        cmocka_unit_test(what_the_length_does_not_reach_is_planned_once),
        cmocka_unit_test(a_run_that_fails_leaves_the_state),
        cmocka_unit_test(a_tie_may_be_added_later),
        cmocka_unit_test(two_branches_hold_their_weights_once),
        cmocka_unit_test(bad_ties_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
