/* Chooses the values to make outputs, and follows a NaN to where it began. */
#include "watch.h"

#include "runner.h"
#include "suggest.h"
#include "value.h"

#include <math.h>
#include <string.h>

static void add_output(struct task *task, struct watch *watch, struct words *extra, const char *name) {
    if (json_object_get(watch->positions, name))
        return;
    size_t position = watch->graph->output_count + extra->count;
    json_object_set_new_nocheck(watch->positions, name, json_integer((json_int_t)position));
    append_word(task, extra, name);
}

static bool may_hold_nan(const orun_value_info *value) {
    orun_type type = orun_fact_type(value->fact);
    return !value->constant && (type == ORUN_DYN_TYPE || is_float(type) || is_complex(type));
}

/* What the nodes of the main graph read and write, some more than once. */
static struct words value_names(struct task *task, const orun_graph_info *graph, bool only_floats) {
    struct words names = {0};
    for (const orun_node_info *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (size_t i = 0; node->depth == 0 && i < node->input_count + node->output_count; i++) {
            const orun_value_info *value =
                i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
            if (value && (!only_floats || may_hold_nan(value)))
                append_word(task, &names, value->name);
        }
    return names;
}

static orun_status check_name(struct task *task, const orun_graph_info *graph, const char *name) {
    struct words names = value_names(task, graph, false);
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return ORUN_OK;
    for (const orun_node_info *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (size_t i = 0; i < node->output_count; i++) {
            if (node->outputs[i] && strcmp(node->outputs[i]->name, name) == 0)
                return FAIL(task, "%s is inside a subgraph, whose values last no longer than it runs",
                            quote(task, name));
            if (node->outputs[i] && strcmp(node->name, name) == 0)
                return FAIL(task, "%s is a node; did you mean its output %s?", quote(task, name),
                            quote(task, node->outputs[i]->name));
        }
    return FAIL(task, "the model has no value %s, of those that `onnx-run info --json` lists%s",
                quote(task, name), suggestion(task, name, names));
}

orun_status open_watch(struct task *task, const char *path, const struct options *options, orun_options *load,
                       struct watch **opened) {
    struct watch *watch = *opened = allocate(task, 1, sizeof *watch);
    orun_graph *graph;
    TRY(load_graph(task, path, load, &graph));
    TRY(orun_graph_describe(graph, &watch->graph, &task->error));
    watch->positions = own_json(task, json_object());
    for (size_t i = 0; i < watch->graph->output_count; i++)
        json_object_set_new_nocheck(watch->positions, watch->graph->outputs[i]->name,
                                    json_integer((json_int_t)i));
    struct words extra = {0};
    for (size_t i = 0; i < options->dumps.count; i++) {
        TRY(within(task, "--dump", check_name(task, watch->graph, options->dumps.items[i])));
        add_output(task, watch, &extra, options->dumps.items[i]);
    }
    watch->shown_count = watch->graph->output_count + extra.count;
    struct words checked = options->check_nan ? value_names(task, watch->graph, true) : (struct words){0};
    for (size_t i = 0; i < checked.count; i++)
        add_output(task, watch, &extra, checked.items[i]);
    load->extra_outputs = extra.items;
    load->extra_output_count = extra.count;
    load->no_optimize |= options->check_nan;
    return ORUN_OK;
}

/* Whether a value holds a NaN, or an infinity. If it is a tensor, `place` is set to the first. */
static bool holds(const orun_value *value, int class, size_t *place) {
    for (size_t i = 0; value->kind != ORUN_TENSOR && value->kind != ORUN_NONE && i < value->count; i++)
        if (holds(&value->items[i], class, place))
            return true;
    orun_value parts = as_parts(value);
    size_t count =
        value->kind == ORUN_TENSOR && value->data && is_float(parts.type) ? element_count(&parts) : 0;
    for (size_t i = 0; i < count; i++)
        if (fpclassify(number_at(&parts, i)) == class) {
            *place = is_complex(value->type) ? i / 2 : i;
            return true;
        }
    return false;
}

struct finding {
    const orun_value_info *info; /* NULL if nothing was found */
    const orun_value *value;
    size_t place;
};

static struct finding search(const struct watch *watch, const orun_session *session,
                             const orun_value_info *const *values, size_t count, int class) {
    for (size_t i = 0; i < count; i++) {
        if (!values[i])
            continue;
        const json_t *position = json_object_get(watch->positions, values[i]->name);
        struct finding finding = {
            values[i],
            position ? orun_output(session, (size_t)json_integer_value(position)) : values[i]->constant, 0};
        if (finding.value && holds(finding.value, class, &finding.place))
            return finding;
    }
    return (struct finding){0};
}

static const char *finding_text(struct task *task, struct finding finding) {
    const char *name = quote(task, finding.info->name);
    return finding.value->kind != ORUN_TENSOR
               ? name
               : format(task, "%s at %s", name, index_text(task, &finding.value->shape, finding.place));
}

static const char *node_text(struct task *task, const orun_node_info *node) {
    return *node->name ? format(task, "node %s (%s)", quote(task, node->name), escape(task, node->op))
                       : format(task, "a %s node", escape(task, node->op));
}

/* A NaN that was given, such as a missing value for an Imputer, is at fault only if it gets through. */
orun_status find_nan(struct task *task, const struct watch *watch, const orun_session *session) {
    const orun_graph_info *graph = watch->graph;
    const orun_node_info *passer = NULL;
    for (const orun_node_info *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        struct finding made = node->depth ? (struct finding){0}
                                          : search(watch, session, node->outputs, node->output_count, FP_NAN);
        if (!made.info)
            continue;
        if (search(watch, session, node->inputs, node->input_count, FP_NAN).info) {
            passer = passer ? passer : node;
            continue;
        }
        struct finding infinite = search(watch, session, node->inputs, node->input_count, FP_INFINITE);
        return FAIL(task, "%s makes a NaN, in %s%s%s", node_text(task, node), finding_text(task, made),
                    infinite.info ? "; it reads an infinity in " : "",
                    infinite.info ? finding_text(task, infinite) : "");
    }
    struct finding output = search(watch, session, graph->outputs, graph->output_count, FP_NAN);
    if (!output.info)
        return ORUN_OK;
    if (!passer)
        return FAIL(task, "the output %s is a NaN that no node made", finding_text(task, output));
    return FAIL(task, "the output %s is a NaN that no node made; %s is the first to pass one on, from %s",
                finding_text(task, output), node_text(task, passer),
                finding_text(task, search(watch, session, passer->inputs, passer->input_count, FP_NAN)));
}
