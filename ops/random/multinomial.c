/* Multinomial, which draws classes from rows of unnormalized log-probabilities. */
#include "kernels/clamp_size.h"
#include "kernels/convert.h"
#include "ops/random/random.h"

#include <math.h>

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    int64_t samples = attribute_int(rule->node, "sample_size", 1);
    if (samples < 0)
        return RULE_FAIL(rule, "'sample_size' is %" PRId64 ", but must not be negative", samples);
    TRY(rule_dtype(rule, y, "dtype", ORUN_INT32));
    TRY(rule_rank(rule, x, 2));
    TRY(rule_rank(rule, y, 2));
    TRY(rule_same_dim(rule, x, 0, y, 0));
    return rule_dim(rule, y, 1, samples);
}

/* Turns log-probabilities into running sums of weights. Returns the total: at least 1, or else 0 or NaN. */
static double accumulate(double *row, int64_t classes) {
    double largest = -INFINITY, total = 0;
    for (int64_t i = 0; i < classes; i++)
        largest = fmax(largest, row[i]);
    for (int64_t i = 0; i < classes; i++)
        row[i] = total += exp(row[i] - largest);
    return total;
}

static int64_t first_above(const double *sums, int64_t classes, double point) {
    int64_t low = 0, high = classes - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (sums[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static orun_status run(struct host *host) {
    const orun_value *x = host->inputs[0];
    const struct fact *y = host->rule->outputs[0];
    int64_t rows = x->shape.dims[0], classes = x->shape.dims[1], samples = y->shape.dims[1];
    struct random *random;
    void *drawn, *sums;
    TRY(random_of_node(host, &random));
    TRY(host_tensor(host, 0, y->type, &y->shape, &drawn));
    if (!rows || !samples)
        return ORUN_OK;
    TRY(host_scratch(host, clamp_size(classes * sizeof(double)), &sums));
    for (int64_t row = 0; row < rows; row++) {
        convert(ORUN_FLOAT64, sums, x->type, (const char *)x->data + row * classes * orun_type_size(x->type),
                classes);
        double total = accumulate(sums, classes);
        if (!(total > 0))
            return HOST_FAIL(host, "row %" PRId64 " needs a finite log-probability, and no NaN or +inf", row);
        for (int64_t i = row * samples; i < (row + 1) * samples; i++) {
            int64_t choice = first_above(sums, classes, total * random_unit(random));
            if (y->type == ORUN_INT64)
                ((int64_t *)drawn)[i] = choice;
            else
                ((int32_t *)drawn)[i] = (int32_t)choice;
        }
    }
    return ORUN_OK;
}

const struct op op_multinomial = {
    .name = "Multinomial",
    .since = 7,
    .inputs = "T",
    .outputs = "I",
    .types = TYPES(FLOAT_RULES('T', 22), {'I', INDEX_TYPES, 7}),
    .attributes = "dtype:int sample_size:int seed:float",
    .flags = OP_RANDOM,
    .infer = infer,
    .run = run,
};
