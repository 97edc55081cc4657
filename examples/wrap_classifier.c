/* Wraps an image classifier in its preprocessing and a TopK, and saves the whole as one model, which takes
 * the bytes of images and gives the three likeliest classes: wrap_classifier models/digits.onnx wrapped.onnx
 */
#include <onnxrun/onnxrun.h>
#include <stdio.h>

static orun_status wrap(const orun_graph *classifier, bool colour, orun_graph **wrapped, orun_error *error) {
    /* ImageNet's statistics for colour. Grey goes from -1 to 1. */
    const double imagenet_mean[] = {0.485, 0.456, 0.406}, imagenet_deviation[] = {0.229, 0.224, 0.225};
    orun_term mean = colour ? orun_floats(imagenet_mean, 3) : orun_float(0.5);
    orun_term deviation = colour ? orun_floats(imagenet_deviation, 3) : orun_float(0.5);

    /* The classifier settles whichever of these sizes it cares about. */
    orun_builder *b = orun_builder_create(NULL);
    orun_term x = orun_build_input(b, "image", "uint8[batch,height,width,channels]");
    x = ORUN_NODE(b, "Div", x, orun_float(255)); /* promotion casts the bytes to float32 */
    x = ORUN_NODE(b, "Div", ORUN_NODE(b, "Sub", x, mean), deviation);
    x = ORUN_NODE(b, "Transpose", x, orun_named("perm", ORUN_INTS(0, 3, 1, 2)));
    orun_term best = ORUN_NODE(b, "TopK", ORUN_MODEL(b, classifier, x), ORUN_INTS(3));
    orun_build_output(b, "scores", best);
    orun_build_output(b, "classes", orun_nth(best, 1));
    return orun_builder_finish(b, wrapped, error);
}

static bool takes_colour(const orun_graph_info *info) {
    return info->input_count && orun_fact_dim(info->inputs[0]->fact, 1) == 3;
}

int main(int count, char **arguments) {
    if (count != 3) {
        fprintf(stderr, "usage: wrap_classifier CLASSIFIER.onnx WRAPPED.onnx\n");
        return 2;
    }
    orun_error error;
    orun_graph *classifier = NULL, *wrapped = NULL;
    const orun_graph_info *info;
    bool failed = orun_graph_load(arguments[1], NULL, &classifier, &error) ||
                  orun_graph_describe(classifier, &info, &error) ||
                  wrap(classifier, takes_colour(info), &wrapped, &error) ||
                  orun_graph_save(wrapped, arguments[2], NULL, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    orun_graph_free(wrapped);
    orun_graph_free(classifier);
    return failed;
}
