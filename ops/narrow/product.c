/* com.microsoft.MatMulNBits, and the NarrowLinear that rewrites make of any product with narrow weights. */
#include "kernels/clamp_size.h"
#include "ops/linear/fused.h"
#include "ops/narrow/weights.h"

enum { A = 0, GROUP_INDICES = 4 };

static const struct narrow_inputs *inputs_of(const struct node *node) {
    return node->op->data;
}

static orun_status infer(struct rule *rule) {
    const struct node *node = rule->node;
    const struct narrow_inputs *inputs = inputs_of(node);
    for (int part = 0; part < PART_COUNT; part++)
        TRY(check_narrow_part(node, part, rule_input(rule, inputs->parts[part]), rule->error));
    struct fact spare, *a = rule->inputs[A], *product = fused_product(rule, inputs->residual, &spare);
    int64_t columns = attribute_int(node, "N", 0);
    TRY(rule_shape(rule, rule_input(rule, inputs->bias), &(orun_shape){1, {columns}}));
    TRY(rule_min_rank(rule, a, 1));
    TRY(rule_ranks(rule, a, product, 0));
    if (fact_has_rank(a)) {
        TRY(rule_dim(rule, a, -1, narrow_depth(node)));
        TRY(rule_same_dims(rule, a, 0, product, 0, a->shape.rank - 1));
        TRY(rule_dim(rule, product, -1, columns));
    }
    return infer_fused(rule, inputs->residual, product);
}

static orun_status infer_nbits(struct rule *rule) {
    if (rule_input(rule, GROUP_INDICES))
        return RULE_UNSUPPORTED(rule, "input 'g_idx', which reorders the blocks, is not supported");
    return infer(rule);
}

static double flops(const struct rule *rule) {
    return 2 * (double)fact_count(rule->outputs[0]) * (double)narrow_depth(rule->node);
}

/* With fewer rows, reading the weights takes all the time, and rounding A would gain nothing. */
static bool multiplies_in_bfloat16(const struct node *node, const struct narrow_parameters *p) {
    return node->graph->module->bfloat16_products && p->format.coding == NARROW_BFLOAT16 &&
           p->format.depth % 2 == 0 && p->rows > NARROW_FEW_ROWS;
}

static bool multiplies_in_bytes(const struct lowering *lower, const struct narrow_format *format) {
    enum { INT8_LEVEL = 4, LONGEST_BLOCK = 1 << 16 /* whose sum fits 32 bits */ };
    return lower->optimized && attribute_int(lower->node, "accuracy_level", 0) == INT8_LEVEL &&
           format->block <= LONGEST_BLOCK && narrow_dots(lower->isa);
}

static struct view round_to_bytes(struct lowering *lower, const struct view *a,
                                  const struct narrow_parameters *p) {
    struct view rounded =
        lower_new(lower, ORUN_FLOAT32, &(orun_shape){2, {p->rows, rounded_floats(&p->format)}});
    lower_step(lower,
               &(struct step_request){&round_rows_to_bytes, PARAMETERS(p->format), .buffers = {&rounded, a},
                                      .units = p->rows, .flops = 8 * (double)view_count(a)});
    return rounded;
}

/* Returns A as the kernel takes it. */
static struct view choose_kernel(struct lowering *lower, struct narrow_parameters *p,
                                 struct step_request *step) {
    enum { MOST_STAGED_ROWS = 6 * NARROW_FEW_ROWS, LONGEST_CHUNK = 768 };
    const struct narrow_format *format = &p->format;
    bool in_bfloat16 = multiplies_in_bfloat16(lower->node, p);
    struct view a = lower_dense(lower, lower->inputs[A], in_bfloat16 ? ORUN_BFLOAT16 : ORUN_FLOAT32);
    if (in_bfloat16) {
        p->block_rows = block_rows(p->rows, format->depth / 2, INT64_MAX);
        step->kernel = &matmul_bfloat16;
    } else if (multiplies_in_bytes(lower, format)) {
        a = round_to_bytes(lower, &a, p);
        p->block_rows = block_rows(p->rows, rounded_floats(format), INT64_MAX);
        step->kernel = &matmul_narrow_bytes;
    } else if (p->rows <= MOST_STAGED_ROWS) {
        p->block_rows = p->rows;
        step->kernel = &matmul_narrow_rows;
        step->scratch_bytes = clamp_size(p->rows * staged_floats(format) * sizeof(float));
    } else {
        p->block_rows = block_rows(p->rows, 1, INT64_MAX); /* the tallest, as each widens all the weights */
        p->chunk =
            divide_up(format->depth, divide_up(format->depth, LONGEST_CHUNK) * NARROW_STEP) * NARROW_STEP;
        step->kernel = &matmul_narrow_panels;
        step->scratch_bytes = (size_t)(p->chunk * lower->isa->gemm->panel) * sizeof(float);
    }
    step->units = divide_up(p->rows, p->block_rows) * divide_up(format->columns, NARROW_UNIT);
    return a;
}

static orun_status lower(struct lowering *lower) {
    const struct narrow_inputs *inputs = inputs_of(lower->node);
    struct view strips[PART_COUNT], bias, residual, a = *lower->inputs[A];
    struct narrow_parameters parameters = {lower_narrow_weights(lower, strips),
                                           .rows = shape_product(&a.shape, 0, a.shape.rank - 1)};
    const struct narrow_format *format = &parameters.format;
    orun_shape shape = a.shape;
    shape.dims[shape.rank - 1] = format->columns;
    struct view c = lower_new(lower, ORUN_FLOAT32, &shape);
    struct step_request step = {PARAMETERS(parameters), .buffers = {&c, &a},
                                .flops = 2 * (double)view_count(&c) * (double)format->depth};
    const struct view **next = &step.buffers[2];
    for (int part = 0; part < PART_COUNT; part++)
        *next++ = lower_input(lower, inputs->parts[part]) ? &strips[part] : NULL;
    if (lower_input(lower, inputs->bias)) {
        bias = lower_dense(lower, lower->inputs[inputs->bias], ORUN_FLOAT32);
        next[0] = &bias;
    }
    struct epilogue rest = {.residual = lower_input(lower, inputs->residual)};
    if (rest.residual && shape_equal(&rest.residual->shape, &shape)) {
        residual = lower_dense(lower, rest.residual, ORUN_FLOAT32);
        next[1] = &residual;
        rest.residual = NULL;
    }
    TRY(read_activation(lower->rule, rest.residual ? &rest.activation : &parameters.activation));
    a = choose_kernel(lower, &parameters, &step);
    lower_step(lower, &step);
    c = lower_epilogue(lower, &c, &rest);
    lower_output(lower, 0, &c);
    return ORUN_OK;
}

#define REALS (TYPE(FLOAT32) | TYPE(FLOAT16) | TYPE(BFLOAT16))
#define PRODUCT .since = 1, .prepare = prepare_narrow_weights, .lower = lower, .flops = flops
#define HINTS "bits:int accuracy_level:int weight_prepacked:int"

const struct op op_matmul_nbits = {
    .domain = "com.microsoft",
    .name = "MatMulNBits",
    PRODUCT,
    .inputs = "TQTZ?i?T?",
    .outputs = "T",
    .types = TYPES({'T', REALS, 1}, {'Q', TYPE(UINT8), 1}, {'Z', REALS | TYPE(UINT8), 1}),
    .attributes = "K:int! N:int! block_size:int! " HINTS,
    .infer = infer_nbits,
    .data = &(const struct narrow_inputs){{1, 2, 3}, .bias = 5, .residual = 6},
};

/* A Linear, with the scales and zero points of its weights as two more inputs. */
const struct op op_narrow_linear = {
    .domain = INTERNAL_DOMAIN,
    .name = "NarrowLinear",
    PRODUCT,
    .inputs = "fQf?f?S?Z?",
    .outputs = "f",
    .types = TYPES({'Q', ALL_TYPES, 1}, {'S', REALS, 1}, {'Z', ALL_TYPES, 1}),
    .attributes = "K:int N:int! block_size:int transB:int activation:string activation_params:floats " HINTS,
    .infer = infer,
    .data = &(const struct narrow_inputs){{1, 4, 5}, .bias = 2, .residual = 3},
};
