/* The memory of one compilation. It all lives in one pool, so running out can simply jump back to the start.
 */
#ifndef CODEGEN_JOB_H
#define CODEGEN_JOB_H

#include "base/table.h"

#include <setjmp.h>
#include <string.h>

struct job {
    struct pool pool;
    jmp_buf exhausted;
};

static inline void job_check(struct job *job, bool had_memory) {
    if (!had_memory)
        longjmp(job->exhausted, 1);
}

/* Zeroed. */
static inline void *job_allocate(struct job *job, size_t count, size_t size) {
    void *memory = pool_allocate(&job->pool, count, size);
    job_check(job, memory != NULL);
    return memory;
}

static inline void *job_copy(struct job *job, const void *bytes, size_t size) {
    void *copy = job_allocate(job, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

#define JOB_NEW(job, type, count) ((type *)job_allocate(job, (size_t)(count), sizeof(type)))
#define JOB_PUSH(job, list, ...) job_check(job, LIST_PUSH(&(job)->pool, list, __VA_ARGS__))

#endif
