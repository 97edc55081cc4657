/* Failing: a status goes up the stack, and the message gathers context on the way. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <onnxrun/core.h>

#include <stdarg.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function unless `call` succeeds. */
#define TRY(call)                   \
    do {                            \
        orun_status tried = (call); \
        if (tried != ORUN_OK)       \
            return tried;           \
    } while (0)

/* The compiler makes the paths that lead to such a function small, and moves them out of the way. */
#define SELDOM_CALLED __attribute__((cold))

/* All of these accept a NULL `error`. */
SELDOM_CALLED void error_set(orun_error *error, orun_status status, const char *format, ...) PRINTF_LIKE(3);
SELDOM_CALLED void error_prepend(orun_error *error, const char *format, ...) PRINTF_LIKE(2);
SELDOM_CALLED void error_append(orun_error *error, const char *format, ...) PRINTF_LIKE(2);

/* Sets the error and yields its status. A macro, so that analyzers see that the result is not ORUN_OK. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (status))
#define FAIL_MEMORY(error) FAIL(error, ORUN_ERROR_MEMORY, "out of memory")

/* A short string by value, for use within one expression: FAIL(..., "%s", quote(name).chars). */
struct text {
    char chars[256];
};

/* Untrusted bytes with control characters and bad UTF-8 escaped, cut short with "..." if they are long. */
struct text escape_bytes(const char *bytes, size_t size);
struct text escape(const char *name);

/* The same, in single quotes. */
struct text quote(const char *name);

/* Appends to a fixed buffer. `length` goes on counting past the end, as snprintf's result does. */
struct printer {
    char *buffer;
    size_t size, length;
};

void print(struct printer *printer, const char *format, ...) PRINTF_LIKE(2);

#endif
