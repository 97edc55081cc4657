/* Prints how likely it is that someone speaks, for each 32 ms of a stream, with Silero VAD.
 *
 *     arecord -q -t raw -f S16_LE -r 16000 | voice_detector silero_vad.onnx */
#include <onnxrun/onnxrun.h>
#include <stdio.h>
#include <string.h>

/* The model hears each chunk after the end of the one before. */
enum { RATE = 16000, CHUNK = 512, CONTEXT = 64, STATE = 128 };

static bool read_chunk(float *window) {
    int16_t samples[CHUNK];
    if (fread(samples, sizeof samples, 1, stdin) != 1)
        return false;
    memcpy(window, window + CHUNK, CONTEXT * sizeof *window);
    for (int i = 0; i < CHUNK; i++)
        window[CONTEXT + i] = (float)samples[i] / 32768;
    return true;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: voice_detector MODEL < SAMPLES, which are 16-bit mono at %d Hz\n", RATE);
        return 2;
    }
    float window[CONTEXT + CHUNK] = {0};
    const float silence[2 * STATE] = {0};
    const orun_value input = {.type = ORUN_FLOAT32, .shape = {2, {1, CONTEXT + CHUNK}}, .data = window};
    const orun_value state = {.type = ORUN_FLOAT32, .shape = {3, {2, 1, STATE}}, .data = silence};
    const orun_value rate = {.type = ORUN_INT64, .data = &(const int64_t){RATE}};

    orun_error error;
    orun_model *model = NULL;
    orun_session *session = NULL;
    bool failed =
        orun_model_load(argv[1], NULL, &model, &error) ||
        orun_session_create(model, &(orun_session_options){.threads = 1}, &session, &error) ||
        orun_set_input(session, "input", &input, &error) || orun_set_input(session, "sr", &rate, &error) ||
        orun_set_input(session, "state", &state, &error) || orun_tie(session, "stateN", "state", &error);
    for (int64_t heard = 0; !failed && read_chunk(window); heard += CHUNK) {
        failed = orun_run(session, &error) != ORUN_OK;
        if (!failed)
            printf("%.3f s: %.4f\n", (double)heard / RATE, *(const float *)orun_output(session, 0)->data);
        fflush(stdout);
    }
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    orun_session_free(session);
    orun_model_free(model);
    return failed;
}
