/* Counting, for the operators that compute with positions. */
#ifndef OPS_SHAPE_RANGE_H
#define OPS_SHAPE_RANGE_H

#include "lower/lower.h"

/* A list of `count` int64 numbers that go up by 1. */
struct view lower_counting(struct lowering *lower, int64_t start, int64_t count);

#endif
