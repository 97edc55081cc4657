/* The limits that a caller may adjust. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include "base/error.h"

extern const orun_limits default_limits;

/* Takes over the fields that are not zero. */
orun_status limits_adjust(orun_limits *limits, const orun_limits *wanted, orun_error *error);

/* Fails if the bytes that `what` would take are past the limit of this name. */
#define CHECK_BYTES(limits, name, what, bytes, error) \
    ((bytes) <= (limits)->name ? ORUN_OK : fail_past_limit(#name, (limits)->name, what, bytes, error))

orun_status fail_past_limit(const char *name, uint64_t limit, const char *what, uint64_t bytes,
                            orun_error *error);

#endif
