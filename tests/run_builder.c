/* Saves models for the Python tests to judge, through the shared library:
 *
 *     run_builder build SAMPLE FILE              one of the samples below
 *     run_builder save MODEL FILE [NAME=DIMS]    loads a model and saves it again
 *     run_builder split MODEL FILE               the same, with external data */
#include <onnxrun/onnxrun.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>

static void promoted(orun_builder *b) {
    orun_term bytes = orun_build_input(b, "bytes", "uint8[N,3]"),
              half = orun_build_input(b, "half", "float16[3]");
    orun_term signed_bytes = ORUN_NODE(b, "Cast", bytes, orun_named("to", orun_int(ORUN_INT8)));
    orun_build_output(b, "scaled", ORUN_NODE(b, "Div", bytes, orun_float(255)));
    orun_build_output(b, "halves", ORUN_NODE(b, "Add", half, orun_float(1.5)));
    orun_build_output(b, "shorts", ORUN_NODE(b, "Sub", bytes, signed_bytes));
    orun_build_output(b, "chosen",
                      ORUN_NODE(b, "Where", ORUN_NODE(b, "Greater", bytes, orun_int(50)), bytes, half));
    orun_build_output(b, "power", ORUN_NODE(b, "Pow", orun_int(2), half));
    orun_build_output(b, "clipped", ORUN_NODE(b, "Clip", bytes, orun_none(), orun_int(40)));
    orun_build_output(b, "same", bytes);
    orun_build_metadata(b, "author", "nobody");
}

static void reduced(orun_builder *b) {
    orun_term x = orun_build_input(b, "x", "int8[2,N]");
    orun_build_output(b, "sum",
                      ORUN_NODE(b, "ReduceSum", x, ORUN_INTS(1), orun_named("keepdims", orun_int(0))));
}

/* With attributes where the opset has inputs, or no longer has anything. */
static void old_fashioned(orun_builder *b) {
    orun_term x = ORUN_NODE(b, "Unsqueeze", orun_build_input(b, "x", "float32[2,4]"),
                            orun_named("axes", ORUN_INTS(0, 1)));
    x = ORUN_NODE(b, "Upsample", x, ORUN_FLOATS(1, 1, 2, 1));
    orun_term halves = ORUN_NODE(b, "Split", x, orun_named("axis", orun_int(-1)), orun_outputs(2));
    orun_build_output(b, "y", ORUN_NODE(b, "Sub", halves, orun_nth(halves, 1)));
}

/* With operators of a later opset and of other domains. */
static void mixed(orun_builder *b) {
    orun_term x =
        ORUN_NODE(b, "RMSNormalization", orun_build_input(b, "x", "float32[N,2]"), ORUN_FLOATS(1, 2));
    x = ORUN_NODE(b, "ai.onnx.ml.Scaler", x, orun_named("scale", ORUN_INTS(2, 3)),
                  orun_named("offset", ORUN_FLOATS(0.5, 0)));
    orun_build_output(b, "y", ORUN_NODE(b, "com.microsoft.Gelu", x));
}

/* Doubles x `turns` times, and negates it if `flip`. */
static void controlled(orun_builder *b) {
    orun_term x = orun_build_input(b, "x", "float32[N]"), turns = orun_build_input(b, "turns", "int64[]");
    orun_build_begin(b);
    orun_build_input(b, "turn", "int64[]");
    orun_build_output(b, "going_on", orun_build_input(b, "going", "bool[]"));
    orun_build_output(b, "doubled", ORUN_NODE(b, "Mul", orun_build_input(b, "x", "float32[N]"), orun_int(2)));
    orun_term body = orun_build_end(b);
    x = ORUN_NODE(b, "Loop", turns, orun_bool(true), x, orun_named("body", body));

    orun_build_begin(b);
    orun_build_output(b, "y", ORUN_NODE(b, "Neg", x));
    orun_term negated = orun_named("then_branch", orun_build_end(b));
    orun_build_begin(b);
    orun_build_output(b, "y", x);
    orun_term kept = orun_named("else_branch", orun_build_end(b));
    orun_build_output(b, "y", ORUN_NODE(b, "If", orun_build_input(b, "flip", "bool[]"), negated, kept));
}

static void contained(orun_builder *b) {
    orun_term words = orun_build_input(b, "words", "string[N]");
    orun_term marked = ORUN_NODE(b, "StringConcat", words, orun_text("!"));
    orun_build_output(b, "list", ORUN_NODE(b, "SequenceConstruct", words, marked));
    orun_build_output(b, "nothing", ORUN_NODE(b, "Optional", orun_named("type", orun_text("float32[2]"))));
}

static orun_status build(const char *name, orun_graph **graph, orun_error *error) {
    static const struct {
        const char *name;
        void (*build)(orun_builder *builder);
    } samples[] = {{"promoted", promoted}, {"reduced", reduced},       {"old_fashioned", old_fashioned},
                   {"mixed", mixed},       {"controlled", controlled}, {"contained", contained}};
    orun_builder *builder = orun_builder_create(NULL);
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++)
        if (strcmp(samples[i].name, name) == 0)
            samples[i].build(builder);
    return orun_builder_finish(builder, graph, error);
}

int main(int count, char **arguments) {
    if (count < 4 ||
        signal(SIGXFSZ, SIG_IGN) == SIG_ERR) /* a test fills the disk by limiting a file's size */
        return 2;
    orun_shape_option shape = {count > 4 ? strsep(&arguments[4], "=") : NULL, arguments[4]};
    orun_options options = {.shapes = &shape, .shape_count = count > 4};
    orun_save_options saving = {.external_data = strcmp(arguments[1], "split") == 0};
    orun_error error;
    orun_graph *graph;
    bool failed =
        (strcmp(arguments[1], "build") == 0 ? build(arguments[2], &graph, &error)
                                            : orun_graph_load(arguments[2], &options, &graph, &error)) ||
        orun_graph_save(graph, arguments[3], &saving, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    orun_graph_free(graph);
    return failed;
}
