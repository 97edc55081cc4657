/* State between runs: outputs that are tied to inputs. */
#include "api/check.h"
#include "api/session.h"
#include "runtime/growth.h"

#include <string.h>

static orun_status check_tiable(const orun_session *session, const orun_port *port, orun_error *error) {
    const struct binding *binding = &session->bindings[port - session->model->ports];
    const struct fact *fact = &port->fact->fact;
    const char *obstacle = binding->tie           ? "it is tied already"
                           : binding->buffer.data ? "it has a buffer"
                                                  : NULL;
    if ((fact->kind != ORUN_TENSOR && fact->kind != ORUN_DYN_KIND) || fact->type == ORUN_STRING)
        obstacle = "it is not a tensor of numbers";
    return obstacle
               ? FAIL(error, ORUN_ERROR_ARGUMENT, "%s cannot be tied: %s", quote(port->name).chars, obstacle)
               : ORUN_OK;
}

orun_status orun_tie(orun_session *session, const char *output, const char *input, orun_error *error) {
    const orun_model *model = session->model;
    const orun_port *from, *to;
    TRY(find_port(model, false, output, &from, error));
    TRY(find_port(model, true, input, &to, error));
    TRY(check_tiable(session, from, error));
    TRY(check_tiable(session, to, error));
    struct tie *tie = POOL_NEW(&session->pool, struct tie, 1);
    if (!tie)
        return FAIL_MEMORY(error);
    *tie = (struct tie){session->ties, (size_t)(to - model->ports), .output = (size_t)(from - model->ports)};
    session->ties = session->bindings[tie->input].tie = session->bindings[tie->output].tie = tie;
    session->stale = true;
    session->has_results = false;
    return ORUN_OK;
}

void orun_reset_state(orun_session *session) {
    for (struct tie *tie = session->ties; tie; tie = tie->next)
        tie->carried = false;
}

static void find_slots(const orun_session *session, struct tie *tie, const struct value *input) {
    const orun_model *model = session->model;
    const struct program *program = session->executor->program;
    const struct value *output = program->module->main->outputs.items[tie->output - model->first_output];
    tie->output_slot = &session->executor->slots[output->id];
    tie->input_slot = &session->executor->slots[input->id];
    let_cache_grow(session->executor->slots, input, output);
    slot_pack(&tie->state); /* another program laid it out */
}

orun_status tie_feed(orun_session *session, struct tie *tie, const struct value *input, orun_error *error) {
    const orun_port *ports = session->model->ports;
    if (!tie->input_slot)
        find_slots(session, tie, input);
    tie->input_slot->roomy = tie->carried && tie->state.roomy;
    tie->input_slot->axis = tie->state.axis;
    if (!tie->carried)
        return ORUN_OK;
    tie->input_slot->value = tie->state.value;
    orun_status status = check_input(&ports[tie->input], &tie->state.value, error);
    if (status != ORUN_OK)
        error_append(error, "; it is tied to output %s", quote(ports[tie->output].name).chars);
    return status;
}

static bool grew_in_place(const struct tie *tie) {
    return slot_grows_in_place(tie->output_slot, &tie->output_slot->value.shape);
}

/* Has the result lie in memory that the tie may take. One that came out of a container does not yet. */
static orun_status secure_result(const orun_session *session, const struct tie *tie, orun_error *error) {
    struct slot *slot = tie->output_slot;
    if (slot->value.kind != ORUN_TENSOR || slot->value.type == ORUN_STRING)
        return FAIL(error, ORUN_ERROR_INPUT, "output %s is tied, but is not a tensor of numbers",
                    quote(session->model->ports[tie->output].name).chars);
    if (slot->value.data == slot->storage.data || grew_in_place(tie))
        return ORUN_OK;
    if (!block_reserve(&slot->storage, &session->pool.allocator, tensor_bytes(&slot->value)))
        return FAIL_MEMORY(error);
    slot->value.data = memcpy(slot->storage.data, slot->value.data, tensor_bytes(&slot->value));
    return ORUN_OK;
}

orun_status ties_carry(orun_session *session, orun_error *error) {
    for (const struct tie *tie = session->ties; tie; tie = tie->next)
        TRY(secure_result(session, tie, error));
    for (struct tie *tie = session->ties; tie; tie = tie->next) {
        struct slot *slot = tie->output_slot;
        struct block kept = tie->state.storage;
        if (!grew_in_place(tie)) {
            kept = slot->storage;
            slot->storage = tie->state.storage;
            if (slot->roomy) /* it will not be needed until the cache has outgrown it */
                block_release(&slot->storage, &session->pool.allocator);
        }
        tie->state = (struct slot){slot->value, kept, .roomy = slot->roomy, .axis = slot->axis};
        tie->carried = true;
        session->executor->planner.seeks_seams |=
            !shape_equal(&slot->value.shape, &tie->input_slot->value.shape);
    }
    return ORUN_OK;
}
