/* A user of the shared library: run_case MODEL THREADS OUTPUT_FOLDER INPUT.pb... writes output_N.pb. */
#include <onnxrun/onnxrun.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST_INPUTS = 16, LARGEST_FILE = 1 << 24 };

static orun_error error;

static void require(bool holds) {
    if (!holds) {
        fprintf(stderr, "run_case failed: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static orun_stored_value *read_input(const char *path) {
    static char bytes[LARGEST_FILE];
    FILE *file = fopen(path, "rb");
    require(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    require(feof(file) && fclose(file) == 0);
    orun_stored_value *stored = NULL;
    require(orun_value_decode(bytes, size, NULL, NULL, &stored, &error) == ORUN_OK);
    return stored;
}

static bool write_bytes(void *file, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, file) == size;
}

int main(int count, char **arguments) {
    require(count >= 4 && count - 4 <= MOST_INPUTS);
    orun_model *model = NULL;
    orun_session *session = NULL;
    orun_session_options options = {.threads = (int)strtol(arguments[2], NULL, 10)};
    require(orun_model_load(arguments[1], NULL, &model, &error) == ORUN_OK);
    require(orun_session_create(model, &options, &session, &error) == ORUN_OK);
    orun_stored_value *inputs[MOST_INPUTS] = {0};
    for (int i = 0; i < count - 4; i++) {
        inputs[i] = read_input(arguments[4 + i]);
        require(orun_set_input(session, inputs[i]->name, &inputs[i]->value, &error) == ORUN_OK);
    }
    require(orun_run(session, &error) == ORUN_OK);

    size_t output_count;
    const orun_port *outputs = orun_model_outputs(model, &output_count);
    for (size_t i = 0; i < output_count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/output_%zu.pb", arguments[3], i);
        FILE *file = fopen(path, "wb");
        require(file);
        require(orun_value_encode(orun_output(session, i), outputs[i].name, outputs[i].fact, NULL,
                                  write_bytes, file, &error) == ORUN_OK);
        require(fclose(file) == 0);
    }
    orun_session_free(session);
    orun_model_free(model);
    for (int i = 0; i < MOST_INPUTS; i++)
        orun_stored_value_free(inputs[i]);
    return EXIT_SUCCESS;
}
