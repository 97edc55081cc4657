/* Follows the rows through a graph, whose shapes are inferred with a symbol N for their number. A value that
 * holds rows has one axis of k*N, and numbers for the others. An operator that is not listed here is taken to
 * mix them. */
#include "infer/rows.h"

#include <string.h>

enum content {
    SHARED,  /* the same whatever the rows */
    COUNTED, /* it depends on their number alone */
    ROWS     /* each k steps along the axis depend on one row alone, in the order of the rows */
};

/* What an operator needs, beyond that all of its outputs have such an axis. */
enum condition {
    LAID_OUT,   /* as many elements lie before the axis as in the input */
    SPREAD,     /* as ALIGNED, and it reads a shape */
    ALIGNED,    /* the axis is in one place in all that hold rows, counted from the end */
    ABSENT,     /* none: along the axis it would have changed its size */
    ALONE,      /* the same, and one input holds rows */
    BATCHED,    /* it is the first axis of several */
    BEFORE,     /* it comes before the attribute `axis` */
    FORWARD,    /* no step or padding is negative */
    MULTIPLIED, /* ALONE, or else ALIGNED outside the matrices */
    RECURRENT,  /* it is not the axis of time */
    SCANNED     /* the body keeps the rows apart */
};

#define ANY (~0U)

static const struct family {
    enum condition condition;
    unsigned may_hold_rows; /* INPUT(i) for each */
    const char *names;      /* each between spaces */
} families[] = {
    {LAID_OUT, INPUT(0), " Flatten Reshape Squeeze Unsqueeze "},
    {SPREAD, INPUT(0), " ConstantOfShape Expand "},
    {ALIGNED, ANY,
     " Abs Acos Acosh Add And Asin Asinh Atan Atanh Binarizer BitShift BitwiseAnd BitwiseNot BitwiseOr"
     " BitwiseXor Cast CastLike CategoryMapper Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu"
     " Greater GreaterOrEqual HardSigmoid HardSwish Identity Imputer IsInf IsNaN LabelEncoder LeakyRelu"
     " Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or PRelu Pow Reciprocal RegexFullMatch Relu"
     " Round Scaler Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt StringConcat Sub Sum Swish Tan"
     " Tanh ThresholdedRelu Where Xor "},
    {ABSENT, ANY, " Concat "},
    {ABSENT, INPUT(0),
     " ArgMax ArgMin DequantizeLinear Dropout OneHot OneHotEncoder QuantizeLinear ReduceL1 ReduceL2"
     " ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare"
     " Split Tile TopK Transpose "},
    {ALONE, ANY, " Einsum Gather "},
    {ALONE, INPUT(0) | INPUT(1), " ArrayFeatureExtractor "},
    {ABSENT, INPUT(0) | INPUT(2), " Gemm "},
    {ALONE, INPUT(0), " MatMulInteger MatMulNBits QLinearMatMul "},
    {BATCHED, ANY, " FeatureVectorizer "},
    {BATCHED, INPUT(0),
     " AveragePool BatchNormalization Conv ConvInteger ConvTranspose GlobalAveragePool GlobalLpPool"
     " GlobalMaxPool GroupNormalization InstanceNormalization LRN LinearClassifier LinearRegressor LpPool"
     " MaxPool Normalizer QLinearConv SVMClassifier SVMRegressor TfIdfVectorizer TreeEnsemble"
     " TreeEnsembleClassifier TreeEnsembleRegressor ZipMap "},
    {BEFORE, INPUT(0), " Hardmax LayerNormalization LogSoftmax LpNormalization RMSNormalization Softmax "},
    {FORWARD, INPUT(0), " Pad Slice "},
    {MULTIPLIED, ANY, " MatMul "},
    {RECURRENT, INPUT(0) | INPUT(4) | INPUT(5) | INPUT(6), " GRU LSTM RNN "},
    {SCANNED, ANY, " Scan "},
};

struct proof {
    struct symbols *symbols;
    int64_t rows;      /* N */
    uint8_t *contents; /* by value id */
};

static bool is_named(const struct node *node, const char *names) {
    const char *domain = node->op->domain;
    if (domain && *domain && strcmp(domain, "ai.onnx.ml") != 0 && strcmp(domain, "com.microsoft") != 0)
        return false;
    size_t length = strlen(node->op->name);
    for (const char *at = names; (at = strstr(at + 1, node->op->name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static int64_t one(void *context, int64_t symbol) {
    (void)context, (void)symbol;
    return 1;
}

/* The axis of k*N, or -1 unless there is one such and the others are numbers. */
static int row_axis(const struct proof *proof, const struct value *value) {
    const orun_shape *shape = &value->fact.shape;
    int found = -1;
    for (int axis = 0; value->fact.kind == ORUN_TENSOR && axis < shape->rank; axis++) {
        int64_t dim = shape->dims[axis];
        if (dim_known(dim))
            continue;
        int64_t factor = dim_evaluate(proof->symbols, dim, one, NULL);
        if (found >= 0 || !dim_known(factor) || dim != dim_multiply(proof->symbols, factor, proof->rows))
            return -1;
        found = axis;
    }
    return found;
}

static enum content content_of(const struct proof *proof, const struct value *value) {
    return value ? proof->contents[value->id] : SHARED;
}

static enum content input_content(const struct proof *proof, const struct node *node, int index) {
    return index == 1 && node_is(node, "CastLike") ? SHARED : content_of(proof, node->inputs[index]);
}

/* Whether all of its elements are known numbers, from `least` up. */
static bool has_numbers(const struct value *value, int64_t least) {
    int64_t count = fact_count(&value->fact);
    bool known = count >= 0 && count <= MAX_ELEMENTS && type_in(value->fact.type, INTEGERS);
    for (int64_t i = 0; known && i < count; i++)
        known = dim_known(fact_element(&value->fact, i)) && fact_element(&value->fact, i) >= least;
    return known;
}

/* The default is the last axis, or in old opsets the second. */
static bool is_before_axis(const struct node *node, int place) {
    int rank = node->inputs[0]->fact.shape.rank;
    int64_t axis = attribute_int(node, "axis", node->opset < 13 && rank > 1 ? 1 : -1);
    return place < (axis < 0 ? axis + rank : axis);
}

static bool uses_batch_statistics(const struct node *node) {
    return node_is(node, "BatchNormalization") &&
           (attribute_int(node, "training_mode", 0) || !attribute_int(node, "is_test", node->opset >= 7));
}

static bool goes_forward(const struct node *node) {
    const struct value *numbers = node_input(node, node_is(node, "Pad") ? 1 : 4);
    return numbers ? has_numbers(numbers, 0) : !node_is(node, "Pad");
}

/* For an input that holds rows, of `count` that do. */
static bool meets(const struct proof *proof, const struct node *node, enum condition condition, int index,
                  int count) {
    const orun_shape *from = &node->inputs[index]->fact.shape;
    int axis = row_axis(proof, node->inputs[index]);
    if (axis < 0 || condition == SCANNED)
        return axis >= 0;
    const struct value *output = NULL;
    for (int i = 0; !output; i++)
        output = node->outputs[i];
    if (output->fact.kind != ORUN_TENSOR) /* ZipMap's */
        return axis == 0 && from->rank == 2 && from->dims[0] == proof->rows;
    const orun_shape *to = &output->fact.shape;
    int place = row_axis(proof, output);
    /* ArrayFeatureExtractor flattens its indices. */
    if (condition == LAID_OUT || (index == 1 && is_named(node, " ArrayFeatureExtractor ")))
        return count == 1 &&
               dim_product(NULL, from, 0, axis) == (index ? 1 : dim_product(NULL, to, 0, place));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] &&
            node->outputs[i]->fact.shape.dims[row_axis(proof, node->outputs[i])] != from->dims[axis])
            return false;
    bool aligned = from->rank - axis == to->rank - place;
    switch (condition) {
    case ALONE:
        return count == 1;
    case BATCHED: /* a second output is MaxPool's indices, or a statistic of the batch */
        return axis == 0 && from->rank > 1 && (node->op->domain || node->output_count == 1) &&
               !uses_batch_statistics(node);
    case BEFORE:
        return is_before_axis(node, axis);
    case FORWARD:
        return goes_forward(node);
    case MULTIPLIED:
        return count == 1 || (aligned && axis < from->rank - 2);
    case RECURRENT:
        return index || axis == !attribute_int(node, "layout", 0);
    default:
        return aligned || condition == ABSENT;
    }
}

static const struct node *first_mixer(const struct proof *proof, const struct graph *graph);

/* What is scanned along the rows has no axis for them in the body, and so fails there. */
static bool scans_apart(const struct proof *proof, const struct node *node) {
    const struct graph *body = attribute_find(node, "body")->graph;
    int64_t states = node->input_count - attribute_int(node, "num_scan_inputs", 0);
    if (node->opset < 9)
        return false;
    for (int i = 0; i < node->input_count; i++) {
        proof->contents[body->inputs.items[i]->id] = (uint8_t)input_content(proof, node, i);
        if (input_content(proof, node, i) == ROWS && row_axis(proof, body->inputs.items[i]) < 0)
            return false;
    }
    bool apart = !first_mixer(proof, body);
    for (int i = 0; apart && i < node->output_count; i++) {
        const struct value *result = body->outputs.items[i], *output = node->outputs[i];
        apart = (i >= states || (content_of(proof, result) == input_content(proof, node, i) &&
                                 fact_equal(&result->fact, &body->inputs.items[i]->fact))) &&
                (!output || content_of(proof, result) == ROWS);
    }
    return apart;
}

static bool keeps_apart(const struct proof *proof, const struct node *node, int holders) {
    const struct family *family = families;
    while (!is_named(node, family->names))
        if (++family == families + COUNT_OF(families))
            return false;
    bool is_used = false;
    for (int i = 0; i < node->output_count; i++) {
        is_used |= node->outputs[i] != NULL;
        if (node->outputs[i] && row_axis(proof, node->outputs[i]) < 0 && !is_named(node, " ZipMap "))
            return false;
    }
    for (int i = 0; is_used && i < node->input_count; i++) {
        enum content content = input_content(proof, node, i);
        bool is_shape = family->condition <= SPREAD && i == !node_is(node, "ConstantOfShape");
        bool may_hold =
            !is_shape && (family->may_hold_rows == ANY || (i < 8 && family->may_hold_rows & INPUT(i)));
        if (content == COUNTED
                ? !is_shape
                : content == ROWS && !(may_hold && meets(proof, node, family->condition, i, holders)))
            return false;
    }
    /* Without an input that holds rows, only copies of one thing are the same wherever the rows are cut. */
    return family->condition == SCANNED ? scans_apart(proof, node) : holders || family->condition == SPREAD;
}

static bool is_opaque(const struct node *node) {
    for (int i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].type == ATTRIBUTE_GRAPH) /* it may read any value */
            return true;
    return node->op->flags & OP_RANDOM &&
           !(node_is(node, "Dropout") && !node_input(node, 2) && node->opset >= 7);
}

static const struct node *first_mixer(const struct proof *proof, const struct graph *graph) {
    FOR_EACH_NODE (node, graph) {
        int holders = 0;
        enum content content = SHARED;
        for (int i = 0; i < node->input_count; i++) {
            holders += input_content(proof, node, i) == ROWS;
            content = input_content(proof, node, i) == SHARED ? content : COUNTED;
        }
        if (is_opaque(node) && !node_is(node, "Scan"))
            return node;
        if ((content != SHARED || is_opaque(node)) && keeps_apart(proof, node, holders))
            content = ROWS;
        else if (is_opaque(node) || (holders && !is_named(node, " Shape Size ")))
            return node;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                proof->contents[node->outputs[i]->id] =
                    (uint8_t)(content == COUNTED && has_numbers(node->outputs[i], INT64_MIN) ? SHARED
                                                                                             : content);
    }
    return NULL;
}

orun_status infer_separate_rows(struct module *module, const char *symbol, node_evaluator *evaluate,
                                orun_error *error) {
    const struct graph *main = module->main;
    for (size_t i = 0; i < module->values.count; i++) /* what a file says of the others may be stale */
        if (module->values.items[i]->producer || module->values.items[i]->graph != main)
            module->values.items[i]->declared = NULL;
    TRY(infer_module(module, TRUST_DECLARED, evaluate, error));
    struct proof proof = {module->symbols, dim_symbol(module->symbols, symbol),
                          POOL_NEW(&module->pool, uint8_t, module->values.count)};
    if (!proof.contents || proof.rows == DIM_DYN)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < main->inputs.count; i++) {
        const struct value *input = main->inputs.items[i];
        bool holds_rows = input->declared && fact_dim(input->declared, 0) == proof.rows;
        if (holds_rows ? row_axis(&proof, input) != 0 : fact_count(&input->fact) < 0)
            return FAIL(error, ORUN_ERROR_MODEL, "the input %s is %s", quote(input->name).chars,
                        fact_text(module->symbols, &input->fact).chars);
        proof.contents[input->id] = holds_rows ? ROWS : SHARED;
    }
    const struct node *mixer = first_mixer(&proof, main);
    if (mixer)
        return FAIL(error, ORUN_ERROR_MODEL, "%s may mix the rows", node_text(mixer).chars);
    for (size_t i = 0; i < main->outputs.count; i++) {
        const struct value *output = main->outputs.items[i];
        if (content_of(&proof, output) != ROWS ||
            (output->fact.kind == ORUN_TENSOR && fact_dim(&output->fact, 0) != proof.rows))
            return FAIL(error, ORUN_ERROR_MODEL, "the output %s does not have a row for each",
                        quote(output->name).chars);
    }
    return ORUN_OK;
}
