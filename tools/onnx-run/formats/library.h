/* The libraries behind the formats. Each is optional, and has a macro if the build found it.
 *
 * Some are linked. The others are loaded on first use, and their macro is the name of
 * their file. List their functions as FUNCTIONS(EACH) EACH(first) EACH(second). Then LOADED_LIBRARY(name,
 * file, FUNCTIONS) defines a struct `name` of pointers to them, and `load_name` to fill it in. */
#ifndef FORMATS_LIBRARY_H
#define FORMATS_LIBRARY_H

#include "task.h"

#define LIBRARY_POINTER(function) __typeof__(function) *function; /* NOLINT(bugprone-macro-parentheses) */
#define LIBRARY_NAME(function) #function "\0"

#define LOADED_LIBRARY(name, file, FUNCTIONS)                                                   \
    static struct { FUNCTIONS(LIBRARY_POINTER) } name; /* NOLINT(bugprone-macro-parentheses) */ \
    static orun_status load_##name(struct task *task) {                                         \
        return load_functions(task, file, FUNCTIONS(LIBRARY_NAME), &(name));                    \
    }

orun_status load_functions(struct task *task, const char *file, const char *names, void *pointers);

/* Fails, for something whose library the build left out. */
#define FAIL_WITHOUT(task, what, package, option) \
    FAIL(task, "%s needs %s, but this build has %s off", what, package, #option)

#endif
