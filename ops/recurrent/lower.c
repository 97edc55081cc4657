/* Turns a recurrent layer into two steps: one product for the inputs of all times, and the recurrence. */
#include "kernels/clamp_size.h"
#include "kernels/integer.h"
#include "lower/elementwise.h"
#include "lower/matmul.h"
#include "ops/quantize/layer.h"
#include "ops/quantize/quantize.h"
#include "ops/recurrent/apart_kernel.h"
#include "ops/recurrent/recurrent.h"

#include <stdlib.h>

/* W or R with the standard's order of axes. */
static struct view in_order(const struct node *node, const struct view *weight) {
    return has_byte_weights(node) ? view_swap_axes(weight, 1, 2) : *weight;
}

/* The same as real numbers. While a model is prepared there are no inputs, but only constants. */
static struct view real_weights(struct lowering *lower, int input, const struct view *weight) {
    struct view ordered = in_order(lower->node, weight), codes[2];
    if (!has_byte_weights(lower->node))
        return ordered;
    for (int i = 0; i < 2; i++) {
        orun_value constant = fact_tensor(&lower->node->inputs[scale_input(input) + i]->fact);
        codes[i] = lower->inputs ? *lower->inputs[scale_input(input) + i] : lower_held(lower, &constant);
        while (codes[i].shape.rank < 3)
            codes[i] = view_insert_axis(&codes[i], codes[i].shape.rank, 1);
    }
    return lower_dequantize(lower, ORUN_FLOAT32, &ordered, (struct quantization){&codes[0], &codes[1]});
}

/* [input, direction * gate * hidden] */
static struct view input_matrix(struct lowering *lower, const struct view *w) {
    struct view rows =
        lower_reshape(lower, w, &(orun_shape){2, {shape_product(&w->shape, 0, 2), w->shape.dims[2]}});
    return view_swap_axes(&rows, 0, 1);
}

static struct view pack_w(struct lowering *lower, const struct view *w) {
    struct view real = real_weights(lower, W, w), matrix = input_matrix(lower, &real);
    return lower_panels(lower, &matrix, 0);
}

/* Packs the gates [first, end) as struct cell_step describes. */
static void pack_pass(struct lowering *lower, const struct view *packed, const struct view *r, int first,
                      int end) {
    enum { VECTOR = 1, LANE = 4 };
    int64_t hidden = r->shape.dims[2], lanes = lower->isa->lanes, whole = hidden / lanes,
            rest = hidden % lanes;
    orun_shape shape = {5, {r->shape.dims[0], divide_up(hidden, lanes), hidden, end - first, lanes}};
    const int64_t *strides = r->strides;
    struct view source = {r->type,
                          r->buffer,
                          r->offset + first * hidden * strides[1],
                          shape,
                          {strides[0], lanes * strides[1], strides[2], hidden * strides[1], strides[1]}};
    struct view target = {packed->type, packed->buffer, first * packed->strides[1], shape, {0}};
    view_lay_out(&target, layout_row_major());
    target.strides[0] = packed->strides[0];
    struct view to = view_slice(&target, VECTOR, 0, whole, 1),
                from = view_slice(&source, VECTOR, 0, whole, 1);
    lower_copy(lower, &to, &from);
    if (rest) {
        to = view_slice(&target, VECTOR, whole, 1, 1);
        from = view_slice(&source, VECTOR, whole, 1, 1);
        lower_zero(lower, &to);
        to.shape.dims[LANE] = from.shape.dims[LANE] = rest;
        lower_copy(lower, &to, &from);
    }
}

static struct view pack_r(struct lowering *lower, const struct view *given) {
    const struct view real = real_weights(lower, R, given), *r = &real;
    int gates = node_gates(lower->node), first_gates = cell_first_gates(node_kind(lower->node));
    int64_t hidden = r->shape.dims[2];
    struct view packed =
        lower_new(lower, ORUN_FLOAT32,
                  &(orun_shape){3, {r->shape.dims[0], gates, panels_size(lower->isa, hidden, hidden)}});
    pack_pass(lower, &packed, r, 0, first_gates);
    if (first_gates < gates)
        pack_pass(lower, &packed, r, first_gates, gates);
    return packed;
}

/* Whether R is large enough for that to pay, in a shape that the kernel takes. */
static bool stays_in_bytes(const struct node *node, const struct isa *isa, int64_t hidden) {
    enum { LARGE = 128, MOST = 1 << 15 /* whose sums fit 32 bits */ };
    return has_byte_weights(node) && hidden >= LARGE && hidden <= MOST && hidden % MAX_LANES == 0 &&
           isa_dots(isa) != isa->dots;
}

static struct view pack_r_as_bytes(struct lowering *lower, const struct view *given) {
    struct view r = in_order(lower->node, given), matrix = input_matrix(lower, &r);
    matrix = view_swap_axes(&matrix, 0, 1);
    return pack_byte_weights(lower, &matrix);
}

/* A faulty node gets this far in a branch, where it is an error only if it is reached. */
static bool is_constant_code(const struct value *code, const orun_shape *weight) {
    const int64_t *dims = weight->dims;
    return value_is_weight(code) && type_in(code->fact.type, BYTE_INTEGERS | TYPE(FLOAT32)) &&
           (shape_equal(&code->fact.shape, &(orun_shape){1, {dims[0]}}) ||
            shape_equal(&code->fact.shape, &(orun_shape){2, {dims[0], dims[2]}}));
}

static bool can_pack(const struct preparation *preparation, int input) {
    const struct node *node = preparation->node;
    const struct fact *weight = &node->inputs[input]->fact;
    return prepare_can_pack(preparation, input) && weight->type != ORUN_FLOAT64 && weight->shape.rank == 3 &&
           (!has_byte_weights(node) ||
            (type_in(weight->type, BYTE_INTEGERS) &&
             is_constant_code(node->inputs[scale_input(input)], &weight->shape) &&
             is_constant_code(node->inputs[scale_input(input) + 1], &weight->shape)));
}

orun_status prepare_recurrent(struct preparation *preparation) {
    const struct node *node = preparation->node;
    struct view r = in_order(node, &(struct view){.shape = node->inputs[R]->fact.shape});
    if (can_pack(preparation, R) && r.shape.dims[1] == node_gates(node) * r.shape.dims[2])
        TRY(prepare_pack(preparation, R,
                         stays_in_bytes(node, preparation->isa, r.shape.dims[2]) ? pack_r_as_bytes : pack_r));
    return can_pack(preparation, W) ? prepare_pack(preparation, W, pack_w) : ORUN_OK;
}

/* Positions follow the order of X in memory, and so does Y. The Transposes that exporters put around a layer
 * then cost nothing. */
static struct view project(struct lowering *lower, const struct view *x, bool batch_outer, orun_type type) {
    const struct view ordered = in_order(lower->node, lower->inputs[W]), *w = &ordered;
    int64_t positions = shape_product(&x->shape, 0, 2), columns = shape_product(&w->shape, 0, 2);
    if (!view_count(x)) {
        struct view zeros = lower_new(lower, type, &(orun_shape){2, {positions, columns}});
        lower_zero(lower, &zeros);
        return zeros;
    }
    struct view rows = view_swap_axes(x, 0, batch_outer);
    rows = lower_reshape(lower, &rows, &(orun_shape){2, {positions, x->shape.dims[2]}});
    if (!lower->node->inputs[W]->packed) {
        struct view real = real_weights(lower, W, lower->inputs[W]), matrix = input_matrix(lower, &real);
        return lower_matmul(lower, &rows, &matrix, NULL);
    }
    return lower_matmul_packed(lower, &rows, lower->inputs[W], &(orun_shape){2, {x->shape.dims[2], columns}},
                               &(struct epilogue){0});
}

/* Blocks are small while the weights stay in the second-level cache, to give threads more units. A step of a
 * tiny cell mostly waits for the one before, so two units whose weights share the first level overlap. */
static void choose_units(struct recurrent_parameters *p, int64_t weights) {
    enum { TINY_WEIGHTS = 4 << 10, CACHED_WEIGHTS = 128 << 10, SMALL_BLOCK = 12, LARGE_BLOCK = 48 };
    p->block = min_i64(p->batch, weights <= CACHED_WEIGHTS ? SMALL_BLOCK : LARGE_BLOCK);
    p->together = weights <= TINY_WEIGHTS ? 2 : 1;
}

/* The views of the kernel's buffers. One that is not used has no type. */
typedef struct view buffer_views[RECURRENT_ZEROS + 1];

/* The scale or the zero point of R, as [direction, column]. */
static struct view code_of_columns(struct lowering *lower, int input, const orun_shape *r) {
    struct view code = *lower->inputs[input];
    code = code.shape.rank == 1 ? view_insert_axis(&code, 1, 1) : code;
    code = view_broadcast(&code, &(orun_shape){2, {r->dims[0], r->dims[1]}});
    if (code.type == ORUN_UINT8)
        code = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &code, NULL, 1, INT8_MIN);
    return lower_dense(lower, &code, ORUN_FLOAT32);
}

/* Returns the kernel that takes them. */
static const struct kernel *gather_r(struct lowering *lower, buffer_views views, orun_type type,
                                     int64_t products) {
    enum { FEW_PRODUCTS = 6 };
    const struct view r = in_order(lower->node, lower->inputs[R]);
    if (stays_in_bytes(lower->node, lower->isa, r.shape.dims[2])) {
        views[RECURRENT_WEIGHTS] = lower_packed(lower, R, pack_r_as_bytes);
        views[RECURRENT_SCALES] = code_of_columns(lower, scale_input(R), &r.shape);
        views[RECURRENT_ZEROS] = code_of_columns(lower, scale_input(R) + 1, &r.shape);
        return &recurrent_bytes;
    }
    bool unpacked = !lower->node->inputs[R]->packed && r.type == ORUN_FLOAT32 && products <= FEW_PRODUCTS;
    views[RECURRENT_WEIGHTS] =
        type == ORUN_FLOAT32 && !unpacked ? lower_packed(lower, R, pack_r) : lower_dense(lower, &r, type);
    return unpacked ? &recurrent_unpacked : &recurrent;
}

static void gather_biases(struct lowering *lower, buffer_views views, orun_type type) {
    const struct view ordered = in_order(lower->node, lower->inputs[R]), *r = &ordered;
    if (lower_input(lower, BIAS))
        views[RECURRENT_BIAS] = lower_dense(lower, lower_input(lower, BIAS), type);
    else
        lower_table(lower, type, &(orun_shape){2, {r->shape.dims[0], 2 * r->shape.dims[1]}},
                    &views[RECURRENT_BIAS]);
    if (lower_input(lower, PEEPHOLES))
        views[RECURRENT_PEEPHOLES] = lower_dense(lower, lower_input(lower, PEEPHOLES), type);
}

static void gather_states(struct lowering *lower, buffer_views views, orun_type type, bool batch_first,
                          struct recurrent_parameters *p) {
    if (lower_input(lower, LENGTHS))
        views[RECURRENT_LENGTHS] = lower_dense(lower, lower_input(lower, LENGTHS), ORUN_INT32);
    for (int state = 0; state < 2; state++) {
        if (lower_input(lower, INITIAL_H + state)) {
            struct view initial = view_swap_axes(lower_input(lower, INITIAL_H + state), 0, batch_first);
            views[RECURRENT_INITIAL + state] = initial = lower_as_type(lower, &initial, type);
            for (int axis = 0; axis < 3; axis++)
                p->initial_strides[state][axis] = initial.strides[axis];
        }
        if (lower_wants(lower, FINAL_H + state))
            views[RECURRENT_FINAL + state] =
                lower_new(lower, type, &(orun_shape){3, {p->directions, p->batch, p->hidden}});
    }
}

static void add_recurrence(struct lowering *lower, const struct kernel *kernel, buffer_views views,
                           struct recurrent_parameters *p) {
    enum { GATE_FLOPS = 50 }; /* what the function of a gate costs, for one element */
    int64_t columns = node_gates(lower->node) * p->padded;
    choose_units(p, columns * p->hidden);
    p->together = kernel == &recurrent ? p->together : 1;
    int64_t planes = kernel == &recurrent ? p->together * RECURRENT_PLANES : APART_PLANES;
    struct step_request step = {kernel, PARAMETERS(*p),
                                .units = p->directions * divide_up(p->batch, p->block),
                                .scratch_bytes = clamp_size(planes * p->block * p->padded * p->size),
                                .flops = (double)p->times * (double)(p->batch * p->directions) *
                                         (double)columns * (double)(2 * p->hidden + GATE_FLOPS)};
    for (int i = 0; i <= RECURRENT_ZEROS; i++)
        step.buffers[i] = views[i].type ? &views[i] : NULL;
    lower_step(lower, &step);
}

orun_status lower_recurrent(struct lowering *lower) {
    bool batch_first = attribute_int(lower->node, "layout", 0);
    struct view x = view_swap_axes(lower_input(lower, X), 0, batch_first);
    orun_type type = type_for_compute(x.type);
    struct recurrent_parameters p = {(int64_t)orun_type_size(type), x.shape.dims[0], x.shape.dims[1],
                                     .hidden = in_order(lower->node, lower->inputs[R]).shape.dims[2]};
    TRY(read_cells(lower->rule, p.cells, &p.directions));
    bool batch_outer = llabs(x.strides[1]) > llabs(x.strides[0]);
    p.padded = (int64_t)align_up((size_t)p.hidden, type == ORUN_FLOAT32 ? (size_t)lower->isa->lanes : 1);
    p.time_stride = batch_outer ? 1 : p.batch;
    p.batch_stride = batch_outer ? p.times : 1;
    buffer_views views = {[RECURRENT_PROJECTION] = project(lower, &x, batch_outer, type)};
    const struct kernel *kernel = gather_r(lower, views, type, p.times * p.batch);
    gather_biases(lower, views, type);
    gather_states(lower, views, type, batch_first, &p);
    if (lower_wants(lower, Y))
        views[RECURRENT_Y] =
            lower_new_in(lower, type, &(orun_shape){4, {p.times, p.batch, p.directions, p.hidden}},
                         (struct layout){{batch_outer, !batch_outer, 2, 3}});
    add_recurrence(lower, kernel, views, &p);
    if (lower_wants(lower, Y)) {
        struct view y = view_swap_axes(&views[RECURRENT_Y], 1, batch_first ? 0 : 2);
        lower_output(lower, Y, &y);
    }
    for (int state = 0; state < 2; state++) {
        struct view final = view_swap_axes(&views[RECURRENT_FINAL + state], 0, batch_first);
        lower_output(lower, FINAL_H + state, &final);
    }
    return ORUN_OK;
}
