/* Matches trees of nodes against patterns such as "Div(d=Sub(x,m),Sqrt(Add(v,E)))".
 *
 * A small letter stands for any value, and a capital for a weight; a letter that occurs again means the same
 * value. `d=` names the value of the pattern that follows. A node may have more inputs than its pattern, and
 * the two of an Add or a Mul match in either order. */
#ifndef OPTIMIZE_PATTERN_H
#define OPTIMIZE_PATTERN_H

#include "graph/graph.h"

struct match {
    struct value *values['z' - 'A' + 1];
};

#define MATCHED(match, letter) ((match).values[(letter) - 'A'])

/* Matches the root's first output. All matched nodes are in the root's graph, and only the match reads the
 * results of those that have no name, so replacing the root leaves nothing computed twice. */
bool pattern_match(struct node *root, const char *pattern, struct match *match);

#endif
