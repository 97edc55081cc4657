/* Sets an output of a host operator from a value that exists. */
#include "graph/host.h"

#include <string.h>

orun_status host_output(struct host *host, int index, const orun_value *value) {
    if (value->kind != ORUN_TENSOR) {
        host_share(host, index, value);
        return ORUN_OK;
    }
    void *data;
    TRY(host_tensor(host, index, value->type, &value->shape, &data));
    if (tensor_bytes(value) && data != value->data)
        memmove(data, value->data, tensor_bytes(value));
    return ORUN_OK;
}
