/* Depth-first tiles: several steps, each of which reads the one before, run together on a band of rows at a
 * time.
 *
 * What passes between them stays in the thread's scratch, and so in its cache. Each stage is an ordinary
 * kernel, which sees the band as a small image of its own. */
#ifndef KERNELS_PIPELINE_H
#define KERNELS_PIPELINE_H

#include "kernels/convolution.h"
#include "kernels/gemm.h"

enum { PIPELINE_STAGES = 6, STAGE_BUFFERS = LOOP_OPERANDS };

enum stage_kind { STAGE_MATMUL, STAGE_CHAIN, STAGE_CONVOLUTION, STAGE_WINDOW, STAGE_ROLLING };

/* Where a stage finds a buffer that is not one of the step's. */
enum { STAGE_NONE = -1, STAGE_OWN_ROWS = -2, STAGE_EARLIER_ROWS = -3 };

/* A row is one of an image for a window, and one of a matrix or a loop for the others. Buffer 0 is the
 * output, and buffer 1 is the one that a window slides over. */
struct stage {
    int32_t kind;
    int32_t parameters, parameter_bytes; /* where its own lie, from the start of the pipeline's */
    int8_t buffers[STAGE_BUFFERS];       /* places among the step's */
    int64_t pitches[STAGE_BUFFERS];      /* bytes from one row to the next; 0 for weights */
    struct window_axis axis;             /* over the rows of one image */
    int64_t scratch, rows; /* offsets in the scratch: of the kernel's own, and of the rows that it makes */
};

/* A unit is `unit_rows` rows of the last stage in one image. The parameters of the stages follow the last
 * stage, and the scratch starts with a pipeline_state. */
struct pipeline_parameters {
    int64_t unit_rows, band_units, stage_count;
    struct stage stages[PIPELINE_STAGES];
};

struct pipeline_state {
    int64_t image;
    struct range held[PIPELINE_STAGES]; /* the rows that are in the scratch */
};

extern const struct kernel pipeline;

#endif
