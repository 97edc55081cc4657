/* Running a model that maps rows to rows over sequences of different lengths, in one run. See
 * docs/batches.md.
 */
#ifndef ONNXRUN_BATCH_H
#define ONNXRUN_BATCH_H

#include <onnxrun/model.h>

/* A row is usually one axis, `width`, but may have any shape. */
typedef enum orun_batch_form {
    ORUN_PLAIN,       /* a tensor [rows, width], which is one sequence */
    ORUN_LISTED,      /* an ORUN_SEQUENCE of tensors [length, width] */
    ORUN_RAGGED,      /* a tensor [rows, width], with the sequences one after another */
    ORUN_BATCH_MAJOR, /* a padded tensor [count, longest, width] */
    ORUN_TIME_MAJOR   /* a padded tensor [longest, count, width] */
} orun_batch_form;

typedef struct orun_batch {
    orun_batch_form form;
    orun_value value;
    /* The rows in each sequence. A plain or listed input needs neither field, but every result has them. */
    const int64_t *lengths;
    size_t count;
} orun_batch;

/* Joins the sequences into one tensor for the named input, runs once, and sets `*results` to a batch for each
 * of the model's outputs. These have the form of `batch`, with zeros for padding, and last until the next
 * run.
 *
 * `input` may be NULL for the first. It is unset afterwards; any others keep the values that they were given.
 * `gap` rows of zeros go between and around the sequences, and are dropped from the results. With no gap,
 * plain and ragged batches are read in place. An output with another number of rows is an error. */
ORUN_API orun_status orun_run_batch(orun_session *session, const char *input, const orun_batch *batch,
                                    size_t gap, const orun_batch **results, orun_error *error);

#endif
