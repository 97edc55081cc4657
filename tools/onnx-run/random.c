/* Seeded values, or zeros, for inputs that the user did not give. */
#include "runner.h"
#include "value.h"

#include <stdlib.h>

/* Floats lie in [0, 1) and bytes span their range. Other integers are 0 or 1, which most indices allow. */
static double random_number(orun_type type, unsigned short state[3]) {
    double unit = erand48(state);
    if (type == ORUN_UINT8 || type == ORUN_INT8)
        return (int)(unit * 256) - (type == ORUN_INT8 ? 128 : 0);
    return is_float(type) ? unit : unit >= 0.5;
}

static orun_status random_tensor(struct task *task, orun_type type, orun_shape shape, unsigned seed,
                                 orun_value *tensor) {
    void *data = new_tensor(task, type, shape, tensor);
    if (type == ORUN_STRING)
        return ORUN_OK;
    unsigned short state[3] = {0x330E, (unsigned short)seed, 1};
    orun_value parts = as_parts(tensor), wide;
    double *numbers = new_tensor(task, ORUN_FLOAT64, parts.shape, &wide);
    for (size_t i = 0, count = element_count(&wide); i < count; i++)
        numbers[i] = random_number(parts.type, state);
    return orun_convert(parts.type, data, ORUN_FLOAT64, numbers, element_count(&wide), &task->error);
}

/* A free size is 1. */
static orun_status choose_shape(struct task *task, const orun_port *port, orun_shape *shape,
                                const char **advice) {
    const orun_fact *fact = port->fact;
    *shape = fact_shape(fact);
    if (shape->rank < 0 || orun_fact_type(fact) == ORUN_DYN_TYPE || orun_fact_key_type(fact) != ORUN_DYN_TYPE)
        return FAIL(task, "cannot make up the input %s %s; give it with -i, or its shape with --shape",
                    quote(task, port->name), fact_text(task, fact));
    *advice = "";
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0) {
            shape->dims[axis] = 1;
            *advice = " (--dim or --shape sets the free sizes)";
        }
    if (orun_shape_count(shape) < 0)
        return FAIL(task, "the input %s %s is too large", quote(task, port->name), fact_text(task, fact));
    return ORUN_OK;
}

orun_status zero_value(struct task *task, const orun_port *port, bool quiet, orun_value *value) {
    orun_shape shape;
    const char *advice;
    TRY(choose_shape(task, port, &shape, &advice));
    new_tensor(task, orun_fact_type(port->fact), shape, value);
    if (!quiet)
        note("%s starts from zeros, as %s", quote(task, port->name), value_text(task, value));
    return ORUN_OK;
}

orun_status random_value(struct task *task, const orun_port *port, unsigned seed, bool quiet,
                         orun_value *value) {
    const orun_fact *fact = port->fact;
    orun_shape shape;
    const char *advice;
    TRY(choose_shape(task, port, &shape, &advice));
    orun_value *tensor = allocate(task, 1, sizeof *tensor);
    TRY(random_tensor(task, orun_fact_type(fact), shape, seed, tensor));
    if (!quiet)
        note("filled %s with seeded values, as %s%s", quote(task, port->name), value_text(task, tensor),
             advice);
    *value = orun_fact_kind(fact) == ORUN_SEQUENCE
                 ? (orun_value){.kind = ORUN_SEQUENCE, .type = tensor->type, .count = 1, .items = tensor}
                 : *tensor;
    return ORUN_OK;
}
