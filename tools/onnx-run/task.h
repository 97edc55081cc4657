/* A piece of work: it owns what is allocated for it, and holds the error that stopped it. */
#ifndef TASK_H
#define TASK_H

#include <onnxrun/onnxrun.h>

#include <stdio.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct task {
    struct possession *possessions;
    orun_error error;
};

/* Returns from the calling function unless `call` succeeds. */
#define TRY(call)                   \
    do {                            \
        orun_status tried = (call); \
        if (tried != ORUN_OK)       \
            return tried;           \
    } while (0)

/* Sets the message and yields a status. A macro, so that analyzers see that the result is not ORUN_OK. */
#define FAIL(task, ...) (set_message(task, __VA_ARGS__), ORUN_ERROR_INPUT)
void set_message(struct task *task, const char *pattern, ...) PRINTF_LIKE(2);

/* Passes a status on. If it is an error, "context: " goes before the message. */
static inline orun_status within(struct task *task, const char *context, orun_status status) {
    if (status != ORUN_OK)
        set_message(task, "%s: %s", context, task->error.message);
    return status;
}

/* Tells the user, on stderr. */
void note(const char *pattern, ...) PRINTF_LIKE(1);

/* For failures of the machine, which leave nothing to go on with. */
_Noreturn void give_up(const char *reason);
_Noreturn void out_of_memory(void);

/* Has task_end call `release`, latest first. Like `allocate`, it ends the program when memory has run out,
 * which a NULL `object` signals. */
void *own(struct task *task, void *object, void (*release)(void *object)) __attribute__((returns_nonnull));
void release_early(struct task *task, const void *object);
void task_end(struct task *task);

/* Ends a task that did a part of another's work, and passes its status and message up. */
orun_status end_part(struct task *task, struct task *part, orun_status status);

/* Zeroed memory. */
void *allocate(struct task *task, size_t count, size_t size) __attribute__((returns_nonnull));

/* A list that only ever grew by this, from NULL, with room for one more item. It may have moved. */
void *with_room(struct task *task, const void *list, size_t count, size_t size)
    __attribute__((returns_nonnull));

struct words {
    size_t count;
    const char **items;
};

void append_word(struct task *task, struct words *words, const char *word);

/* The parts of a text between any of the separators, without spaces around them. */
struct words split_words(struct task *task, const char *text, const char *separators);

char *format(struct task *task, const char *pattern, ...) PRINTF_LIKE(2);

/* Untrusted bytes, with whatever is not printable UTF-8 written as \xNN. */
const char *escape_bytes(struct task *task, const char *bytes, size_t size);
const char *escape(struct task *task, const char *name);

/* The same, in single quotes. */
const char *quote(struct task *task, const char *name);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* Such as "'a', 'b', 'c'", cut short if there are many. */
const char *words_text(struct task *task, struct words words);

/* An amount with a decimal prefix, such as "1.23 MB" for the unit "B". */
const char *amount_text(struct task *task, double amount, const char *unit);

#endif
