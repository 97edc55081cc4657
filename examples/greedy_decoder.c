/* Continues a list of token ids with a language model, always taking the likeliest token.
 *
 *     greedy_decoder MODEL COUNT [FILE.pb...] ID...
 *
 * The model's ports are named as Optimum names them: input_ids, perhaps attention_mask, position_ids and
 * use_cache_branch, and past_key_values.* come in; logits, and then present.*, come out. Each file holds a
 * named tensor for a further input, such as what Whisper's encoder has heard. */
#include <onnxrun/onnxrun.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_TOKENS = 8192, MOST_FILES = 64 };

#define PAST "past_key_values."
#define PRESENT "present."

static int64_t ids[MOST_TOKENS], positions[MOST_TOKENS], ones[MOST_TOKENS];
static orun_error error;

/* A merged decoder gives the keys and values of what the encoder has heard in its first run alone. */
static bool is_given_once(const char *cache) {
    return strstr(cache, ".encoder.") != NULL;
}

/* Starts each cache empty, as [1, heads, 0, size], and has those that grow carried from run to run. */
static bool tie_caches(const orun_model *model, orun_session *session) {
    size_t count;
    const orun_port *inputs = orun_model_inputs(model, &count);
    for (const orun_port *past = inputs; past < inputs + count; past++) {
        if (strncmp(past->name, PAST, strlen(PAST)) != 0)
            continue;
        char present[256];
        snprintf(present, sizeof present, PRESENT "%s", past->name + strlen(PAST));
        orun_value empty = {.type = orun_fact_type(past->fact),
                            .shape = {4, {1, orun_fact_dim(past->fact, 1), 0, orun_fact_dim(past->fact, 3)}}};
        if (orun_set_input(session, past->name, &empty, &error) ||
            (!is_given_once(present) && orun_tie(session, present, past->name, &error)))
            return false;
    }
    return true;
}

static bool keep_encoder_caches(const orun_model *model, orun_session *session) {
    size_t count;
    const orun_port *outputs = orun_model_outputs(model, &count);
    for (size_t i = 0; i < count; i++) {
        if (strncmp(outputs[i].name, PRESENT, strlen(PRESENT)) != 0 || !is_given_once(outputs[i].name))
            continue;
        char past[256];
        snprintf(past, sizeof past, PAST "%s", outputs[i].name + strlen(PRESENT));
        if (orun_set_input(session, past, orun_output(session, i), &error))
            return false;
    }
    return true;
}

/* Sets an input, if the model has it. */
static bool feed(const orun_model *model, orun_session *session, const char *name, orun_value value) {
    size_t count;
    const orun_port *inputs = orun_model_inputs(model, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(inputs[i].name, name) == 0)
            return orun_set_input(session, name, &value, &error) == ORUN_OK;
    return true;
}

static orun_value row(const int64_t *numbers, int length) {
    return (orun_value){.type = ORUN_INT64, .shape = {2, {1, length}}, .data = numbers};
}

static bool feed_file(orun_session *session, const char *path, orun_stored_value **stored) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    void *bytes = size > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size) : NULL;
    snprintf(error.message, sizeof error.message, "cannot read %s", path);
    bool fed = bytes && fread(bytes, (size_t)size, 1, file) == 1 &&
               !orun_value_decode(bytes, (size_t)size, NULL, NULL, stored, &error) &&
               !orun_set_input(session, (*stored)->name, &(*stored)->value, &error);
    free(bytes);
    if (file)
        fclose(file);
    return fed;
}

/* The best token after the last position of the logits. */
static bool choose(const orun_value *logits, int64_t *best) {
    int64_t count = orun_shape_count(&logits->shape);
    if (logits->type != ORUN_FLOAT32 || logits->shape.rank != 3 || count <= 0) {
        snprintf(error.message, sizeof error.message,
                 "the first output must be float32 logits, with three axes");
        return false;
    }
    int64_t vocabulary = logits->shape.dims[2];
    const float *last = (const float *)logits->data + count - vocabulary;
    int64_t highest = 0;
    for (int64_t id = 1; id < vocabulary; id++)
        if (last[id] > last[highest])
            highest = id;
    *best = highest;
    return true;
}

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The first run takes the whole prompt, and each later one only the token that the last has chosen. */
static bool decode(const orun_model *model, orun_session *session, int prompt, int count) {
    double start = seconds(), first = start;
    for (int seen = 0, length = prompt; length < prompt + count; seen = length++) {
        orun_value cached = {.type = ORUN_BOOL, .shape = {1, {1}}, .data = &(bool){seen > 0}};
        if (!feed(model, session, "input_ids", row(ids + seen, length - seen)) ||
            !feed(model, session, "position_ids", row(positions + seen, length - seen)) ||
            !feed(model, session, "attention_mask", row(ones, length)) ||
            !feed(model, session, "use_cache_branch", cached) || orun_run(session, &error) ||
            !choose(orun_output(session, 0), &ids[length]) || (!seen && !keep_encoder_caches(model, session)))
            return false;
        first = seen ? first : seconds();
        printf("%lld\n", (long long)ids[length]);
    }
    if (count > 1)
        fprintf(stderr, "%.1f ms for the prompt, then %.2f ms for each token\n", (first - start) * 1e3,
                (seconds() - first) * 1e3 / (count - 1));
    return true;
}

int main(int argc, char **argv) {
    int files = 0;
    while (3 + files < argc && strstr(argv[3 + files], ".pb"))
        files++;
    int prompt = argc - 3 - files;
    long count = prompt > 0 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_TOKENS - prompt || files > MOST_FILES) {
        fprintf(stderr, "usage: greedy_decoder MODEL COUNT [FILE.pb...] ID..., for up to %d tokens\n",
                MOST_TOKENS);
        return 2;
    }
    for (int i = 0; i < MOST_TOKENS; i++) {
        ids[i] = i < prompt ? strtoll(argv[3 + files + i], NULL, 10) : 0;
        positions[i] = i;
        ones[i] = 1;
    }
    orun_model *model = NULL;
    orun_session *session = NULL;
    orun_stored_value *stored[MOST_FILES] = {NULL};
    bool ok = !orun_model_load(argv[1], NULL, &model, &error) &&
              !orun_session_create(model, NULL, &session, &error);
    for (int i = 0; ok && i < files; i++)
        ok = feed_file(session, argv[3 + i], &stored[i]);
    ok = ok && tie_caches(model, session) && decode(model, session, prompt, (int)count);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    orun_session_free(session);
    orun_model_free(model);
    for (int i = 0; i < files; i++)
        orun_stored_value_free(stored[i]);
    return !ok;
}
