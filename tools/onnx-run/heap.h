/* The process's heap, which is the program's to tune and not the library's. */
#ifndef HEAP_H
#define HEAP_H

#include <onnxrun/core.h>

/* Has malloc grow in huge pages, where it can. Returns the allocator that then suits a model, or NULL for the
 * library's own. Call it once. */
const orun_allocator *tune_heap(void);

#endif
