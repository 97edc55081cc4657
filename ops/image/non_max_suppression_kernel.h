/* Selects boxes by score, passing over those that overlap a selected one. */
#ifndef OPS_IMAGE_NON_MAX_SUPPRESSION_KERNEL_H
#define OPS_IMAGE_NON_MAX_SUPPRESSION_KERNEL_H

#include "kernels/kernel.h"

struct suppression {
    int64_t count; /* of boxes */
    int64_t limit; /* on those selected; from 1 to `count` */
    float iou_threshold, score_threshold;
    bool has_score_threshold;
    bool centered; /* a box is a centre and a size, rather than two corners */
};

size_t suppression_scratch_bytes(const struct suppression *suppression);

/* Writes the positions of the selected boxes, the best first, `stride` apart. Returns how many there are. */
int64_t suppress(const struct suppression *suppression, const float *boxes, const float *scores,
                 void *scratch, int64_t *selected, int64_t stride);

#endif
