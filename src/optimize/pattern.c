/* A backtracking matcher that reads its patterns as it goes. */
#include "optimize/pattern.h"

#include "graph/op.h"

#include <string.h>

/* A pattern that a value has yet to match, and the goals that wait behind it. */
struct goal {
    const char *pattern;
    struct value *value;
    bool may_be_shared;
    const struct goal *next;
};

enum { MOST_OPERANDS = 4 };

static bool solve(const struct goal *goal, const struct graph *graph, struct match *match);

static size_t word_length(const char *pattern) {
    return strcspn(pattern, "(),=");
}

/* What follows an operand: a comma, or the closing bracket. */
static const char *skip_operand(const char *pattern) {
    for (int depth = 0; depth || (*pattern != ',' && *pattern != ')'); pattern++)
        depth += (*pattern == '(') - (*pattern == ')');
    return pattern;
}

static bool solve_letter(const struct goal *goal, const struct graph *graph, struct match *match) {
    char letter = goal->pattern[0];
    struct value *before = MATCHED(*match, letter);
    if ((before && before != goal->value) || (letter <= 'Z' && !value_is_weight(goal->value)))
        return false;
    MATCHED(*match, letter) = goal->value;
    struct goal named = {goal->pattern + 2, goal->value, true, goal->next};
    if (solve(goal->pattern[1] == '=' ? &named : goal->next, graph, match))
        return true;
    MATCHED(*match, letter) = before;
    return false;
}

static bool solve_node(const struct goal *goal, const struct graph *graph, struct match *match) {
    const struct node *node = goal->value->producer;
    size_t length = word_length(goal->pattern);
    if (!node || node->graph != graph || node->op->domain ||
        strncmp(node->op->name, goal->pattern, length) != 0 || node->op->name[length] ||
        (goal->value->use_count > 1 && !goal->may_be_shared))
        return false;
    struct goal operands[MOST_OPERANDS] = {{0}};
    int count = 0;
    for (const char *at = goal->pattern + length; *at != ')'; at = skip_operand(at + 1), count++)
        operands[count] = (struct goal){at + 1, node_input(node, count), false, &operands[count + 1]};
    operands[count - 1].next = goal->next;
    if (solve(operands, graph, match))
        return true;
    if (count != 2 || !(node_is(node, "Add") || node_is(node, "Mul")))
        return false;
    operands[0].value = node->inputs[1];
    operands[1].value = node->inputs[0];
    return solve(operands, graph, match);
}

static bool solve(const struct goal *goal, const struct graph *graph, struct match *match) {
    if (!goal)
        return true;
    return goal->value && (word_length(goal->pattern) == 1 ? solve_letter : solve_node)(goal, graph, match);
}

bool pattern_match(struct node *root, const char *pattern, struct match *match) {
    if (root->op->name[0] != pattern[0])
        return false;
    *match = (struct match){{0}};
    return solve(&(struct goal){pattern, node_output(root, 0), true, NULL}, root->graph, match);
}
