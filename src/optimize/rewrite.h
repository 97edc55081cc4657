/* What a rewrite works with.
 *
 * A rewrite looks at one node, the root, and at what feeds it. If it finds its pattern, it adds the nodes
 * that compute the same result and names that as the root's replacement. The sweep removes whatever is then
 * unread, and offers the new nodes to the rewrites in turn. Nothing here returns a status: a call that fails
 * gives NULL, and one that is given NULL does nothing, so the graph just stays as it was. */
#ifndef OPTIMIZE_REWRITE_H
#define OPTIMIZE_REWRITE_H

#include "base/table.h"
#include "infer/infer.h"

struct rewriter {
    struct module *module;
    node_evaluator *evaluate;
    struct sightings *seen;
    struct node *root;
    bool fired;
    bool reinfer; /* a change has made more facts knowable, and so more rewrites possible */
    bool exhausted;
    bool first_sweep;
    struct table sizes[2]; /* by rank, then by symbolic elements: the values that this sweep has passed */
};

typedef void rewrite(struct rewriter *rewriter, struct node *root);

#define REWRITE(name, ...) rewrite rewrite_##name;
#include "optimize/rewrites.inc"
#undef REWRITE

/* rewrite.c */

enum { NEW_NODE_INPUTS = 11, NEW_NODE_ATTRIBUTES = 5, NEW_NODE_OPSET = 23 };

struct new_node {
    const char *name;
    struct value *inputs[NEW_NODE_INPUTS]; /* required ones that are NULL stand for an earlier failure */
    const char *domain;                    /* NULL for ai.onnx */
    const struct node *like;               /* whose attributes it starts with, or NULL */
    struct attribute attributes[NEW_NODE_ATTRIBUTES];
};

/* Adds a node of one output before the root, and returns that output with its fact inferred. */
struct value *rewrite_add(struct rewriter *rewriter, const struct new_node *wanted);
#define ADD_NODE(rewriter, ...) rewrite_add(rewriter, &(struct new_node){.name = __VA_ARGS__})

/* Adds a node like another, with what `change` gives for each of its inputs. */
typedef struct value *input_changer(struct rewriter *rewriter, struct value *input);
struct node *rewrite_copy(struct rewriter *rewriter, const struct node *node, input_changer *change);

/* A new weight. `data` is copied; if it is NULL, the caller fills in the weight's. */
struct value *rewrite_constant(struct rewriter *rewriter, orun_type type, const orun_shape *shape,
                               const void *data);
struct value *rewrite_ints(struct rewriter *rewriter, const int64_t *ints, int count);

/* These copy their data. */
struct attribute ints_attribute(struct rewriter *rewriter, const char *name, const int64_t *ints, int count);
struct attribute int_attribute(struct rewriter *rewriter, const char *name, int64_t number);
struct attribute floats_attribute(struct rewriter *rewriter, const char *name, const float *floats,
                                  int count);
struct attribute float_attribute(struct rewriter *rewriter, const char *name, float number);

/* `text` is not copied. */
struct attribute string_attribute(struct rewriter *rewriter, const char *name, const char *text);

/* Has every reader of the root's first output, or of another one, read `value` instead. */
void rewrite_replace(struct rewriter *rewriter, struct value *value);
void rewrite_replace_output(struct rewriter *rewriter, int output, struct value *value);

/* Moves the nodes of one of the root's subgraphs in front of it. The root must then be replaced. */
void rewrite_inline(struct rewriter *rewriter, struct graph *subgraph);

/* Applies a node's rule to its inputs' facts alone, and returns whether it holds. `rule` lives in `scratch`.
 */
bool rewrite_apply_rule(struct rewriter *rewriter, const struct node *node, struct pool *scratch,
                        struct rule *rule);

/* questions.c */

/* The node that makes a value, if it is in the root's graph and nothing else reads the value; else NULL. */
struct node *sole_producer(const struct rewriter *rewriter, const struct value *value);

/* Whether a value is a weight of one real element, and which. `value` may be NULL. */
bool is_scalar(const struct value *value, double *number);

/* Whether a value is sure to have a shape, which may be symbolic. */
bool has_shape(const struct value *value, orun_shape shape);

/* Whether it is a float32 weight with no infinity or NaN. `value` may be NULL. */
bool is_finite_weight(const struct value *value);

/* A bit for each axis that a reduction names and keeps as 1; 0 if it drops them, or if they are not known. */
unsigned kept_axes(const struct node *reduction);

/* Whether a node is one of these operators of the default domain. The list ends with NULL. */
bool node_among(const struct node *node, const char *const *names);

/* Whether a node is this operator of any domain. `node` may be NULL. */
bool node_named(const struct node *node, const char *name);

#endif
