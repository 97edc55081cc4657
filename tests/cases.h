/* Reads folders in the ONNX test layout, for the programs that put many of them through one trial. */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include <onnxrun/onnxrun.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SETS = 4, MOST_INPUTS = 64, LONGEST_PATH = 4096 };

/* Each input is known by the name in its file. */
struct data_set {
    orun_stored_value *inputs[MOST_INPUTS];
    int count;
};

struct test_case {
    const char *folder;
    char model[LONGEST_PATH];
    struct data_set sets[MOST_SETS];
    int set_count;
};

/* For what must go right before a trial can say anything. */
static inline void require(bool holds, const char *subject, const char *complaint) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", subject, complaint);
        exit(EXIT_FAILURE);
    }
}

/* NULL if there is no such file. */
static inline orun_stored_value *read_tensor(const char *path) {
    static char bytes[1 << 24];
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    size_t size = fread(bytes, 1, sizeof bytes, file);
    require(feof(file) && fclose(file) == 0, path, "cannot be read");
    orun_stored_value *stored = NULL;
    orun_error error;
    require(!orun_value_decode(bytes, size, NULL, NULL, &stored, &error), path, error.message);
    return stored;
}

static inline void case_open(struct test_case *test, const char *folder) {
    *test = (struct test_case){.folder = folder};
    snprintf(test->model, sizeof test->model, "%s/model.onnx", folder);
    for (; test->set_count < MOST_SETS; test->set_count++) {
        struct data_set *set = &test->sets[test->set_count];
        for (; set->count < MOST_INPUTS; set->count++) {
            char path[LONGEST_PATH];
            snprintf(path, sizeof path, "%s/test_data_set_%d/input_%d.pb", folder, test->set_count,
                     set->count);
            if (!(set->inputs[set->count] = read_tensor(path)))
                break;
        }
        if (!set->count)
            break;
    }
    require(test->set_count, folder, "has no data set");
}

static inline void case_close(struct test_case *test) {
    for (int set = 0; set < test->set_count; set++)
        for (int i = 0; i < test->sets[set].count; i++)
            orun_stored_value_free(test->sets[set].inputs[i]);
}

/* An orun_writer that hashes into the uint64_t at `context`. */
static inline bool digest_bytes(void *context, const void *bytes, size_t size) {
    uint64_t *digest = context;
    for (size_t i = 0; i < size; i++)
        *digest = (*digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return true;
}

/* NULL if the model has no such entry. */
static inline const char *metadata_of(const orun_model *model, const char *key) {
    orun_model_info info = orun_model_describe(model);
    for (size_t i = 0; i < info.metadata_count; i++)
        if (strcmp(info.metadata[i].key, key) == 0)
            return info.metadata[i].value;
    return NULL;
}

/* Defaults that the set leaves out are restored. */
static inline orun_status feed(const orun_model *model, orun_session *session, const struct data_set *set,
                               orun_error *error) {
    size_t count;
    const orun_port *defaults = orun_model_defaults(model, &count);
    orun_status status = ORUN_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = orun_set_input(session, defaults[i].name, NULL, error);
    for (int i = 0; !status && i < set->count; i++)
        status = orun_set_input(session, set->inputs[i]->name, &set->inputs[i]->value, error);
    return status;
}

#endif
