/* RandomUniform, RandomNormal, their Like forms, and Bernoulli. Each draws in float64, a batch at a time. */
#include "kernels/convert.h"
#include "ops/random/random.h"

#include <math.h>

enum { BATCH = 256 };

/* One batch of the output. */
struct draw {
    const struct host *host;
    struct random *random;
    int64_t first, count;
    double numbers[BATCH];
};

struct distribution {
    orun_status (*fill)(struct draw *draw);
};

static orun_status run(struct host *host) {
    const struct distribution *distribution = host->node->op->data;
    const struct fact *y = host->rule->outputs[0];
    struct draw draw = {.host = host};
    void *data;
    TRY(random_of_node(host, &draw.random));
    TRY(host_tensor(host, 0, y->type, &y->shape, &data));
    for (int64_t total = fact_count(y); draw.first < total; draw.first += BATCH) {
        draw.count = min_i64(BATCH, total - draw.first);
        TRY(distribution->fill(&draw));
        convert(y->type, (char *)data + draw.first * orun_type_size(y->type), ORUN_FLOAT64, draw.numbers,
                draw.count);
    }
    return ORUN_OK;
}

static orun_status fill_uniform(struct draw *draw) {
    double low = attribute_float(draw->host->node, "low", 0);
    double width = attribute_float(draw->host->node, "high", 1) - low;
    orun_type type = draw->host->rule->outputs[0]->type;
    /* With no more digits than the type holds, a number in [0, 1) is not rounded up to 1. */
    int digits = type == ORUN_FLOAT64 ? 53 : type == ORUN_FLOAT32 ? 24 : type == ORUN_FLOAT16 ? 11 : 8;
    double step = ldexp(width, -digits);
    for (int64_t i = 0; i < draw->count; i++)
        draw->numbers[i] = low + step * (double)(int64_t)(random_bits(draw->random) >> (64 - digits));
    return ORUN_OK;
}

/* Marsaglia's polar method, which makes two numbers from a point in the unit disc. */
static orun_status fill_normal(struct draw *draw) {
    _Static_assert(BATCH % 2 == 0, "a batch has room for the last pair");
    double mean = attribute_float(draw->host->node, "mean", 0);
    double scale = attribute_float(draw->host->node, "scale", 1);
    for (int64_t i = 0; i < draw->count;) {
        double x = 2 * random_unit(draw->random) - 1;
        double y = 2 * random_unit(draw->random) - 1;
        double square = x * x + y * y;
        if (square >= 1 || square == 0)
            continue;
        double factor = scale * sqrt(-2 * log(square) / square);
        draw->numbers[i++] = mean + factor * x;
        draw->numbers[i++] = mean + factor * y;
    }
    return ORUN_OK;
}

static orun_status fill_bernoulli(struct draw *draw) {
    const orun_value *x = draw->host->inputs[0];
    convert(ORUN_FLOAT64, draw->numbers, x->type,
            (const char *)x->data + draw->first * orun_type_size(x->type), draw->count);
    for (int64_t i = 0; i < draw->count; i++) {
        if (!(draw->numbers[i] >= 0 && draw->numbers[i] <= 1))
            return HOST_FAIL(draw->host, "a probability is %g, but must be from 0 to 1", draw->numbers[i]);
        draw->numbers[i] = random_unit(draw->random) < draw->numbers[i];
    }
    return ORUN_OK;
}

static orun_status infer_from_attributes(struct rule *rule) {
    const struct attribute *shape = attribute_find(rule->node, "shape");
    struct fact *y = rule->outputs[0];
    TRY(rule_dtype(rule, y, "dtype", ORUN_FLOAT32));
    TRY(rule_rank(rule, y, (int64_t)shape->count));
    for (int axis = 0; axis < y->shape.rank; axis++) {
        if (shape->ints[axis] < 0)
            return RULE_FAIL(rule, "'shape' holds the negative size %" PRId64, shape->ints[axis]);
        TRY(rule_dim(rule, y, axis, shape->ints[axis]));
    }
    return ORUN_OK;
}

static orun_status infer_like(struct rule *rule) {
    TRY(rule_dtype(rule, rule->outputs[0], "dtype", rule->inputs[0]->type));
    return infer_same_shape(rule);
}

#define RANDOM_OP(op_name, first, input, parameters, rule, filler, ...)                                      \
    {                                                                                                        \
        .name = (op_name), .since = (first), .inputs = (input), .outputs = "U", .types = TYPES(__VA_ARGS__), \
        .attributes = "dtype:int seed:float" parameters, .flags = OP_RANDOM, .infer = (rule), .run = run,    \
        .data = &(const struct distribution) {                                                               \
            filler                                                                                           \
        }                                                                                                    \
    }

#define LIKE_RULES {'T', CLASSIC_TYPES, 1}, {'T', TYPE(BFLOAT16), 22}, FLOAT_RULES('U', 22)

const struct op op_random_uniform = RANDOM_OP("RandomUniform", 1, "", " low:float high:float shape:ints!",
                                              infer_from_attributes, fill_uniform, FLOAT_RULES('U', 22));
const struct op op_random_normal = RANDOM_OP("RandomNormal", 1, "", " mean:float scale:float shape:ints!",
                                             infer_from_attributes, fill_normal, FLOAT_RULES('U', 22));
const struct op op_random_uniform_like =
    RANDOM_OP("RandomUniformLike", 1, "T", " low:float high:float", infer_like, fill_uniform, LIKE_RULES);
const struct op op_random_normal_like =
    RANDOM_OP("RandomNormalLike", 1, "T", " mean:float scale:float", infer_like, fill_normal, LIKE_RULES);
const struct op op_bernoulli = RANDOM_OP("Bernoulli", 15, "T", "", infer_like, fill_bernoulli,
                                         FLOAT_RULES('T', 22), {'U', FLOATS | INTEGERS | TYPE(BOOL), 15});
