/* Putting nodes in an order that can run. */
#ifndef FORMAT_ORDER_H
#define FORMAT_ORDER_H

#include "graph/graph.h"

/* Sorts each graph so that a node follows the nodes that it, or any subgraph of it, reads from. A graph that
 * is in such an order stays as it is. A cycle is an error that names its values. */
orun_status order_nodes(struct module *module, struct pool *scratch, orun_error *error);

#endif
