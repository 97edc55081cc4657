/* The few things that the engine asks of the system and the processor.
 *
 * Here as elsewhere, a build has either the files named *_posix.c or, with ORUN_BARE, those named *_bare.c.
 */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Memory for `free` to release, or NULL. */
void *os_allocate(size_t size, size_t alignment);

/* Says that all of a block is about to be written. */
void os_map_ahead(void *block, size_t size);

/* A variable of the environment, or NULL. */
const char *os_setting(const char *name);

/* The CPUs that this process may run on, and has the quota to keep busy. */
int os_cpu_count(void);

/* On the monotonic clock; 0 if there is none. */
int64_t os_now_ns(void);

/* Tells the processor that this thread is spinning. */
void os_relax(void);

/* Sets the IEEE defaults (round to nearest, keep subnormals, no traps), and returns the mode to restore. */
uint64_t os_enter_default_float_mode(void);
void os_restore_float_mode(uint64_t mode);

/* Loads a shared library, which stays for the life of the process. NULL if the system cannot. */
void *os_open_library(const char *file);

/* Stores the address of a library's function in the function pointer at `place`, if there is one. */
bool os_find_function(void *library, const char *name, void *place);

#endif
