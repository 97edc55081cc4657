/* Builds error messages, and makes untrusted names safe to put in them. */
#include "base/error.h"

#include <stdio.h>
#include <string.h>

static void print_list(struct printer *printer, const char *format, va_list arguments) {
#if defined __NEWLIB__ && !defined _WANT_IO_C99_FORMATS
    /* This vsnprintf would skip %zu without taking its argument. A size_t is as wide as a long there. */
    char plain[512] = "";
    format = strncat(plain, format, sizeof plain - 1);
    for (char *size = plain; (size = strstr(size, "%z"));)
        *++size = 'l';
#endif
    size_t room = printer->length < printer->size ? printer->size - printer->length : 0;
    int length = vsnprintf(room ? printer->buffer + printer->length : NULL, room, format, arguments);
    if (length > 0)
        printer->length += (size_t)length;
}

#define PRINT_ARGUMENTS(printer, format)        \
    do {                                        \
        va_list arguments;                      \
        va_start(arguments, format);            \
        print_list(printer, format, arguments); \
        va_end(arguments);                      \
    } while (0)

void print(struct printer *printer, const char *format, ...) {
    PRINT_ARGUMENTS(printer, format);
}

void error_set(orun_error *error, orun_status status, const char *format, ...) {
    if (!error)
        return;
    error->status = status;
    struct printer printer = {error->message, sizeof error->message, 0};
    PRINT_ARGUMENTS(&printer, format);
}

void error_prepend(orun_error *error, const char *format, ...) {
    if (!error)
        return;
    orun_error cause = *error;
    struct printer printer = {error->message, sizeof error->message, 0};
    PRINT_ARGUMENTS(&printer, format);
    print(&printer, "%s", cause.message);
}

void error_append(orun_error *error, const char *format, ...) {
    if (!error)
        return;
    struct printer printer = {error->message, sizeof error->message, strlen(error->message)};
    PRINT_ARGUMENTS(&printer, format);
}

/* The length of the printable character at `bytes`, or 0. Terminals also obey the controls U+0080..U+009F. */
static size_t printable_length(const unsigned char *bytes, size_t size) {
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return lead >= 0x20 && lead != 0x7f;
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || length > size)
        return 0;
    unsigned low = lead == 0xc2 || lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (bytes[i] < low || bytes[i] > high)
            return 0;
    return length;
}

struct text escape_bytes(const char *bytes, size_t size) {
    enum { LONGEST = 200 };
    struct text text = {""};
    struct printer printer = {text.chars, sizeof text.chars, 0};
    size_t at = 0;
    while (at < size && printer.length < LONGEST) {
        size_t length = printable_length((const unsigned char *)bytes + at, size - at);
        if (length)
            print(&printer, "%.*s", (int)length, bytes + at);
        else
            print(&printer, "\\x%02x", (unsigned char)bytes[at]);
        at += length ? length : 1;
    }
    if (at < size)
        print(&printer, "...");
    return text;
}

struct text escape(const char *name) {
    return escape_bytes(name, strlen(name));
}

struct text quote(const char *name) {
    struct text text;
    print(&(struct printer){text.chars, sizeof text.chars, 0}, "'%s'", escape(name).chars);
    return text;
}
