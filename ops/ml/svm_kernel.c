/* The decisions of a support vector machine, and the votes and probabilities that follow from them. */
#include "ops/ml/svm_kernel.h"

#include "kernels/chain.h"

#include <math.h>
#include <string.h>

static void apply(const struct isa *isa, enum vector_op op, float *values, int64_t count, float alpha,
                  float beta) {
    struct row_input row = {values, 1};
    isa->chain->rows[op](values, row, row, count, alpha, beta);
}

/* Small whole powers, which are all that is used in practice, are products. */
static void raise_to(const struct isa *isa, float *values, int64_t count, float degree) {
    enum { MOST_FACTORS = 16 };
    if (!(degree >= 2 && degree <= MOST_FACTORS && degree == (float)(int)degree)) {
        for (int64_t i = 0; degree != 1 && i < count; i++)
            values[i] = powf(values[i], degree);
        return;
    }
    float partial[MAP_TILE];
    for (int64_t at = 0; at < count; at += MAP_TILE) {
        struct row_input base = {values + at, 1}, power = base;
        for (int factors = 2; factors <= (int)degree; factors++, power.data = partial)
            isa->chain->rows[VECTOR_MULTIPLY](factors < (int)degree ? partial : values + at, power, base,
                                              min_i64(MAP_TILE, count - at), 0, 0);
    }
}

static void finish_similarities(const struct isa *isa, const struct svm_parameters *svm, float *values,
                                int64_t count) {
    if (svm->similarity == SIMILARITY_RBF) {
        apply(isa, VECTOR_AFFINE, values, count, -svm->gamma, 0);
        apply(isa, VECTOR_EXP, values, count, 0, 0);
    } else if (svm->similarity != SIMILARITY_LINEAR) {
        apply(isa, VECTOR_AFFINE, values, count, svm->gamma, svm->addend);
        if (svm->similarity == SIMILARITY_POLY)
            raise_to(isa, values, count, svm->degree);
        else
            apply(isa, VECTOR_TANH, values, count, 0, 0);
    }
}

/* A vector has a row of coefficients for each class but its own. */
static void decide_row(const struct task *task, const float *similarities, float *decisions) {
    const struct svm_parameters *svm = task->parameters;
    const float *coefficients = task->buffers[SVM_COEFFICIENTS], *rho = task->buffers[SVM_RHO];
    const int64_t *counts = task->buffers[SVM_COUNTS];
    float (*dot)(const float *, const float *, int64_t) = task->isa->svm->dot;
    if (svm->classes == 1)
        *decisions = dot(similarities, coefficients, svm->vectors) + *rho;
    for (int64_t a = 0, a_start = 0; a < svm->classes - 1; a_start += counts[a++])
        for (int64_t b = a + 1, b_start = a_start + counts[a]; b < svm->classes; b_start += counts[b++])
            *decisions++ =
                dot(similarities + a_start, coefficients + (b - 1) * svm->vectors + a_start, counts[a]) +
                dot(similarities + b_start, coefficients + a * svm->vectors + b_start, counts[b]) + *rho++;
}

KERNEL(svm_decide) {
    const struct svm_parameters *svm = task->parameters;
    const int64_t padded = svm_padded(svm->vectors), pairs = svm_pairs(svm->classes);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t first = unit * svm->block;
        struct pairing pairing = {task->scratch,
                                  (const float *)task->buffers[SVM_X] + first * svm->features,
                                  task->buffers[SVM_PANELS],
                                  min_i64(svm->block, svm->rows - first),
                                  svm->features,
                                  padded};
        (svm->similarity == SIMILARITY_RBF ? task->isa->svm->distances : task->isa->svm->products)(&pairing);
        for (int64_t row = 0; row < pairing.rows; row++) {
            float *similarities = pairing.results + row * padded;
            finish_similarities(task->isa, svm, similarities, padded);
            decide_row(task, similarities, (float *)task->buffers[SVM_DECISIONS] + (first + row) * pairs);
        }
    }
    return FAULT_NONE;
}

KERNEL(score_one_row) {
    const int64_t features = *(const int64_t *)task->parameters;
    const float *coefficients = task->buffers[2], *biases = task->buffers[3];
    for (int64_t i = task->begin; i < task->end; i++)
        ((float *)task->buffers[0])[i] =
            task->isa->svm->dot(task->buffers[1], coefficients + i * features, features) +
            (biases ? biases[i] : 0);
    return FAULT_NONE;
}

KERNEL(svm_vote) {
    const int64_t classes = *(const int64_t *)task->parameters;
    const float *decision = (const float *)task->buffers[1] + task->begin * svm_pairs(classes);
    for (int64_t row = task->begin; row < task->end; row++) {
        float *votes = memset((float *)task->buffers[0] + row * classes, 0, (size_t)classes * sizeof(float));
        for (int64_t a = 0; a < classes; a++) {
            for (int64_t b = a + 1; b < classes; b++) {
                float wins = *decision++ > 0;
                votes[a] += wins;
                votes[b] += 1 - wins;
            }
        }
    }
    return FAULT_NONE;
}

/* The quadratic form that is least at the probabilities which agree best with those of the pairs. */
static void fill_form(const struct task *task, const float *decisions, double *form, int64_t classes) {
    const double least = 1e-7;
    const float *slopes = task->buffers[2], *offsets = task->buffers[3];
    memset(form, 0, (size_t)(classes * classes) * sizeof *form);
    for (int64_t a = 0, pair = 0; a < classes; a++) {
        for (int64_t b = a + 1; b < classes; b++, pair++) {
            double wins = 1 / (1.0 + expf(decisions[pair] * slopes[pair] + offsets[pair]));
            wins = wins < least ? least : wins > 1 - least ? 1 - least : wins;
            form[a * classes + a] += (1 - wins) * (1 - wins);
            form[b * classes + b] += wins * wins;
            form[a * classes + b] = form[b * classes + a] = -wins * (1 - wins);
        }
    }
}

/* Sets `gradient` to the form times `p`, and returns the form's value there. */
static double evaluate_form(const double *form, const double *p, double *gradient, int64_t classes) {
    double value = 0;
    for (int64_t a = 0; a < classes; a++) {
        double sum = 0;
        for (int64_t b = 0; b < classes; b++)
            sum += form[a * classes + b] * p[b];
        gradient[a] = sum;
        value += p[a] * sum;
    }
    return value;
}

/* The second method of Wu, Lin and Weng, a coordinate at a time. It stops well short of the minimum, so the
 * start and the tolerance are those of LIBSVM, whose probabilities a model is meant to give. */
static void minimize_form(const double *form, double *p, double *gradient, int64_t classes) {
    const double tolerance = 0.005 / (double)classes, even = 1 / (double)classes;
    for (int64_t a = 0; a < classes; a++)
        p[a] = even;
    for (int64_t round = 0; round < max_i64(100, classes); round++) {
        double value = evaluate_form(form, p, gradient, classes);
        bool settled = true;
        for (int64_t a = 0; a < classes; a++)
            settled &= fabs(gradient[a] - value) < tolerance;
        if (settled)
            return;
        for (int64_t a = 0; a < classes; a++) {
            const double *row = form + a * classes;
            double step = (value - gradient[a]) / row[a], shrink = 1 / (1 + step);
            value = (value + step * (step * row[a] + 2 * gradient[a])) * shrink * shrink;
            p[a] += step;
            for (int64_t b = 0; b < classes; b++) {
                gradient[b] = (gradient[b] + step * row[b]) * shrink;
                p[b] *= shrink;
            }
        }
    }
}

KERNEL(svm_couple) {
    const int64_t classes = *(const int64_t *)task->parameters;
    double *p = task->scratch, *gradient = p + classes, *form = gradient + classes;
    for (int64_t row = task->begin; row < task->end; row++) {
        fill_form(task, (const float *)task->buffers[1] + row * svm_pairs(classes), form, classes);
        minimize_form(form, p, gradient, classes);
        for (int64_t a = 0; a < classes; a++)
            ((float *)task->buffers[0])[row * classes + a] = (float)p[a];
    }
    return FAULT_NONE;
}

UNARY_KERNEL(map_side, float, a > 0 ? 1 : -1)
