/* The least that a C program does for one result from ONNX Runtime. It frees nothing.
 *
 *     peer_first_result MODEL THREADS INPUT_NAME RAW_FILE ELEMENT_TYPE 1,3,224,224 OUTPUT_NAME...
 *
 * The wheel has the library but no header, so this declares the entries that it uses of the table of
 * functions, whose positions never change. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { API_VERSION = 17, LOG_ERRORS = 3, MOST_AXES = 12, MOST_OUTPUTS = 64 };

typedef struct failure failure;

struct api {
    void *entries_0_to_1[2];
    const char *(*GetErrorMessage)(failure *);
    failure *(*CreateEnv)(int log_level, const char *name, void **environment);
    void *entries_4_to_6[3];
    failure *(*CreateSession)(void *environment, const char *path, void *options, void **session);
    void *entry_8;
    failure *(*Run)(void *session, void *options, char **input_names, void **inputs, size_t input_count,
                    char **output_names, size_t output_count, void **outputs);
    failure *(*CreateSessionOptions)(void **options);
    void *entries_11_to_23[13];
    failure *(*SetIntraOpNumThreads)(void *options, int threads);
    void *entries_25_to_48[24];
    failure *(*CreateTensorWithDataAsOrtValue)(void *memory, void *data, size_t bytes, const int64_t *dims,
                                               size_t rank, int type, void **value);
    void *entries_50_to_68[19];
    failure *(*CreateCpuMemoryInfo)(int allocator, int kind, void **memory);
};

struct api_base {
    const struct api *(*GetApi)(uint32_t version);
};

const struct api_base *OrtGetApiBase(void);

static void require(int condition, const char *message) {
    if (condition)
        return;
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void check(const struct api *api, failure *failed) {
    require(!failed, failed ? api->GetErrorMessage(failed) : "");
}

static void *read_tensor(const struct api *api, const char *path, int type, char *shape) {
    FILE *file = fopen(path, "rb");
    struct stat about;
    require(file && fstat(fileno(file), &about) == 0, "cannot open the input");
    size_t bytes = (size_t)about.st_size, rank = 0;
    void *data = malloc(bytes), *memory, *tensor;
    require(data && fread(data, 1, bytes, file) == bytes, "cannot read the input");
    fclose(file);
    int64_t dims[MOST_AXES];
    for (; *shape && rank < MOST_AXES; shape += *shape == ',')
        dims[rank++] = strtoll(shape, &shape, 10);
    check(api, api->CreateCpuMemoryInfo(0, 0, &memory));
    check(api, api->CreateTensorWithDataAsOrtValue(memory, data, bytes, dims, rank, type, &tensor));
    return tensor;
}

int main(int count, char **arguments) {
    enum { MODEL = 1, THREADS, INPUT_NAME, INPUT_FILE, TYPE, SHAPE, OUTPUT_NAMES };
    require(count > OUTPUT_NAMES && count <= OUTPUT_NAMES + MOST_OUTPUTS, "wrong number of arguments");
    const struct api *api = OrtGetApiBase()->GetApi(API_VERSION);
    require(api != NULL, "this ONNX Runtime is too old");
    void *environment, *options, *session, *outputs[MOST_OUTPUTS] = {0};
    check(api, api->CreateEnv(LOG_ERRORS, "", &environment));
    check(api, api->CreateSessionOptions(&options));
    check(api, api->SetIntraOpNumThreads(options, (int)strtol(arguments[THREADS], NULL, 10)));
    check(api, api->CreateSession(environment, arguments[MODEL], options, &session));
    int type = (int)strtol(arguments[TYPE], NULL, 10);
    void *input = read_tensor(api, arguments[INPUT_FILE], type, arguments[SHAPE]);
    check(api, api->Run(session, NULL, &arguments[INPUT_NAME], &input, 1, &arguments[OUTPUT_NAMES],
                        (size_t)(count - OUTPUT_NAMES), outputs));
    _exit(EXIT_SUCCESS);
}
