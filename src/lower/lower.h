/* What an operator works with when it turns a node into steps.
 *
 * Nothing here returns a status. If memory runs out the draft remembers it, later calls do nothing, and
 * planning fails once the operator returns. */
#ifndef LOWER_LOWER_H
#define LOWER_LOWER_H

#include "graph/rule.h"
#include "kernels/isa.h"
#include "lower/view.h"

struct lowering {
    const struct node *node;
    struct rule *rule; /* applied: all shapes are numbers, and deciding inputs have their `data` */
    const struct isa *isa;
    const struct view *const *inputs; /* NULL where one is left out; some may be empty */
    struct view *outputs;
    struct home *const *homes; /* of the outputs, or NULL */
    struct draft *draft;
    struct pool *pool; /* lasts while the plan is being made */
    bool optimized;    /* methods that round differently from the plain one may be used */
};

#define LOWER_FAIL(lower, ...) RULE_FAIL((lower)->rule, __VA_ARGS__)
#define LOWER_UNSUPPORTED(lower, ...) RULE_UNSUPPORTED((lower)->rule, __VA_ARGS__)

/* NULL if it is left out or past the last. */
static inline const struct view *lower_input(const struct lowering *lower, int index) {
    return index < lower->node->input_count ? lower->inputs[index] : NULL;
}

static inline bool lower_wants(const struct lowering *lower, int output) {
    return node_output(lower->node, output) != NULL;
}

static inline const orun_shape *lower_shape(const struct lowering *lower, int output) {
    return &lower->rule->outputs[output]->shape;
}

static inline orun_type lower_type(const struct lowering *lower, int output) {
    return lower->rule->outputs[output]->type;
}

/* Says where an output is. Any view of the right shape will do, an input's too. One of another type is
 * converted, so an operator may compute float16 in float32. It does nothing for an output that is left out.
 */
void lower_output(struct lowering *lower, int index, const struct view *view);

/* New memory in the arena, row-major and not zeroed. Only such views may be written to. */
struct view lower_new(struct lowering *lower, orun_type type, const orun_shape *shape);
struct view lower_new_in(struct lowering *lower, orun_type type, const orun_shape *shape,
                         struct layout layout);

/* Memory for an output, of its shape and type. If a Concat reads it, this is its part of that result, which
 * saves a copy; the layout is then only a wish, and the view need not be dense. Using it is optional. */
struct view lower_destination(struct lowering *lower, int output, struct layout layout);

/* A constant of the plan, such as a table of indices. Returns its elements to fill in, zeroed, or NULL. */
void *lower_table(struct lowering *lower, orun_type type, const orun_shape *shape, struct view *view);

/* A constant scalar of any real type. */
struct view lower_scalar(struct lowering *lower, orun_type type, double number);

/* The view's first element if it is constant, else NULL. */
const void *lower_constant_data(const struct lowering *lower, const struct view *view);

struct step_request {
    const struct kernel *kernel;
    const void *parameters; /* copied */
    size_t parameter_bytes;
    const struct view *buffers[STEP_BUFFERS]; /* the kernel gets the address of each one's first element */
    int64_t units;                            /* with none, there is no step */
    size_t scratch_bytes;
    /* These decide whether threads pay, and feed the profile. For a plain loop, count a cycle as 16 flops. */
    double flops;
    double bytes; /* the default is the size of the views */
};

#define PARAMETERS(object) .parameters = &(object), .parameter_bytes = sizeof(object)

/* Appends a step. A buffer may be NULL. */
void lower_step(struct lowering *lower, const struct step_request *request);

/* Copies, broadcasting `from` to the shape of `to` and converting its type. */
void lower_copy(struct lowering *lower, const struct view *to, const struct view *from);

/* Fills with zero bytes, which in every type but float8e8m0 are 0, false or "". */
void lower_zero(struct lowering *lower, const struct view *to);

/* These give the view itself where it will do, and otherwise a copy. */
struct view lower_as_type(struct lowering *lower, const struct view *view, orun_type type);
struct view lower_in_layout(struct lowering *lower, const struct view *view, orun_type type,
                            struct layout layout);
struct view lower_dense(struct lowering *lower, const struct view *view, orun_type type); /* row-major */
struct view lower_reshape(struct lowering *lower, const struct view *view, const orun_shape *shape);

/* What `prepare` works with. The facts of the node's values are those that hold for every run. */
struct preparation {
    struct node *node;
    const struct isa *isa;
    struct pool *pool; /* the model's, for `node->prepared` */
    orun_error *error;
};

/* Whether a layer on its input 0 may round a few times more coarsely than a plain sum. In a quantized model,
 * a small error can move a result by a whole step. */
bool layer_may_approximate(const struct node *node);

/* Whether an input is a constant that prepare_pack can replace. */
bool prepare_can_pack(const struct preparation *preparation, int input);

/* Adds the steps that turn a weight into its packed form, and returns that as a dense view. It gets the
 * lowering only to add steps to: its node is set, but its rule and inputs are not. */
typedef struct view weight_packer(struct lowering *lower, const struct view *weight);

/* Replaces a constant input with its packed form, and frees the original if nothing else reads it. */
orun_status prepare_pack(struct preparation *preparation, int input, weight_packer *pack);

/* The same for an input 1 that becomes the panels of one matrix, which only lower_choose_form's callers read.
 * They are balanced where the crossed product pays; see kernels/crossed.h. */
orun_status prepare_pack_matrix(struct preparation *preparation, weight_packer *pack, int64_t depth,
                                int64_t columns);

/* The packed form of an input: what prepare_pack made, or else the result of packing it in each run. Only the
 * address of the view means anything. */
struct view lower_packed(struct lowering *lower, int input, weight_packer *pack);

/* Adds the steps that make another form of packed weights, and returns that as a dense view. As with a
 * weight_packer, the lowering is only to add steps to. */
typedef struct view weight_deriver(struct lowering *lower, const struct view *packed, const void *recipe);

/* A form of packed weights that suits some shapes only. For constant weights, the first plan that asks makes
 * it, and the model keeps it for all others. The recipe tells forms apart, so it must have no padding. */
struct view lower_derived(struct lowering *lower, const struct view *packed, weight_deriver *derive,
                          const void *recipe, size_t recipe_bytes);

/* What `prepare` left in `node->prepared`. Folding comes before preparing, so a node that is being folded is
 * prepared here, for as long as its steps last. This suits only a `prepare` that changes nothing else. */
orun_status lower_prepared(struct lowering *lower, const void **prepared);

/* A view of a tensor that the node holds, in an attribute or in what was prepared. Plans do not copy it. */
struct view lower_held(struct lowering *lower, const orun_value *tensor);

#endif
