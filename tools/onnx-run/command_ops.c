/* `onnx-run ops`: lists the operators in this build. */
#include "commands.h"
#include "json.h"

#include <stdlib.h>
#include <string.h>

/* The API answers for any opset and place, so these only bound the search. */
enum { LAST_OPSET = 64, MOST_PLACES = 16 };

struct entry {
    size_t index;
    orun_op_info info;
};

static int by_name(const void *left, const void *right) {
    const orun_op_info *a = &((const struct entry *)left)->info, *b = &((const struct entry *)right)->info;
    int order = strcmp(a->domain, b->domain);
    if (!order)
        order = strcmp(a->name, b->name);
    return order ? order : a->since - b->since;
}

static json_t *attributes_json(struct task *task, const char *attributes) {
    json_t *list = json_array();
    for (char *rest = format(task, "%s", attributes ? attributes : ""); rest;) {
        char *type = strsep(&rest, " "), *name = strsep(&type, ":");
        if (type)
            json_array_append_new(list, json_pack("{ss ss% sb}", "name", name, "type", type,
                                                  strcspn(type, "!"), "required", strchr(type, '!') != NULL));
    }
    return list;
}

/* A list of types for each place. One that may repeat fills all the later places, and is listed once. */
static json_t *places_json(uint32_t (*types_of)(size_t, int, int), size_t index, int opset) {
    int count = MOST_PLACES;
    uint32_t tail = types_of(index, opset, MOST_PLACES);
    while (count > 0 && types_of(index, opset, count - 1) == tail)
        count--;
    json_t *places = json_array();
    for (int place = 0; place < count + (tail != 0); place++) {
        json_t *names = json_array();
        for (orun_type type = 1; type < ORUN_TYPE_COUNT; type++)
            if (types_of(index, opset, place) >> type & 1)
                json_array_append_new(names, json_string(orun_type_name(type)));
        json_array_append_new(places, names);
    }
    return places;
}

/* An entry for the first opset, and for each one that changes the types. */
static json_t *types_json(const struct entry *op) {
    json_t *list = json_array(), *inputs_before = NULL, *outputs_before = NULL;
    for (int opset = op->info.since; opset < (op->info.until ? op->info.until : LAST_OPSET); opset++) {
        json_t *inputs = places_json(orun_op_input_types, op->index, opset);
        json_t *outputs = places_json(orun_op_output_types, op->index, opset);
        if (!json_equal(inputs, inputs_before) || !json_equal(outputs, outputs_before)) {
            json_array_append_new(
                list, json_pack("{si sO sO}", "since", opset, "inputs", inputs, "outputs", outputs));
            inputs_before = inputs;
            outputs_before = outputs;
        }
        json_decref(inputs);
        json_decref(outputs);
    }
    return list;
}

static void print_ops_json(struct task *task, const struct entry *ops, size_t count) {
    json_t *list = json_array();
    for (const struct entry *op = ops; op < ops + count; op++)
        json_array_append_new(list, json_pack("{ss ss si so so so}", "domain", op->info.domain, "name",
                                              op->info.name, "since", op->info.since, "until",
                                              op->info.until ? json_integer(op->info.until) : json_null(),
                                              "attributes", attributes_json(task, op->info.attributes),
                                              "types", types_json(op)));
    print_json(json_pack("{so}", "operators", list));
}

static void print_ops(const struct entry *ops, size_t count) {
    for (size_t i = 0; i < count; i++) {
        orun_op_info op = ops[i].info;
        /* Descriptors that take over from each other make one range. */
        for (; i + 1 < count && ops[i + 1].info.since == op.until && !strcmp(ops[i + 1].info.name, op.name) &&
               !strcmp(ops[i + 1].info.domain, op.domain);
             i++)
            op.until = ops[i + 1].info.until;
        printf("%-28s %-14s %d", op.name, op.domain[0] ? op.domain : "ai.onnx", op.since);
        printf(op.until ? "-%d\n" : "+\n", op.until - 1);
    }
}

orun_status command_ops(struct task *task, const struct options *options) {
    size_t count = 0;
    while (orun_op_describe(count, &(orun_op_info){0}))
        count++;
    struct entry *ops = allocate(task, count, sizeof *ops);
    for (size_t i = 0; i < count; i++) {
        ops[i].index = i;
        orun_op_describe(i, &ops[i].info);
    }
    qsort(ops, count, sizeof *ops, by_name);
    if (options->json)
        print_ops_json(task, ops, count);
    else
        print_ops(ops, count);
    return ORUN_OK;
}
