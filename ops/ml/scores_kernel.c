/* The loops that turn scores into labels and probabilities. */
#include "ops/ml/scores_kernel.h"

#include "kernels/map.h"

#include <math.h>
#include <string.h>

KERNEL(classify) {
    const struct classify_parameters *parameters = task->parameters;
    const int64_t classes = parameters->classes, size = parameters->label_size;
    char *chosen = task->buffers[0];
    const char *labels = task->buffers[1];
    const float *singles = task->buffers[3];
    for (int64_t row = task->begin; row < task->end; row++) {
        float *scores = (float *)task->buffers[2] + row * classes;
        if (singles) {
            scores[0] = parameters->total - singles[row];
            scores[1] = singles[row];
        }
        int64_t best = 0;
        float highest = scores[0];
        for (int64_t i = 1; i < classes; i++) {
            best += (i - best) * (scores[i] > highest); /* a branch would be mispredicted */
            highest = scores[i] > highest ? scores[i] : highest;
        }
        if (size == sizeof(int64_t))
            memcpy(chosen + row * size, labels + best * size, sizeof(int64_t));
        else
            memcpy(chosen + row * size, labels + best * size, sizeof(orun_string));
    }
    return FAULT_NONE;
}

/* By Winitzki's closed form of the inverse error function, which is within 0.2% of the exact one. The
 * specification names the transform without defining it, and its reference implementation means this. */
static double probit(double probability) {
    const double a = 0.147, pi = 3.14159265358979323846;
    if (probability == 0 || probability == 1)
        return probability ? INFINITY : -INFINITY;
    double logarithm = log(4 * probability * (1 - probability)), middle = 2 / (pi * a) + logarithm / 2;
    return copysign(sqrt(2 * (sqrt(middle * middle - logarithm / a) - middle)), probability - 0.5);
}

UNARY_KERNEL(map_logistic, double, 1 / (1 + exp(-a)))
UNARY_KERNEL(map_probit, double, probit(a))
UNARY_KERNEL(map_mask_zero, double, fabs(a) <= 1e-7 ? -INFINITY : a)
