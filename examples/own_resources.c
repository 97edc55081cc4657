/* Runs models/digits.onnx in static memory alone, as firmware would: own_resources < models/digits.onnx */
#include <onnxrun/onnxrun.h>
#include <stdalign.h>
#include <stdio.h>

static unsigned char flash[256 << 10]; /* stands for a const array that is linked into the program */
static alignas(ORUN_ARENA_ALIGNMENT) char heap[2 << 20], arena[256 << 10];

/* This one never reuses memory. An allocator that does, such as an RTOS's, needs far less of it. */
static void *allocate(void *context, size_t size, size_t alignment) {
    size_t *used = context, start = (*used + alignment - 1) / alignment * alignment;
    if (start > sizeof heap || size > sizeof heap - start)
        return NULL;
    *used = start + size;
    return heap + start;
}

static void release(void *context, void *block) {
    (void)context, (void)block;
}

int main(void) {
    static float pixels[28][28], scores[10];
    const orun_value image = {.type = ORUN_FLOAT32, .shape = {4, {1, 1, 28, 28}}, .data = pixels};
    size_t model_bytes = fread(flash, 1, sizeof flash, stdin), heap_bytes = 0, arena_bytes;
    const orun_options options = {.allocator = &(orun_allocator){allocate, release, &heap_bytes},
                                  .borrow = true};

    orun_error error;
    orun_model *model = NULL;
    orun_session *session = NULL;
    bool failed = orun_model_load_memory(flash, model_bytes, &options, &model, &error) ||
                  orun_session_create(model, &(orun_session_options){.threads = 1}, &session, &error) ||
                  orun_set_input(session, "image", &image, &error) ||
                  orun_set_output_buffer(session, orun_model_outputs(model, NULL)->name, scores,
                                         sizeof scores, &error) ||
                  orun_prepare(session, &arena_bytes, &error) ||
                  orun_set_arena(session, arena, sizeof arena, &error);

    /* From here on nothing is allocated. The picture is a vertical stroke. */
    for (int y = 5; y < 23; y++)
        pixels[y][13] = pixels[y][14] = pixels[y][15] = 1;
    failed = failed || orun_run(session, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("a one, with probability %.3f\nheap %zu bytes, arena %zu bytes\n", scores[1], heap_bytes,
               arena_bytes);
    orun_session_free(session);
    orun_model_free(model);
    return failed;
}
