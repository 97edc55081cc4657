/* run_embedded CASE... runs each folder's model twice: plainly, and with every resource supplied by the
 * caller. The bits must agree, and the second way must leave the C library's heap alone. External weights are
 * in CASE/weights. It prints a line for each case that fails. */
#include "cases.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 3, PAGE = 1 << 16 /* a multiple of any page size */ };

static size_t heap_calls;

/* glibc lets a program replace its heap functions, for its own calls too. A sanitizer has done so already. */
#if defined __GLIBC__ && !defined __SANITIZE_ADDRESS__
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-*,readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size), *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size) {
    return heap_calls++, __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return heap_calls++, __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return heap_calls++, __libc_realloc(block, size);
}

void *memalign(size_t alignment, size_t size) {
    return heap_calls++, __libc_memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    return !(*block = memalign(alignment, size));
}
/* NOLINTEND(bugprone-reserved-identifier,cert-*,readability-inconsistent-declaration-parameter-name) */
#define COUNTS_HEAP_CALLS true
#else
#define COUNTS_HEAP_CALLS false
#endif

static struct {
    char *start;
    size_t size, used, calls, live;
} region = {.size = 1 << 30};

static void *allocate(void *context, size_t size, size_t alignment) {
    (void)context;
    size_t at = (region.used + alignment - 1) / alignment * alignment;
    if (size > region.size - at)
        return NULL;
    region.used = at + size, region.calls++, region.live++;
    return region.start + at;
}

static void release(void *context, void *block) {
    (void)context, (void)block;
    region.used = --region.live ? region.used : 0;
}

static void run_backwards(void *context, orun_task *task, void *argument, int count) {
    (void)context;
    while (count--)
        task(argument, count);
}

/* On pages that cannot be written. Empty if there is no such file. */
static orun_data_file map_file(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDONLY);
    if (file < 0)
        return (orun_data_file){name, NULL, 0};
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return (orun_data_file){name, bytes, size};
}

static orun_error error;

static bool fail(const char *message) {
    snprintf(error.message, sizeof error.message, "%s", message);
    return false;
}

static bool set_inputs(const char *folder, const orun_model *model, orun_session *session,
                       const orun_allocator *allocator, orun_stored_value **inputs) {
    size_t count;
    const orun_port *ports = orun_model_inputs(model, &count);
    for (size_t i = 0; i < count && i < MOST_INPUTS; i++) {
        char name[64];
        snprintf(name, sizeof name, "test_data_set_0/input_%zu.pb", i);
        orun_data_file file = map_file(folder, name);
        if (orun_value_decode(file.bytes, file.size, ports[i].fact, allocator, &inputs[i], &error) ||
            orun_set_input(session, ports[i].name, &inputs[i]->value, &error))
            return false;
    }
    return true;
}

/* The arena has the very size that was asked for, is full of NaNs, and ends at a page that cannot be touched.
 */
static bool run_in_arena(orun_session *session, size_t bytes) {
    size_t room = (bytes + PAGE - 1) / PAGE * PAGE;
    char *pages = mmap(NULL, room + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + room, PAGE, PROT_NONE);
    char *arena = memset(pages + room - bytes, 0xff, bytes);
    size_t calls = region.calls;
    bool ran = !orun_set_arena(session, arena, bytes, &error) && !orun_run(session, &error);
    munmap(pages, room + PAGE);
    return ran && (region.calls == calls || fail("a prepared run allocated"));
}

static bool run_case(const char *folder, bool embedded, uint64_t *digest) {
    const orun_data_file file = map_file(folder, "model.onnx"), weights = map_file(folder, "weights");
    const orun_allocator allocator = {allocate, release, NULL};
    const orun_options options = {embedded ? &allocator : NULL, .data_files = &weights, .data_file_count = 1,
                                  .borrow = embedded};
    const orun_session_options threads = {embedded ? THREADS : 1,
                                          .pool = &(orun_thread_pool){run_backwards, NULL}};
    orun_model *model = NULL;
    orun_session *session = NULL;
    orun_stored_value *inputs[MOST_INPUTS] = {0};
    size_t bytes, count = 0;
    bool ran = !orun_model_load_memory(file.bytes, file.size, &options, &model, &error) &&
               !orun_session_create(model, &threads, &session, &error) &&
               set_inputs(folder, model, session, options.allocator, inputs) &&
               (embedded && !orun_prepare(session, &bytes, NULL) ? run_in_arena(session, bytes)
                                                                 : !orun_run(session, &error));
    const orun_port *outputs = ran ? orun_model_outputs(model, &count) : NULL;
    for (size_t i = 0; ran && i < count; i++)
        ran = !orun_value_encode(orun_output(session, i), "", outputs[i].fact, options.allocator,
                                 digest_bytes, digest, &error);
    orun_session_free(session);
    orun_model_free(model);
    for (int i = 0; i < MOST_INPUTS; i++)
        orun_stored_value_free(inputs[i]);
    return ran;
}

static bool check_case(const char *folder) {
    uint64_t plain = 1, embedded = 1;
    heap_calls = 0;
    if (!run_case(folder, false, &plain))
        return false;
    if (COUNTS_HEAP_CALLS && !heap_calls)
        return fail("the default allocator's calls are not being counted");
    heap_calls = 0;
    return run_case(folder, true, &embedded) && (plain == embedded || fail("the bits differ")) &&
           (!heap_calls || fail("the C library's heap was used")) && (!region.live || fail("memory leaked"));
}

int main(int count, char **arguments) {
    region.start =
        mmap(NULL, region.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (int i = 1; i < count; i++)
        if (!check_case(arguments[i]))
            printf("%s: %s\n", arguments[i], error.message);
    return EXIT_SUCCESS;
}
