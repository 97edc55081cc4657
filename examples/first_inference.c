/* Asks models/digits.onnx what a vertical stroke is. Run it from the top of the repository. */
#include <onnxrun/onnxrun.h>
#include <stdio.h>

int main(void) {
    float pixels[28][28] = {{0}};
    for (int y = 5; y < 23; y++)
        pixels[y][13] = pixels[y][14] = pixels[y][15] = 1;
    orun_value image = {.type = ORUN_FLOAT32, .shape = {4, {1, 1, 28, 28}}, .data = pixels};

    orun_error error;
    orun_model *model = NULL;
    orun_session *session = NULL;
    bool failed = orun_model_load("models/digits.onnx", NULL, &model, &error) ||
                  orun_session_create(model, NULL, &session, &error) ||
                  orun_set_input(session, "image", &image, &error) || orun_run(session, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    for (int digit = 0; !failed && digit < 10; digit++)
        printf("%d: %.3f\n", digit, ((const float *)orun_output(session, 0)->data)[digit]);
    orun_session_free(session);
    orun_model_free(model);
    return failed;
}
