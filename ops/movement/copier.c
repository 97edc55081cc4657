/* Copies between views, as steps of a plan or on the spot. */
#include "ops/movement/copier.h"

#include "lower/copy.h"

struct view copier_view(struct copier *copier, const orun_value *tensor) {
    struct view view = {.type = tensor->type, .buffer = copier->buffer_count++, .shape = tensor->shape};
    copier->buffers[view.buffer] = (char *)tensor->data;
    view_lay_out(&view, layout_row_major());
    return view;
}

orun_status copier_output(struct copier *copier, struct view *view) {
    orun_value output = fact_tensor(copier->host->rule->outputs[0]);
    void *data;
    TRY(host_tensor(copier->host, 0, output.type, &output.shape, &data));
    output.data = data;
    *view = copier_view(copier, &output);
    return ORUN_OK;
}

void copier_copy(const struct copier *copier, const struct view *to, const struct view *from) {
    if (copier->lower) {
        lower_copy(copier->lower, to, from);
    } else if (view_count(to)) {
        struct view source = view_broadcast(from, &to->shape);
        struct copy_parameters parameters;
        plan_copy(&parameters, to, &source);
        int64_t size = (int64_t)orun_type_size(to->type);
        void *buffers[] = {copier->buffers[to->buffer] + to->offset * size,
                           copier->buffers[from->buffer] + from->offset * size};
        copy_strided.run(&(struct task){&parameters, buffers, .end = loop_turns(&parameters.loop),
                                        .isa = copier->host->isa});
    }
}
