/* Raw bytes: the elements alone, little-endian, with the type and shape of the input. */
#include "formats.h"
#include "value.h"

#include <string.h>

/* The last free axis takes what the fixed ones leave, and any other is 1. */
orun_status raw_read(struct task *task, const struct source *source, orun_value *value) {
    const orun_fact *fact = source->fact;
    orun_type type = orun_fact_type(fact);
    if (orun_fact_kind(fact) != ORUN_TENSOR || type == ORUN_DYN_TYPE)
        return FAIL(task, "raw bytes need a tensor of a known type, not %s", fact_text(task, fact));
    orun_shape shape = orun_fact_rank(fact) < 0 ? (orun_shape){1, {-1}} : fact_shape(fact);
    int free_axis = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = shape.dims[axis];
        if (size < 0 && free_axis > 0 && type != ORUN_STRING)
            return FAIL(task, "raw bytes cannot say the free sizes of %s; give them with --shape",
                        fact_text(task, fact));
        free_axis = size < 0 ? axis : free_axis;
        shape.dims[axis] = size < 0 ? 1 : size;
    }
    size_t size = type == ORUN_STRING ? source->bytes.size : orun_type_size(type);
    int64_t fixed = orun_shape_count(&shape),
            count = type == ORUN_STRING ? 1 : (int64_t)(source->bytes.size / size);
    if (free_axis >= 0 && fixed > 0)
        shape.dims[free_axis] = count / fixed;
    if (orun_shape_count(&shape) != count || (size_t)count * size != source->bytes.size)
        return FAIL(task, "%zu bytes do not make a %s", source->bytes.size, fact_text(task, fact));
    void *data = new_tensor(task, type, shape, value);
    if (type == ORUN_STRING)
        *(orun_string *)data = (orun_string){source->bytes.data, source->bytes.size};
    else
        memcpy(data, source->bytes.data, source->bytes.size);
    for (size_t i = 0; type == ORUN_BOOL && i < source->bytes.size; i++)
        if (((const uint8_t *)data)[i] > 1)
            return FAIL(task, "byte %zu is %d, which is no bool", i, ((const uint8_t *)data)[i]);
    tell(task, source, format(task, "raw bytes, read as %s", value_text(task, value)));
    return ORUN_OK;
}

orun_status raw_write(struct task *task, FILE *stream, struct result *result) {
    if (result->whole.kind != ORUN_TENSOR || result->whole.type == ORUN_STRING)
        return FAIL(task, "raw bytes hold only numbers, not a %s; use --format pb or json",
                    value_text(task, &result->whole));
    FOR_EACH_PIECE (piece, result)
        write_elements(stream, piece);
    return ORUN_OK;
}
