/* Ownership, messages and the strings that go into them. */
#include "task.h"

#include "progress.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

struct possession {
    struct possession *next;
    void *object;
    void (*release)(void *object);
};

void set_message(struct task *task, const char *pattern, ...) {
    orun_error error = {ORUN_ERROR_INPUT, ""}; /* apart, as the old message may be an argument */
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(error.message, sizeof error.message, pattern, arguments);
    va_end(arguments);
    task->error = error;
}

void note(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    clear_progress();
    fputs("onnx-run: ", stderr);
    vfprintf(stderr, pattern, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void give_up(const char *reason) {
    note("%s", reason);
    exit(EXIT_FAILURE);
}

void out_of_memory(void) {
    give_up("out of memory");
}

void *own(struct task *task, void *object, void (*release)(void *object)) {
    struct possession *possession = malloc(sizeof *possession);
    if (!object || !possession)
        out_of_memory();
    *possession = (struct possession){task->possessions, object, release};
    task->possessions = possession;
    return object;
}

void release_early(struct task *task, const void *object) {
    struct possession **link = &task->possessions;
    while ((*link)->object != object)
        link = &(*link)->next;
    struct possession *possession = *link;
    *link = possession->next;
    possession->release(possession->object);
    free(possession);
}

void task_end(struct task *task) {
    while (task->possessions)
        release_early(task, task->possessions->object);
}

orun_status end_part(struct task *task, struct task *part, orun_status status) {
    if (status != ORUN_OK)
        task->error = part->error;
    task_end(part);
    return status;
}

void *allocate(struct task *task, size_t count, size_t size) {
    return own(task, calloc(count ? count : 1, size ? size : 1), free);
}

/* A list is full when its count is a power of two. */
void *with_room(struct task *task, const void *list, size_t count, size_t size) {
    if (count & (count - 1))
        return (void *)list;
    void *grown = allocate(task, 2 * count, size);
    return count ? memcpy(grown, list, count * size) : grown;
}

void append_word(struct task *task, struct words *words, const char *word) {
    words->items = with_room(task, words->items, words->count, sizeof *words->items);
    words->items[words->count++] = word;
}

struct words split_words(struct task *task, const char *text, const char *separators) {
    struct words words = {0};
    for (char *rest = format(task, "%s", text); rest;) {
        char *word = strsep(&rest, separators);
        for (char *end = strchr(word, 0); end > word && end[-1] == ' ';)
            *--end = 0;
        append_word(task, &words, word + strspn(word, " "));
    }
    return words;
}

char *format(struct task *task, const char *pattern, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return own(task, length < 0 ? NULL : text, free);
}

const char *escape_bytes(struct task *task, const char *bytes, size_t size) {
    char *text = allocate(task, size + 1, strlen("\\xNN")), *end = text;
    for (size_t at = 0; at < size;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, bytes + at, size - at, &(mbstate_t){0});
        if (length <= size - at && iswprint((wint_t)character)) {
            end = mempcpy(end, bytes + at, length);
            at += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)bytes[at++]);
        }
    }
    return text;
}

const char *escape(struct task *task, const char *name) {
    return escape_bytes(task, name, strlen(name));
}

const char *quote(struct task *task, const char *name) {
    return format(task, "'%s'", escape(task, name));
}

const char *words_text(struct task *task, struct words words) {
    enum { MOST_SHOWN = 16 };
    const char *text = "";
    for (size_t i = 0; i < words.count && i < MOST_SHOWN; i++)
        text = format(task, "%s%s%s", text, i ? ", " : "", quote(task, words.items[i]));
    return words.count > MOST_SHOWN ? format(task, "%s and %zu more", text, words.count - MOST_SHOWN) : text;
}

const char *amount_text(struct task *task, double amount, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;
    for (; amount >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        amount /= 1000;
    return format(task, "%.3g %s%s", amount, prefixes[prefix], unit);
}
