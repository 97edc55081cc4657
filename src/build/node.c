/* Adds one operator, with the Casts and constants that its arguments need. */
#include "build/builder.h"
#include "graph/promote.h"

#include <string.h>

enum { ML_OPSET = 4, LATEST_OPSET = 64, MOST_PLACES = 1 << 24 };

/* `name` has its domain in front, unless that is the default one. */
static orun_status find_op(orun_builder *builder, const char *name, const struct op **op, int *opset) {
    const char *dot = strrchr(name, '.');
    const char *domain = dot ? pool_string(&builder->scratch, name, dot - name) : "";
    TRY(BUILT(builder, domain));
    domain = strcmp(domain, "ai.onnx") == 0 ? "" : domain;
    *opset = !domain[0] ? builder->opset : strcmp(domain, "ai.onnx.ml") == 0 ? ML_OPSET : 1;
    for (; strcmp(domain, INTERNAL_DOMAIN) != 0; ++*opset) {
        if ((*op = module_find_op(builder->module, domain, dot ? dot + 1 : name, *opset)))
            return ORUN_OK;
        if (*opset >= LATEST_OPSET)
            break;
    }
    return FAIL(&builder->error, ORUN_ERROR_UNSUPPORTED, "there is no operator %s%s", quote(name).chars,
                strcmp(name, "Constant") == 0 ? "; use orun_build_constant" : "");
}

static bool is_input(const orun_term *argument) {
    return !argument->name && argument->kind != TERM_OUTPUTS;
}

static int required_outputs(const struct op *op) {
    int count = 0;
    for (const char *at = op->outputs; *at && at[1] != '?' && at[1] != '*'; at++)
        count++;
    return count ? count : 1;
}

static orun_status create_node(orun_builder *builder, const char *name, const orun_term *arguments,
                               size_t count, struct node **node) {
    const struct op *op;
    int opset, inputs = 0, given = 0, attributes = 0;
    TRY(find_op(builder, name ? name : "", &op, &opset));
    int64_t outputs = required_outputs(op);
    for (size_t i = 0; i < count && i < MOST_PLACES; i++) {
        if (arguments[i].name)
            attributes++;
        else if (!is_input(&arguments[i]))
            outputs = arguments[i].integer;
        else if (given++, arguments[i].kind != TERM_NONE)
            inputs = given;
    }
    if (count >= MOST_PLACES || outputs < 1 || outputs >= MOST_PLACES)
        return BUILD_FAIL(builder, "%s cannot have %zu arguments and %" PRId64 " outputs", op->name, count,
                          outputs);
    *node = node_create(builder->graph, op, opset, inputs, (int)outputs);
    return BUILT(builder, *node && ((*node)->attributes =
                                        POOL_NEW(&builder->module->pool, struct attribute, attributes)));
}

/* Such as Add_7, and TopK_8.1 for a second output. */
static orun_status create_outputs(orun_builder *builder, struct node *node) {
    builder->node_count++;
    for (int i = 0; i < node->output_count; i++) {
        struct text name;
        struct printer printer = {name.chars, sizeof name.chars, 0};
        print(&printer, "%s_%zu", node->op->name, builder->node_count);
        if (i)
            print(&printer, ".%d", i);
        const char *kept = builder_keep(builder, name.chars);
        node_set_output(node, i, kept ? value_create(builder->graph, kept) : NULL);
        TRY(BUILT(builder, node->outputs[i]));
    }
    return ORUN_OK;
}

/* A literal cannot yield to a type that is not known, and guessing would fix that type by accident. */
static orun_status check_literals(orun_builder *builder, const struct node *node, const orun_term **inputs,
                                  const orun_type *types) {
    enum { LETTERS = 'Z' - 'A' + 1 };
    bool weak[LETTERS] = {0}, unknown[LETTERS] = {0};
    for (int i = 0; i < node->input_count; i++) {
        int letter = signature_letter(node->op->inputs, i) - 'A';
        if (letter < 0 || letter >= LETTERS)
            continue;
        weak[letter] |= type_in(types[i], WEAK_TYPES);
        unknown[letter] |= !types[i] && inputs[i]->kind != TERM_NONE;
        if (weak[letter] && unknown[letter])
            return BUILD_FAIL(builder, "a literal is beside a value of unknown type; give that its type");
    }
    return ORUN_OK;
}

static orun_status connect_arguments(orun_builder *builder, struct node *node, const orun_term *arguments,
                                     size_t count) {
    const orun_term **inputs = POOL_NEW(&builder->scratch, const orun_term *, count);
    orun_type *types = POOL_NEW(&builder->scratch, orun_type, count);
    TRY(BUILT(builder, inputs && types));
    for (size_t i = 0, input = 0; i < count; i++) {
        if (arguments[i].name)
            TRY(term_attribute(builder, &arguments[i], node, &node->attributes[node->attribute_count++]));
        else if (is_input(&arguments[i]))
            inputs[input++] = &arguments[i];
    }
    for (int i = 0; i < node->input_count; i++)
        if (inputs[i]->kind != TERM_NONE)
            TRY(term_type(builder, inputs[i], &types[i]));
    TRY(check_literals(builder, node, inputs, types));
    TRY(promote_inputs(node, types, &builder->error));
    for (int i = 0; i < node->input_count; i++) {
        struct value *value = NULL;
        if (inputs[i]->kind != TERM_NONE)
            TRY(term_value(builder, inputs[i], types[i], &value));
        node_set_input(node, i, value);
    }
    return ORUN_OK;
}

orun_status builder_append(orun_builder *builder, struct node *node) {
    node_insert(node, NULL);
    return inference_add(builder->inference, node);
}

orun_status builder_node(orun_builder *builder, const char *op, const orun_term *arguments, size_t count,
                         orun_term *outputs) {
    struct node *node;
    TRY(create_node(builder, op, arguments, count, &node));
    TRY(create_outputs(builder, node));
    orun_status status = connect_arguments(builder, node, arguments, count);
    if (status != ORUN_OK) {
        error_prepend(&builder->error, "%s: ", node_text(node).chars);
        return status;
    }
    TRY(node_check_signature(node, &builder->error));
    TRY(BUILT(builder, module_import(builder->module, op_domain(node->op), node->opset)));
    *outputs = term_of(node->outputs, node->output_count);
    return builder_append(builder, node);
}

orun_term orun_build_node(orun_builder *builder, const char *op, const orun_term *arguments, size_t count) {
    orun_term outputs = orun_none();
    BUILD_STEP(builder, builder_node(builder, op, arguments, count, &outputs));
    return outputs;
}
