/* What the elementwise operators share. Such an operator names its row loops, and the rest is common. */
#ifndef OPS_ELEMENTWISE_ELEMENTWISE_H
#define OPS_ELEMENTWISE_ELEMENTWISE_H

#include "kernels/plain.h"
#include "lower/elementwise.h"

/* A number that the loops get: an attribute's, or `fallback` if it is absent or has no name. */
struct parameter {
    const char *name;
    float fallback;
};

/* A descriptor's `data`. A type that has no loop of its own is computed by the next wider one, and integers
 * with no loop at all by `float64`. Without that, `float32` serves. */
struct elementwise {
    enum vector_op vector; /* for float32 and the narrower floats */
    const struct kernel *float32, *float64, *boolean, *string;
    const struct kernel *int8, *uint8, *int32, *uint32, *int64;
    const struct kernel *uint64; /* only where the sign matters; else `int64` serves */
    struct parameter alpha, beta;
    double flops; /* for one element in a plain loop, if it is not cheap */
    bool swapped; /* the loops and `symbolic` take the inputs the other way round */
    /* For symbolic elements, if shape arithmetic uses the operator. A unary one gets `a` twice. */
    int64_t (*symbolic)(struct symbols *symbols, int64_t a, int64_t b);
};

#define LOOPS(...) .data = (&(const struct elementwise){__VA_ARGS__})

/* The loops of the integers, where the sign makes no difference. */
#define SIGNLESS(stem)                                                                     \
    .int8 = &map_##stem##_int8, .uint8 = &map_##stem##_int8, .int32 = &map_##stem##_int32, \
    .uint32 = &map_##stem##_int32, .int64 = &map_##stem##_int64

/* The loops of float64 and the integers, where it does. */
#define ORDERED(stem)                                                                           \
    .float64 = &map_##stem##_float64, .int8 = &map_##stem##_int8, .uint8 = &map_##stem##_uint8, \
    .int32 = &map_##stem##_int32, .int64 = &map_##stem##_int64, .uint64 = &map_##stem##_uint64

/* What a call to the C library's math costs, roughly. */
enum { LIBM_FLOPS = 300 };

/* A hint of the first opset about memory, which changes no result. */
#define CONSUMED_INPUTS "consumed_inputs:ints"

/* How opsets before 7 ask for broadcasting. */
#define OLD_BROADCAST "axis:int broadcast:int"

#define UNARY .inputs = "T", .outputs = "T", .infer = infer_unary, .lower = lower_elementwise
#define BINARY .inputs = "TT", .outputs = "T", .infer = infer_binary, .lower = lower_elementwise
#define FLOAT_FUNCTION(bfloat16_since) UNARY, .types = TYPES(FLOAT_RULES('T', bfloat16_since))

/* Shape rules. All but the first state the symbolic elements too. */
orun_status rule_binary_shapes(struct rule *rule);
orun_status infer_unary(struct rule *rule);
orun_status infer_binary(struct rule *rule);

/* States the output's elements as `symbolic` of the first two inputs, then of that and the third, and so on.
 */
orun_status rule_fold_elements(struct rule *rule, const struct elementwise *loops);

/* The element of `fact` that broadcasting brings to an element of `result`. */
int64_t broadcast_element(const struct fact *fact, const struct fact *result, int64_t index);

/* How many axes of size 1 an opset before 7 appends to the second input. The ranks must be known. */
int old_broadcast_padding(const struct rule *rule);

/* Applies loops to one view, or to two that broadcast, with the node's attributes as their parameters. */
struct view lower_loops(struct lowering *lower, const struct elementwise *loops, orun_type type,
                        const struct view *a, const struct view *b);

/* The second input, with its axes where NumPy's broadcasting needs them. */
struct view lower_second_input(const struct lowering *lower);

/* The one element of a constant. NaN for any other view. */
double lower_known_number(const struct lowering *lower, const struct view *view);

/* The result has the type of the base, or the one that it is computed in. */
struct view lower_power(struct lowering *lower, const struct view *base, const struct view *exponent);

/* Lowers a unary or binary node with the given loops, or with those of its descriptor. */
orun_status lower_with(struct lowering *lower, const struct elementwise *loops);
orun_status lower_elementwise(struct lowering *lower);

extern const struct elementwise abs_loops, add_loops, multiply_loops, divide_loops, max_loops, min_loops,
    swish_loops;

/* Those that the attribute `approximate` picks. */
const struct elementwise *gelu_loops(const struct node *node);

#endif
