/* A user of the shared library: run_case MODEL THREADS OUTPUT_FOLDER INPUT.pb... writes output_N.pb. */
#include "cases.h"

static orun_error error;

static void succeed(orun_status status) {
    require(status == ORUN_OK, "run_case", error.message);
}

static bool write_bytes(void *file, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, file) == size;
}

int main(int count, char **arguments) {
    require(count >= 4 && count - 4 <= MOST_INPUTS, "run_case", "bad usage");
    orun_model *model = NULL;
    orun_session *session = NULL;
    orun_session_options options = {.threads = (int)strtol(arguments[2], NULL, 10)};
    succeed(orun_model_load(arguments[1], NULL, &model, &error));
    succeed(orun_session_create(model, &options, &session, &error));
    orun_stored_value *inputs[MOST_INPUTS] = {0};
    for (int i = 0; i < count - 4; i++) {
        inputs[i] = read_tensor(arguments[4 + i]);
        require(inputs[i], arguments[4 + i], "cannot be opened");
        succeed(orun_set_input(session, inputs[i]->name, &inputs[i]->value, &error));
    }
    succeed(orun_run(session, &error));

    size_t output_count;
    const orun_port *outputs = orun_model_outputs(model, &output_count);
    for (size_t i = 0; i < output_count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/output_%zu.pb", arguments[3], i);
        FILE *file = fopen(path, "wb");
        require(file, path, "cannot be made");
        succeed(orun_value_encode(orun_output(session, i), outputs[i].name, outputs[i].fact, NULL,
                                  write_bytes, file, &error));
        require(fclose(file) == 0, path, "cannot be written");
    }
    orun_session_free(session);
    orun_model_free(model);
    for (int i = 0; i < MOST_INPUTS; i++)
        orun_stored_value_free(inputs[i]);
    return EXIT_SUCCESS;
}
