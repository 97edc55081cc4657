/* What a model gave for one set of inputs. A table or a recording may take many runs, whose outputs are
 * joined along their first axis. Those wait in a temporary file, so all that reads a result does so piece by
 * piece. */
#ifndef RESULTS_H
#define RESULTS_H

#include "options.h"

/* How a recording was cut, in samples of each channel. All 0 if there was none. */
struct framing {
    int rate;
    int64_t frame, overlap, length;
};

struct result {
    orun_port port;
    size_t position;  /* among the model's outputs */
    orun_value whole; /* with a spool, it has no data or items */
    struct spool *spool;
    bool by_rows; /* whether its first axis is the rows of a table, or frames */

    const struct options *options;
    struct framing framing;
    size_t width;              /* of a row to rank: a run of the last axis that is longer than 1 */
    size_t top;                /* how many of a row's largest values to show, or 0 */
    const char *const *labels; /* one for each place in a row, or NULL */
};

struct results {
    struct result *items;
    size_t count;
    struct result *kept; /* the columns of a table that go with them */
    size_t kept_count;
    size_t rows; /* of the table, or frames; 0 unless each result has a row for each */
    struct framing framing;
};

/* The kept come first. */
static inline struct result *result_or_kept(const struct results *results, size_t index) {
    return index < results->kept_count ? &results->kept[index] : &results->items[index - results->kept_count];
}

/* Makes a result one of pieces. */
orun_status open_spool(struct task *task, struct result *result);

/* Adds the value of a run on `rows` rows. That of one row or frame gets a first axis if it lacks one. */
orun_status add_piece(struct task *task, struct result *result, const orun_value *value, size_t rows);

/* Call it after the last piece is added, to learn whether the disk had room. */
orun_status finish_pieces(struct task *task, const struct result *result);

/* NULL after the last. A piece lasts until the next call for that result. */
const orun_value *first_piece(struct result *result);
const orun_value *next_piece(struct result *result);

#define FOR_EACH_PIECE(piece, result) \
    for (const orun_value *(piece) = first_piece(result); (piece); (piece) = next_piece(result))

/* All the pieces as one value in memory. */
orun_status join_pieces(struct task *task, struct result *result, orun_value *value);

/* The size of a tensor's first axis or the length of a sequence; -1 for any other value. */
int64_t row_count(const orun_value *value);

/* Some of those rows, in place. */
orun_value some_rows(const orun_value *value, size_t first, size_t count);

/* A copy that belongs to the task. `fact` is NULL for a tensor. */
orun_status copy_value(struct task *task, const orun_value *value, const orun_fact *fact, orun_value *copy);

#endif
