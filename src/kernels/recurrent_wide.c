/* A step of a recurrent cell in float64, a row at a time, as the specification writes it. */
#include "kernels/recurrent.h"

#include <math.h>

static double apply(const struct cell *cell, enum role role, double x) {
    const struct gate_function *function = &cell->functions[role];
    double alpha = function->alpha, beta = function->beta, clip = function->clip;
    x = x < -clip ? -clip : x > clip ? clip : x;
    double affine = alpha * x + beta;
    switch (function->op) {
    case GATE_SIGMOID:
        return 1 / (1 + exp(-x));
    case GATE_RELU:
        return x < 0 ? 0 : x;
    case GATE_AFFINE:
        return affine;
    case GATE_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case GATE_THRESHOLDED_RELU:
        return x < alpha ? 0 : x;
    case GATE_HARD_SIGMOID:
        return affine < 0 ? 0 : affine > 1 ? 1 : affine;
    case GATE_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case GATE_SOFTSIGN:
        return x / (1 + fabs(x));
    case GATE_SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    default:
        return alpha * tanh(beta * x);
    }
}

struct row {
    const struct cell_step *step;
    const double *projection, *h;
    double *c;
};

static double from_input(const struct row *row, int gate, int64_t column) {
    int64_t at = gate * row->step->hidden + column;
    return row->projection[at] + ((const double *)row->step->bias)[at];
}

static double from_state(const struct row *row, const double *state, int gate, int64_t column) {
    int64_t hidden = row->step->hidden, at = gate * hidden + column;
    const double *weights = (const double *)row->step->weights + at * hidden;
    double sum = ((const double *)row->step->bias)[cell_gates(row->step->cell->kind) * hidden + at];
    for (int64_t k = 0; k < hidden; k++)
        sum += state[k] * weights[k];
    return sum;
}

static double gate_sum(const struct row *row, int gate, int64_t column) {
    return from_input(row, gate, column) + from_state(row, row->h, gate, column);
}

static double open_gate(const struct row *row, int gate, int64_t column) {
    const double *peepholes = row->step->peepholes;
    double peeped = peepholes ? peepholes[gate * row->step->hidden + column] * row->c[column] : 0;
    return apply(row->step->cell, ROLE_GATE, gate_sum(row, gate, column) + peeped);
}

static double next_state(const struct row *row, int64_t column) {
    const struct cell *cell = row->step->cell;
    if (cell->kind == CELL_RNN)
        return apply(cell, ROLE_CANDIDATE, gate_sum(row, 0, column));
    if (cell->kind == CELL_LSTM) {
        double input = open_gate(row, LSTM_INPUT, column);
        row->c[column] *= cell->coupled ? 1 - input : open_gate(row, LSTM_FORGET, column);
        row->c[column] += input * apply(cell, ROLE_CANDIDATE, gate_sum(row, LSTM_CANDIDATE, column));
        return open_gate(row, LSTM_OUTPUT, column) * apply(cell, ROLE_OUTPUT, row->c[column]);
    }
    double sum = from_state(row, cell->kind == CELL_GRU ? row->c : row->h, GRU_CANDIDATE, column);
    if (cell->kind == CELL_LINEAR_GRU)
        sum *= open_gate(row, GRU_RESET, column);
    double candidate = apply(cell, ROLE_CANDIDATE, sum + from_input(row, GRU_CANDIDATE, column));
    double update = open_gate(row, GRU_UPDATE, column);
    return (1 - update) * candidate + update * row->h[column];
}

void cell_step_wide(const struct cell_step *step) {
    for (int64_t i = 0; i < step->rows; i++) {
        struct row row = {step, (const double *)step->projection + i * step->projection_stride,
                          (const double *)step->h + i * step->padded, (double *)step->c + i * step->padded};
        double *next = (double *)step->next_h + i * step->padded;
        for (int64_t column = 0; step->cell->kind == CELL_GRU && column < step->hidden; column++)
            row.c[column] = open_gate(&row, GRU_RESET, column) * row.h[column];
        for (int64_t column = 0; column < step->hidden; column++) {
            next[column] = next_state(&row, column);
            if (step->y)
                ((double *)step->y)[i * step->y_stride + column] = next[column];
        }
    }
}
