/* Composes x + layer(relu(layer(x))) from three small models, and runs it. Only the layer knows its width,
 * and its weights are held once. */
#include <onnxrun/onnxrun.h>
#include <stdio.h>

/* A model of one operator, on rows of any width. `weight` may be orun_none(). */
static orun_status single(const char *op, orun_term weight, orun_graph **graph, orun_error *error) {
    orun_builder *b = orun_builder_create(&(orun_builder_options){.name = op});
    orun_build_output(b, "y", ORUN_NODE(b, op, orun_build_input(b, "x", "float32[rows,?]"), weight));
    return orun_builder_finish(b, graph, error);
}

static orun_status make_block(orun_graph **block, orun_error *error) {
    const float numbers[] = {1, 2, 0, -1};
    orun_value weight = {.type = ORUN_FLOAT32, .shape = {2, {2, 2}}, .data = numbers};
    orun_graph *layer = NULL, *relu = NULL, *skip = NULL, *branch = NULL;
    bool failed = single("MatMul", orun_tensor(&weight), &layer, error) ||
                  single("Relu", orun_none(), &relu, error) ||
                  single("Identity", orun_none(), &skip, error) ||
                  orun_compose(ORUN_CHAIN, (orun_graph *[]){layer, relu, layer}, 3, NULL, &branch, error) ||
                  orun_compose(ORUN_ADD, (orun_graph *[]){skip, branch}, 2, NULL, block, error);
    orun_graph_free(branch);
    orun_graph_free(skip);
    orun_graph_free(relu);
    orun_graph_free(layer);
    return failed ? error->status : ORUN_OK;
}

int main(void) {
    const float row[] = {3, 4};
    orun_value x = {.type = ORUN_FLOAT32, .shape = {2, {1, 2}}, .data = row};
    orun_error error;
    orun_graph *block = NULL;
    orun_model *model = NULL;
    orun_session *session = NULL;
    bool failed = make_block(&block, &error) || orun_model_from_graph(block, NULL, &model, &error) ||
                  orun_session_create(model, NULL, &session, &error) ||
                  orun_set_input(session, "x", &x, &error) || orun_run(session, &error);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        char takes[64];
        orun_fact_print(orun_model_inputs(model, NULL)->fact, takes, sizeof takes);
        const float *y = orun_output(session, 0)->data;
        printf("it takes %s, and maps [3, 4] to [%g, %g]\n", takes, y[0], y[1]);
    }
    orun_session_free(session);
    orun_model_free(model);
    orun_graph_free(block);
    return failed;
}
