/* Outside libraries, which are loaded only for a model that needs them. If the build found one, its option is
 * a macro for the name of its file.
 *
 * List the functions in a macro, as FUNCTIONS(EACH) EACH(first) EACH(second). Then FUNCTIONS(LIBRARY_POINTER)
 * are the members of a struct, and FUNCTIONS(LIBRARY_NAME) are the names to fill it in from. */
#ifndef BASE_LIBRARY_H
#define BASE_LIBRARY_H

#include "base/error.h"

#define LIBRARY_POINTER(function) __typeof__(function) *function; /* NOLINT(bugprone-macro-parentheses) */
#define LIBRARY_NAME(function) LIBRARY_SPELL(function) "\0"
#define LIBRARY_SPELL(expanded) #expanded

orun_status library_load(const char *file, const char *names, void *functions, orun_error *error);

/* Fails, for an operator whose library the build left out. */
#define FAIL_WITHOUT_LIBRARY(error, name, option) \
    FAIL(error, ORUN_ERROR_UNSUPPORTED, "it needs %s, but this build has %s off", name, option)

#endif
