/* The recurrence of LSTM, GRU and RNN, given the projections of the inputs for all times. */
#ifndef KERNELS_RECURRENT_H
#define KERNELS_RECURRENT_H

#include "kernels/kernel.h"

/* The reset gate of CELL_GRU scales the state, and that of CELL_LINEAR_GRU scales its product. */
enum cell_kind { CELL_RNN, CELL_GRU, CELL_LINEAR_GRU, CELL_LSTM };

/* The order of the gates in weights and biases. Peepholes are for the first three of an LSTM. */
enum { LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_CANDIDATE, LSTM_GATES };
enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE, GRU_GATES };

static inline int cell_gates(int kind) {
    return kind == CELL_LSTM ? LSTM_GATES : kind == CELL_RNN ? 1 : GRU_GATES;
}

/* The gates that are multiplied by the state itself. The rest, if any, need a second pass. */
static inline int cell_first_gates(int kind) {
    return kind == CELL_GRU ? GRU_CANDIDATE : cell_gates(kind);
}

enum gate_op {
    GATE_SIGMOID,
    GATE_TANH,
    GATE_RELU,
    GATE_AFFINE,
    GATE_LEAKY_RELU,
    GATE_THRESHOLDED_RELU,
    GATE_SCALED_TANH,
    GATE_HARD_SIGMOID,
    GATE_ELU,
    GATE_SOFTSIGN,
    GATE_SOFTPLUS,
    GATE_OP_COUNT
};

struct gate_function {
    int32_t op; /* enum gate_op */
    float alpha, beta;
    float clip; /* bounds the argument; it may be infinite */
};

/* Where a cell uses each of its functions. An RNN has only a candidate. */
enum role { ROLE_GATE, ROLE_CANDIDATE, ROLE_OUTPUT, ROLE_COUNT };

static inline enum gate_op usual_gate_op(enum role role) {
    return role == ROLE_GATE ? GATE_SIGMOID : GATE_TANH;
}

struct cell {
    int32_t kind;    /* enum cell_kind */
    int32_t reverse; /* it runs from the last time to the first */
    int32_t coupled; /* the forget gate is 1 minus the input gate */
    int32_t usual;   /* it has the usual functions, and no clip, coupling or peepholes */
    struct gate_function functions[ROLE_COUNT];
};

/* Arrays of [direction, batch, hidden] come in pairs, for h and then c. */
enum recurrent_buffer {
    RECURRENT_PROJECTION, /* [position, direction, gate, hidden] */
    RECURRENT_WEIGHTS,    /* a matrix for each direction: see struct cell_step */
    RECURRENT_BIAS,       /* [direction, 2, gate, hidden]: of the input, then of the state */
    RECURRENT_PEEPHOLES,  /* [direction, 3, hidden], or NULL */
    RECURRENT_LENGTHS,    /* int32, or NULL */
    RECURRENT_Y,          /* [position, direction, hidden], or NULL */
    RECURRENT_INITIAL,    /* strided, or NULL for zeros */
    RECURRENT_FINAL = RECURRENT_INITIAL + 2, /* dense, or NULL */
    RECURRENT_BUFFERS = RECURRENT_FINAL + 2
};

/* A unit is a direction of a block of the batch. Strides are in elements. */
struct recurrent_parameters {
    int64_t size; /* of an element: 4 or 8 */
    int64_t times, batch, directions, hidden;
    int64_t padded;                    /* `hidden`, rounded up to whole vectors in float32 */
    int64_t time_stride, batch_stride; /* in positions */
    int64_t block;                     /* rows of the batch */
    int64_t together;                  /* 1 or 2: how many units may take their steps in turn */
    int64_t initial_strides[2][3];
    struct cell cells[2];
};

/* The scratch holds this many arrays of [block, padded] for each of the units that run together. */
enum { RECURRENT_PLANES = 3 };

extern const struct kernel recurrent;

/* One time step of some rows. In float64 the weights are [gate, hidden, depth]. In float32 those of each pass
 * are [padded / lanes, depth, gate, lanes], so that its gates for one vector of the state come together. */
struct cell_step {
    const struct cell *cell;
    int64_t rows, hidden, padded;
    const void *weights, *bias, *peepholes;
    const void *projection;
    void *y; /* may be NULL */
    int64_t projection_stride, y_stride;
    /* These are [rows, padded]. An LSTM updates `c` in place, and a GRU may overwrite it. */
    void *h, *next_h, *c;
    bool backwards; /* a hint, to start with the weights that the step before left in the cache */

    /* Unless it is NULL, `multiply` takes the place of the weights. */
    void (*multiply)(const struct cell_step *step, const float *state, int first, int end);
    float *products; /* [rows, gate, hidden] */
    const struct task *task;
    int64_t direction;
};

/* Fills in a step's `products` with the gates [first, end). */
typedef void state_multiplier(const struct cell_step *step, const float *state, int first, int end);

/* The body of the kernel `recurrent`, and of those that have a multiplier of their own. */
enum fault run_recurrence(const struct task *task, state_multiplier *multiply);

void cell_step_wide(const struct cell_step *step);

struct recurrent_functions {
    void (*step)(const struct cell_step *step);
};

#endif
