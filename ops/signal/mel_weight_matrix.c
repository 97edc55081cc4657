/* MelWeightMatrix, worked out when the plan is made. */
#include "kernels/convert.h"
#include "ops/signal/signal.h"

#include <math.h>

enum { BANDS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

struct bank {
    int64_t bands, length, rate;
    double lowest, spacing; /* on the mel scale, without its constant factor */
};

static orun_status read_bank(struct rule *rule, struct bank *bank) {
    TRY(rule_dtype(rule, rule->outputs[0], "output_datatype", ORUN_FLOAT32));
    TRY(read_count(rule, BANDS, "num_mel_bins", 0, &bank->bands));
    TRY(read_count(rule, DFT_LENGTH, "dft_length", 0, &bank->length));
    TRY(read_count(rule, SAMPLE_RATE, "sample_rate", 1, &bank->rate));
    TRY(rule_single(rule, rule->inputs[LOWER_EDGE]));
    TRY(rule_single(rule, rule->inputs[UPPER_EDGE]));
    return rule_shape(rule, rule->outputs[0],
                      &(orun_shape){2, {one_side(rule->symbols, bank->length), bank->bands}});
}

static orun_status infer(struct rule *rule) {
    struct bank bank = {0};
    return read_bank(rule, &bank);
}

static const double corner_hertz = 700;

/* The bin of a triangle's foot or peak. */
static double corner_bin(const struct bank *bank, int64_t corner) {
    double hertz = corner_hertz * expm1(bank->lowest + (double)corner * bank->spacing);
    return floor((double)(bank->length + 1) * hertz / (double)bank->rate);
}

static orun_status lower(struct lowering *lower) {
    struct bank bank = {0};
    TRY(read_bank(lower->rule, &bank));
    double low = fact_real(lower->rule->inputs[LOWER_EDGE], 0),
           high = fact_real(lower->rule->inputs[UPPER_EDGE], 0);
    bank.lowest = log1p(low / corner_hertz);
    /* As in the backend suite, the last foot is one space short of the upper edge. */
    bank.spacing = (log1p(high / corner_hertz) - bank.lowest) / (double)(bank.bands + 2);
    int64_t bins = lower_shape(lower, 0)->dims[0];
    if (!(low >= 0 && low <= high && corner_bin(&bank, bank.bands + 1) <= (double)bins &&
          corner_bin(&bank, bank.bands) < (double)bins))
        return LOWER_FAIL(
            lower, "the edges are %g and %g Hz, but must rise from 0 to half the sample rate of %" PRId64,
            low, high, bank.rate);
    struct view y;
    int64_t size = (int64_t)orun_type_size(lower_type(lower, 0));
    char *weights = lower_table(lower, lower_type(lower, 0), lower_shape(lower, 0), &y);
    for (int64_t band = 0; weights && band < bank.bands; band++) {
        int64_t left = (int64_t)corner_bin(&bank, band), peak = (int64_t)corner_bin(&bank, band + 1),
                right = (int64_t)corner_bin(&bank, band + 2);
        for (int64_t bin = left; bin < max_i64(right, peak + 1); bin++) {
            int64_t foot = bin < peak ? left : right;
            double weight = bin == peak ? 1 : (double)(bin - foot) / (double)(peak - foot);
            convert(y.type, weights + (bin * bank.bands + band) * size, ORUN_FLOAT64, &weight, 1);
        }
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_mel_weight_matrix = {
    .name = "MelWeightMatrix",
    .since = 17,
    .inputs = "IIIFF",
    .outputs = "T",
    .types = TYPES({'I', INDEX_TYPES, 17}, {'F', FLOATS, 17}, {'T', FLOATS | INTEGERS, 17}),
    .attributes = "output_datatype:int",
    .deciding_inputs =
        INPUT(BANDS) | INPUT(DFT_LENGTH) | INPUT(SAMPLE_RATE) | INPUT(LOWER_EDGE) | INPUT(UPPER_EDGE),
    .infer = infer,
    .lower = lower,
};
