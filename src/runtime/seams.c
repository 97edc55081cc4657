/* Finds where the shapes that change from run to run begin and end. */
#include "runtime/seams.h"

/* What crosses a seam is copied and kept, so only small values should. */
enum { LARGEST_CROSSING = 1 << 16 /* elements */ };

static uint64_t mix(uint64_t digest, int64_t number) {
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    return (digest + (uint64_t)number + 1) * golden_ratio;
}

/* The shape of an input, and its elements if they may be sizes. It must not start tracing a slot, as that
 * would tie the plan to it. */
static uint64_t digest_input(uint64_t digest, const struct planner *planner, const struct value *input) {
    const struct traced *traced = planner->traced[input->id];
    const struct slot *slot = &planner->slots[input->id];
    orun_value value = traced ? fact_tensor(&traced->fact) : slot->value;
    for (int axis = 0; axis < value.shape.rank; axis++)
        digest = mix(digest, value.shape.dims[axis]);
    bool has_sizes = traced ? traced->fact.data && fact_carries_elements(&traced->fact) : slot->from_shapes;
    for (int64_t i = 0; has_sizes && i < shape_count(&value.shape); i++)
        digest = mix(digest, tensor_int(&value, i));
    return digest;
}

/* A graph's outputs are kept in any case. */
static void note_large_results(struct seams *seams, const struct planner *planner, const struct node *node) {
    for (int i = 0; i < node->output_count; i++) {
        const struct value *value = node->outputs[i];
        if (!value || fact_count(&planner->traced[value->id]->fact) <= LARGEST_CROSSING)
            continue;
        size_t last_read = planner->program->last_read[value->id];
        if (last_read != SIZE_MAX && last_read >= seams->earliest)
            seams->earliest = last_read + 1;
    }
}

bool seam_before(struct seams *seams, const struct planner *planner, const struct node *node) {
    if (!planner->seeks_seams)
        return false;
    if (seams->last)
        note_large_results(seams, planner, seams->last);
    uint64_t digest = 1, *before = &planner->digests[node->position];
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !value_is_weight(node->inputs[i]))
            digest = digest_input(digest, planner, node->inputs[i]);
    bool changed = digest != *before, works = node->op->flops != NULL;
    bool begins = changed && !seams->has_change && seams->has_work;
    bool ends = !changed && seams->has_change && (works || seams->has_changed_work);
    if ((begins || ends) && node->position >= seams->earliest)
        return true;
    *before = digest;
    seams->last = node;
    seams->has_work |= works;
    seams->has_change |= changed;
    seams->has_changed_work |= changed && works;
    return false;
}
