/* Comparing a result with what was expected. */
#ifndef COMPARE_H
#define COMPARE_H

#include "task.h"

/* Floats match if |actual - expected| <= absolute + relative * |expected|. */
struct tolerance {
    double relative, absolute;
};

/* Kinds, types and shapes must be the same, and so must all elements but floats. NaN matches NaN, and an
 * infinity only itself. The error shows the first mismatch. */
orun_status compare_values(struct task *task, const orun_value *actual, const orun_value *expected,
                           struct tolerance tolerance);

#endif
