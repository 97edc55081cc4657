/* Finds GELU, Swish and HardSwish where they are written out in arithmetic.
 *
 * Exporters order and group the factors in every way there is, so this works out what the nodes compute, in
 * the form p(x) + q(x) * f(r(x)) with polynomials p, q and r, and compares that. */
#include "optimize/activation.h"

#include <math.h>

enum { TERMS = 4, DEEPEST = 10 };

struct polynomial {
    double at[TERMS]; /* the coefficient of each power */
};

enum function { NO_FUNCTION, ERF, TANH, SIGMOID, RAMP /* clamps to [0, 1] */ };

struct formula {
    struct polynomial p, q, r;
    enum function f;
};

static struct polynomial combine(struct polynomial a, double scale, struct polynomial b) {
    for (int i = 0; i < TERMS; i++)
        a.at[i] += scale * b.at[i];
    return a;
}

static struct polynomial line(double slope, double constant) {
    return (struct polynomial){{constant, slope}};
}

/* Returns false if the degree gets too high. */
static bool multiply(struct polynomial *a, struct polynomial b) {
    struct polynomial product = {{0}};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                product.at[i + j] += a->at[i] * b.at[j];
            else if (a->at[i] * b.at[j] != 0)
                return false;
        }
    }
    *a = product;
    return true;
}

/* To within the rounding of a few float32 constants. */
static bool equal(struct polynomial a, struct polynomial b) {
    for (int i = 0; i < TERMS; i++)
        if (!(fabs(a.at[i] - b.at[i]) <= 1e-6 * fabs(b.at[i])))
            return false;
    return true;
}

static bool apply_function(const struct node *node, struct formula *formula) {
    struct named_activation activation = {"", 0, {0}};
    bool named = activation_of(node, &activation);
    double first = activation.parameters[0], second = activation.parameters[1];
    struct polynomial inner = formula->p;
    if (formula->f || node->outputs[0]->use_count > 1)
        return false;
    if (named && node_is(node, "Clip") && first == 0 && second > 0 && isfinite(second))
        *formula =
            (struct formula){.q = line(0, second), .r = combine(line(0, 0), 1 / second, inner), .f = RAMP};
    else if (node_is(node, "HardSigmoid"))
        *formula = (struct formula){.q = line(0, 1), .r = combine(line(0, second), first, inner), .f = RAMP};
    else
        *formula = (struct formula){.q = line(0, 1),
                                    .r = inner,
                                    .f = node_is(node, "Erf")       ? ERF
                                         : node_is(node, "Tanh")    ? TANH
                                         : node_is(node, "Sigmoid") ? SIGMOID
                                                                    : NO_FUNCTION};
    return formula->f != NO_FUNCTION;
}

static bool scale(struct formula *formula, struct polynomial factor) {
    return multiply(&formula->p, factor) && multiply(&formula->q, factor);
}

static bool apply_arithmetic(const struct node *node, struct formula *a, struct formula b) {
    double number;
    struct polynomial base = a->p;
    if (node_is(node, "Div"))
        return is_scalar(node->inputs[1], &number) && scale(a, line(0, 1 / number));
    if (node_is(node, "Pow"))
        return !a->f && is_scalar(node->inputs[1], &number) && number == 3 && scale(a, base) &&
               scale(a, base);
    if (a->f && b.f)
        return false;
    struct polynomial plain = b.f ? a->p : b.p;
    if (b.f)
        *a = b;
    if (node_is(node, "Mul"))
        return scale(a, plain);
    a->p = combine(a->p, 1, plain);
    return true;
}

static bool is_arithmetic(const struct node *node) {
    return node_is(node, "Add") || node_is(node, "Mul") || node_is(node, "Div") || node_is(node, "Pow");
}

/* Works out a value as a formula in `x`. */
static bool derive(const struct value *value, const struct value *x, int depth, struct formula *formula) {
    const struct node *node = value->producer;
    double number;
    *formula = (struct formula){.p = line(1, 0)};
    if (value == x)
        return true;
    if (is_scalar(value, &number)) {
        formula->p = line(0, number);
        return value->fact.shape.rank <= x->fact.shape.rank || !value->fact.shape.rank;
    }
    if (!node || depth == DEEPEST || !node_input(node, 0) || !derive(node->inputs[0], x, depth + 1, formula))
        return false;
    struct formula other;
    if (is_arithmetic(node))
        return derive(node->inputs[1], x, depth + 1, &other) && apply_arithmetic(node, formula, other);
    return apply_function(node, formula);
}

static bool identify(struct formula formula, struct named_activation *activation) {
    const double root_of_two_over_pi = 0.7978845608028654;
    const struct polynomial cubic = {{0, root_of_two_over_pi, 0, root_of_two_over_pi * 0.044715}};
    struct polynomial r = formula.r;
    bool halves = equal(formula.p, line(0.5, 0)) && equal(formula.q, line(0.5, 0));
    bool gate = equal(formula.p, line(0, 0)) && equal(formula.q, line(1, 0));
    if (halves && formula.f == ERF && equal(r, line(sqrt(0.5), 0)))
        *activation = (struct named_activation){"Gelu", 0, {0}};
    else if (halves && formula.f == TANH && equal(r, cubic))
        *activation = (struct named_activation){"GeluTanh", 0, {0}};
    else if (gate && formula.f == SIGMOID && equal(r, line(r.at[1], 0)))
        *activation = (struct named_activation){"Swish", 1, {(float)r.at[1]}};
    else if (gate && formula.f == RAMP && equal(r, line(r.at[1], r.at[0])))
        *activation = (struct named_activation){"HardSwish", 2, {(float)r.at[1], (float)r.at[0]}};
    else
        return false;
    return true;
}

/* In each of these functions x is a factor of the whole, so try the factors. */
static void try_factors(struct rewriter *rewriter, const struct node *product, int depth) {
    for (int i = 0; i < 2 && !rewriter->fired; i++) {
        struct value *x = product->inputs[i];
        struct formula formula;
        struct named_activation activation;
        if (x->use_count > 1 && !value_is_weight(x) && derive(rewriter->root->outputs[0], x, 0, &formula) &&
            identify(formula, &activation))
            replace_with_activated(rewriter, (struct new_node){"Activation", {x}, .domain = INTERNAL_DOMAIN},
                                   activation);
        else if (depth < 2 && (node_is(x->producer, "Mul") || node_is(x->producer, "Div")))
            try_factors(rewriter, x->producer, depth + 1);
    }
}

void rewrite_recognize_activation(struct rewriter *rewriter, struct node *root) {
    if ((node_is(root, "Mul") || node_is(root, "Div")) && root->outputs[0]->fact.type == ORUN_FLOAT32)
        try_factors(rewriter, root, 0);
}
