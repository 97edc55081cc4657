/* What Cast lends to other operators, and its string half. */
#ifndef OPS_CAST_CAST_H
#define OPS_CAST_CAST_H

#include "graph/host.h"
#include "kernels/convert.h"
#include "lower/lower.h"

/* lower_as_type, with the flags of convert.h. The quantization operators saturate with CONVERT_QUANTIZE. */
struct view lower_convert(struct lowering *lower, const struct view *view, orun_type type, unsigned flags);

/* States the output's type, given the attribute `to`. */
orun_status rule_type_to(struct rule *rule, int64_t to);

/* Casts the first input to the first output, where either is a string. */
orun_status cast_strings(struct host *host, unsigned flags);

#endif
