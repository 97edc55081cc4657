/* A step of a recurrent cell in float32. A tile is one vector of the state in a few rows: its gates are
 * summed in registers and applied at once, while the core is already loading the weights of the next tile. */
#include "kernels/recurrent.h"

#include "kernels/prefetch.h"
#include "kernels/simd/math.h"

enum { TALL_ROWS = REGISTERS == 32 ? 4 : 3, MOST_STRANDS = 4, DEEP = 64 };

/* The portable kernel is kept small: it has one height of tile, and one copy of the gates. */
enum { TUNED = LANES > 1 };

typedef vec gate_sums[LSTM_GATES];

ALWAYS_INLINE void accumulate(gate_sums *sums, const float *state, int64_t stride, const float *weights,
                              int rows, int gates) {
    vec x[TALL_ROWS];
    UNROLLED_FOR (i, rows)
        x[i] = vec_set(state[i * stride]);
    UNROLLED_FOR (gate, gates) {
        vec weight = vec_load(weights + gate * LANES);
        if (rows > 1)
            LOAD_ONCE(weight);
        UNROLLED_FOR (i, rows)
            sums[i][gate] = vec_fma(x[i], weight, sums[i][gate]);
    }
}

/* Few rows have too few sums to hide the latency of a multiply-add, so they deal the depth out to strands. */
ALWAYS_INLINE int multiply(gate_sums *products, const struct cell_step *step, const float *state,
                           const float *weights, int rows, int gates) {
    const int room = REGISTERS / 2 / (rows * gates), strands = room >= MOST_STRANDS ? MOST_STRANDS
                                                               : room >= 2          ? 2
                                                                                    : 1;
    gate_sums sums[MOST_STRANDS][TALL_ROWS];
    UNROLLED_FOR (strand, strands)
        UNROLLED_FOR (i, rows * gates)
            sums[strand][i / gates][i % gates] = vec_set(0);
    int64_t left = step->hidden, stride = step->padded;
    for (; left >= strands; left -= strands) {
        UNROLLED_FOR (strand, strands) {
            accumulate(sums[strand], state++, stride, weights, rows, gates);
            weights += gates * LANES;
        }
    }
    for (; left; left--, weights += gates * LANES)
        accumulate(sums[0], state++, stride, weights, rows, gates);
    UNROLLED_FOR (i, rows) {
        UNROLLED_FOR (gate, gates) {
            vec sum = strands > 1 ? vec_add(sums[0][i][gate], sums[1][i][gate]) : sums[0][i][gate];
            products[i][gate] = strands > 2 ? vec_add(sum, vec_add(sums[2][i][gate], sums[3][i][gate])) : sum;
        }
    }
    return rows;
}

__attribute__((noinline)) static vec apply_any(const struct gate_function *function, vec x) {
    vec alpha = vec_set(function->alpha), beta = vec_set(function->beta), zero = vec_set(0), one = vec_set(1);
    x = vec_clamp(x, vec_set(-function->clip), vec_set(function->clip));
    switch (function->op) {
    case GATE_SIGMOID:
        return vec_sigmoid(x);
    case GATE_RELU:
        return vec_max(zero, x);
    case GATE_AFFINE:
        return vec_fma(alpha, x, beta);
    case GATE_LEAKY_RELU:
        return vec_select(vec_less(x, zero), vec_multiply(alpha, x), x);
    case GATE_THRESHOLDED_RELU:
        return vec_select(vec_less(x, alpha), zero, x);
    case GATE_HARD_SIGMOID:
        return vec_clamp(vec_fma(alpha, x, beta), zero, one);
    case GATE_ELU:
        return vec_select(vec_less(x, zero), vec_multiply(alpha, vec_expm1(x)), x);
    case GATE_SOFTSIGN:
        return vec_divide(x, vec_add(one, vec_abs(x)));
    case GATE_SOFTPLUS:
        return vec_softplus(x);
    default: /* the alpha and beta of a plain tanh are 1 */
        return vec_multiply(alpha, vec_tanh(vec_multiply(beta, x)));
    }
}

/* One vector of the state of one row. */
struct site {
    const struct cell_step *step;
    int64_t row, column;
    vec_part part;
    const vec *products;
    int first_gate; /* that has a product */
    int gates;      /* of the cell */
    bool usual;
};

ALWAYS_INLINE vec apply(struct site at, enum role role, vec x) {
    if (!at.usual)
        return apply_any(&at.step->cell->functions[role], x);
    return usual_gate_op(role) == GATE_SIGMOID ? vec_sigmoid(x) : vec_tanh(x);
}

ALWAYS_INLINE vec load_gate(struct site at, const float *gates, int gate) {
    return vec_load_part(gates + gate * at.step->hidden + at.column, at.part);
}

ALWAYS_INLINE float *state_at(struct site at, float *state) {
    return state + at.row * at.step->padded + at.column;
}

ALWAYS_INLINE vec from_input(struct site at, int gate) {
    const float *projection = (const float *)at.step->projection + at.row * at.step->projection_stride;
    return vec_add(load_gate(at, projection, gate), load_gate(at, at.step->bias, gate));
}

ALWAYS_INLINE vec state_bias(struct site at, int gate) {
    return load_gate(at, at.step->bias, at.gates + gate);
}

/* The product comes last, since all else is there long before it. */
ALWAYS_INLINE vec gate_sum(struct site at, int gate) {
    return vec_add(vec_add(from_input(at, gate), state_bias(at, gate)), at.products[gate - at.first_gate]);
}

ALWAYS_INLINE void put_state(struct site at, vec h) {
    vec_store(state_at(at, at.step->next_h), h);
    if (at.step->y)
        vec_store_part((float *)at.step->y + at.row * at.step->y_stride + at.column, h, at.part);
}

ALWAYS_INLINE void update_rnn(struct site at) {
    put_state(at, apply(at, ROLE_CANDIDATE, gate_sum(at, 0)));
}

ALWAYS_INLINE vec lstm_gate(struct site at, int gate, vec c) {
    vec sum = gate_sum(at, gate);
    if (!at.usual && at.step->peepholes)
        sum = vec_fma(load_gate(at, at.step->peepholes, gate), c, sum);
    return apply(at, ROLE_GATE, sum);
}

ALWAYS_INLINE void update_lstm(struct site at) {
    vec c = vec_load(state_at(at, at.step->c)), input = lstm_gate(at, LSTM_INPUT, c);
    bool coupled = !at.usual && at.step->cell->coupled;
    vec forget = coupled ? vec_subtract(vec_set(1), input) : lstm_gate(at, LSTM_FORGET, c);
    c = vec_fma(forget, c, vec_multiply(input, apply(at, ROLE_CANDIDATE, gate_sum(at, LSTM_CANDIDATE))));
    vec output = lstm_gate(at, LSTM_OUTPUT, c);
    vec_store(state_at(at, at.step->c), c);
    put_state(at, vec_multiply(output, apply(at, ROLE_OUTPUT, c)));
}

ALWAYS_INLINE void blend_gru(struct site at, vec update, vec candidate_sum) {
    vec kept = vec_multiply(update, vec_load(state_at(at, at.step->h)));
    put_state(at, vec_fma(vec_subtract(vec_set(1), update), apply(at, ROLE_CANDIDATE, candidate_sum), kept));
}

ALWAYS_INLINE void update_linear_gru(struct site at) {
    vec reset = apply(at, ROLE_GATE, gate_sum(at, GRU_RESET));
    vec from_state = vec_add(at.products[GRU_CANDIDATE], state_bias(at, GRU_CANDIDATE));
    blend_gru(at, apply(at, ROLE_GATE, gate_sum(at, GRU_UPDATE)),
              vec_fma(reset, from_state, from_input(at, GRU_CANDIDATE)));
}

/* Leaves the state, once reset, in `c`, and the update gate in `next_h`. */
ALWAYS_INLINE void begin_gru(struct site at) {
    vec reset = apply(at, ROLE_GATE, gate_sum(at, GRU_RESET));
    vec_store(state_at(at, at.step->c), vec_multiply(reset, vec_load(state_at(at, at.step->h))));
    vec_store(state_at(at, at.step->next_h), apply(at, ROLE_GATE, gate_sum(at, GRU_UPDATE)));
}

ALWAYS_INLINE void finish_gru(struct site at) {
    blend_gru(at, vec_load(state_at(at, at.step->next_h)), gate_sum(at, GRU_CANDIDATE));
}

/* The projections of a large batch have left the cache, and its rows are too far apart for the hardware to
 * foresee. A deep product leaves time for them to arrive. */
ALWAYS_INLINE void fetch_projection(struct site at, int64_t rows, int end_gate) {
    for (int64_t row = at.row; row < at.row + rows; row++) {
        const float *projection = (const float *)at.step->projection + row * at.step->projection_stride;
        for (int gate = at.first_gate; gate < end_gate; gate++)
            PREFETCH_NEAR(projection + gate * at.step->hidden + at.column);
    }
}

ALWAYS_INLINE int take_products(gate_sums *products, struct site at, int end_gate) {
    UNROLLED_FOR (i, end_gate - at.first_gate)
        products[0][i] =
            load_gate(at, at.step->products + at.row * at.gates * at.step->hidden, at.first_gate + i);
    return 1;
}

/* Multiplies `state` by the weights of the gates [first, end) out of `gates`, and hands the products on. */
ALWAYS_INLINE void pass(const struct cell_step *step, const float *state, int first, int end, int gates,
                        void (*update)(struct site)) {
    if (step->multiply)
        step->multiply(step, state, first, end);
    for (int64_t done = 0; done < step->padded; done += LANES) {
        int64_t column = step->backwards ? step->padded - LANES - done : done;
        const float *weights = step->multiply
                                   ? NULL
                                   : (const float *)step->weights +
                                         (first * step->padded + column * (end - first)) * step->hidden;
        struct site at = {
            step,          0, column, vec_first(min_i64(LANES, step->hidden - column)), .first_gate = first,
            .gates = gates};
        while (at.row < step->rows) {
            gate_sums products[TALL_ROWS];
            const float *from = state + at.row * step->padded;
            int64_t left = step->rows - at.row;
            if (TUNED && step->rows > TALL_ROWS && step->hidden >= DEEP)
                fetch_projection(at, min_i64(left, TALL_ROWS), end);
            int rows = step->multiply        ? take_products(products, at, end)
                       : left == 1 || !TUNED ? multiply(products, step, from, weights, 1, end - first)
                       : left < TALL_ROWS    ? multiply(products, step, from, weights, 2, end - first)
                                          : multiply(products, step, from, weights, TALL_ROWS, end - first);
            for (int i = 0; i < rows; i++, at.row++) {
                at.products = products[i];
                /* Each branch has a copy of its own, in which `usual` is a constant. */
                if (TUNED && step->cell->usual) {
                    at.usual = true;
                    update(at);
                } else {
                    at.usual = false;
                    update(at);
                }
            }
        }
    }
}

static void take_step(const struct cell_step *restrict step) {
    switch (step->cell->kind) {
    case CELL_LSTM:
        pass(step, step->h, 0, LSTM_GATES, LSTM_GATES, update_lstm);
        break;
    case CELL_LINEAR_GRU:
        pass(step, step->h, 0, GRU_GATES, GRU_GATES, update_linear_gru);
        break;
    case CELL_GRU:
        pass(step, step->h, 0, GRU_CANDIDATE, GRU_GATES, begin_gru);
        pass(step, step->c, GRU_CANDIDATE, GRU_GATES, GRU_GATES, finish_gru);
        break;
    default:
        pass(step, step->h, 0, 1, 1, update_rnn);
    }
}

const struct recurrent_functions FOR_ISA(recurrent) = {take_step};
