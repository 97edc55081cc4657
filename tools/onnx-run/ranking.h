/* The largest values of a result's rows, and the labels for their places. */
#ifndef RANKING_H
#define RANKING_H

#include "results.h"

/* A blank line in a file of labels may be a label, or only a gap. The outputs' sizes decide. */
struct labels {
    struct words all, filled;
};

orun_status read_labels(struct task *task, const struct options *options, struct labels *labels);

/* The size of the last axis that is longer than 1. */
size_t row_width(const orun_shape *shape);

/* Sets a result's `width` and `top`, if it is a tensor of real numbers. */
void plan_ranking(struct result *result, size_t top);

/* The same for all results, as the options ask. With labels, only those that have a place for each are
 * ranked. */
orun_status plan_rankings(struct task *task, const struct options *options, const struct labels *labels,
                          struct results *results);

/* Of `width` elements from `first` on, puts the places of the `top` largest into `order`, which has room for
 * all. The earliest of equals leads, and NaN leads everything, so that it is seen. */
void rank_row(const orun_value *tensor, size_t first, size_t width, size_t top, size_t *order);

/* Prints a ranked result's largest values as a further member of a JSON object. */
void print_top_json(struct task *task, struct result *result);

#endif
