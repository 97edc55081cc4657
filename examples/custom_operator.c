/* Runs a model that uses com.example.RowNorm, which gives the p-norm of each row of a matrix.
 * custom_operator.py writes such a model. */
#include <math.h>
#include <onnxrun/onnxrun.h>
#include <stdio.h>

/* float32[N,?] -> float32[N] */
static void infer_row_norm(orun_call *call, void *context) {
    (void)context;
    orun_fact *x = orun_call_input_fact(call, 0), *y = orun_call_output_fact(call, 0);
    float p = orun_call_float(call, "p", 2);
    if (!(p >= 1))
        orun_call_fail(call, "'p' is %g, but must be at least 1", p);
    orun_require_type(call, x, ORUN_FLOAT32);
    orun_require_type(call, y, ORUN_FLOAT32);
    orun_require_rank(call, x, 2);
    orun_require_rank(call, y, 1);
    orun_require_same_dim(call, x, 0, y, 0);
}

/* The rule has passed, so the input is a float32 matrix. */
static void compute_row_norm(orun_call *call, void *context) {
    (void)context;
    const orun_value *x = orun_call_input(call, 0);
    const float *element = x->data, p = orun_call_float(call, "p", 2);
    float *y = orun_call_output(call, 0, ORUN_FLOAT32, &(orun_shape){1, {x->shape.dims[0]}});
    for (int64_t row = 0; y && row < x->shape.dims[0]; row++) {
        float sum = 0;
        for (int64_t column = 0; column < x->shape.dims[1]; column++)
            sum += powf(fabsf(*element++), p);
        y[row] = powf(sum, 1 / p);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: custom_operator MODEL\n");
        return 2;
    }
    const orun_custom_op row_norm = {
        .domain = "com.example",
        .name = "RowNorm",
        .inputs = 1,
        .outputs = 1,
        .attributes = "p:float",
        .infer = infer_row_norm,
        .compute = compute_row_norm,
    };
    const orun_options options = {.custom_ops = &row_norm, .custom_op_count = 1};
    const float rows[2][2] = {{3, 4}, {-5, 12}};
    const orun_value x = {.type = ORUN_FLOAT32, .shape = {2, {2, 2}}, .data = rows};

    orun_error error;
    orun_model *model = NULL;
    orun_session *session = NULL;
    bool failed = orun_model_load(argv[1], &options, &model, &error) ||
                  orun_session_create(model, NULL, &session, &error) ||
                  orun_set_input(session, "x", &x, &error) || orun_run(session, &error);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        char inferred[64];
        orun_fact_print(orun_model_outputs(model, NULL)[0].fact, inferred, sizeof inferred);
        const float *y = orun_output(session, 0)->data;
        printf("%s: %g %g\n", inferred, y[0], y[1]);
    }
    orun_session_free(session);
    orun_model_free(model);
    return failed;
}
