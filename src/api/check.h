/* Holds a caller's value against what a model expects. */
#ifndef API_CHECK_H
#define API_CHECK_H

#include "graph/fact.h"

#include <onnxrun/model.h>

/* Symbols accept any size: whether sizes fit together is for the operators to say. */
orun_status check_input(const orun_port *port, const orun_value *value, orun_error *error);

#endif
