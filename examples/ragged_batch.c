/* Adds each row to the one before it, in three sequences at once. A gap keeps them from seeing each other. */
#include <onnxrun/onnxrun.h>
#include <stdio.h>

static orun_status make_model(orun_model **model, orun_error *error) {
    orun_builder *b = orun_builder_create(NULL);
    orun_term x = orun_build_input(b, "x", "float32[rows,1]");
    orun_term previous = ORUN_NODE(b, "Pad", x, ORUN_INTS(1, 0, -1, 0));
    orun_build_output(b, "y", ORUN_NODE(b, "Add", x, previous));
    orun_graph *graph;
    bool failed = orun_builder_finish(b, &graph, error) || orun_model_from_graph(graph, NULL, model, error);
    orun_graph_free(graph);
    return failed ? error->status : ORUN_OK;
}

static void print_sequences(const orun_batch *batch) {
    const float *row = batch->value.data;
    for (size_t i = 0; i < batch->count; i++) {
        printf("sequence %zu:", i);
        for (int64_t j = 0; j < batch->lengths[i]; j++)
            printf(" %g", *row++);
        printf("\n");
    }
}

int main(void) {
    const float rows[] = {1, 2, 3, 10, 20};
    const int64_t lengths[] = {3, 0, 2};
    orun_batch batch = {ORUN_RAGGED, {.type = ORUN_FLOAT32, .shape = {2, {5, 1}}, .data = rows}, lengths, 3};

    orun_error error;
    orun_model *model = NULL;
    orun_session *session = NULL;
    const orun_batch *results;
    bool failed = make_model(&model, &error) || orun_session_create(model, NULL, &session, &error) ||
                  orun_run_batch(session, "x", &batch, 1, &results, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        print_sequences(&results[0]);
    orun_session_free(session);
    orun_model_free(model);
    return failed;
}
