/* The kernels that run the rows of plain.h. */
#include "kernels/plain.h"

#include "kernels/isa.h"

#define ROW(name, ...)                                \
    KERNEL(map_##name) {                              \
        return map_run(task, task->isa->plain->name); \
    }
PLAIN_ROWS(ROW)
