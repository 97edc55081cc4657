/* Writes NAME.h. */
#include "codegen/compiled.h"

void write_remark(const char *text, FILE *stream) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(stream, *c < ' ' || *c > '~' || strchr("*?", *c) ? "\\x%02x" : "%c", *c);
}

static void write_fixed_elements(const orun_value *tensor, FILE *stream) {
    enum { MOST_SHOWN = 8 };
    int64_t count = shape_count(&tensor->shape);
    fputs(", fixed", stream);
    if (count > MOST_SHOWN || tensor->type == ORUN_COMPLEX64 || tensor->type == ORUN_COMPLEX128)
        return;
    for (int64_t i = 0; i < count; i++)
        fprintf(stream, "%s%.9g", i ? ", " : " to ", tensor_real(tensor, i));
}

static void write_ports(const orun_compiled *compiled, const char *side, const struct port *ports,
                        size_t count, FILE *stream) {
    fprintf(stream, "\n#define %s_%s_COUNT %zu\n", compiled->upper_name, side, count);
    for (size_t i = 0; i < count; i++) {
        const orun_value *tensor = &ports[i].tensor;
        fprintf(stream, "#define %s_%s_%zu_BYTES %zu /* ", compiled->upper_name, side, i,
                tensor_bytes(tensor));
        write_remark(quote(ports[i].name).chars, stream);
        fprintf(stream, " %s%s", orun_type_name(tensor->type), shape_text(NULL, &tensor->shape).chars);
        if (ports[i].fixed)
            write_fixed_elements(tensor, stream);
        fputs(" */\n", stream);
    }
}

void orun_compiled_write_header(const orun_compiled *compiled, FILE *stream) {
    static const char *const faults[][2] = {
        [FAULT_INDEX] = {"INDEX", "an index is out of range"},
        [FAULT_DIVISION] = {"DIVISION", "an integer is divided by zero"},
        [FAULT_RANGE] = {"RANGE", "a value is outside the range that its operator allows"},
        [FAULT_PROBABILITY] = {"PROBABILITY", "a random operator is given an impossible probability"},
        {"FIXED", "a fixed input has other elements than it was compiled for"},
        {"BRANCH", "an If took a branch that cannot run on these shapes"},
    };
    const char *upper = compiled->upper_name;
    const struct script *script = &compiled->script;
    fprintf(stream, "/* An ONNX model, compiled by onnx-run %s for the target \"%s\". */\n", ORUN_VERSION,
            compiled->target->name);
    fprintf(stream, "#ifndef %s_COMPILED_H\n#define %s_COMPILED_H\n\n", upper, upper);
    fprintf(stream, "#define %s_ARENA_BYTES %zu\n", upper, compiled->footprint.arena_bytes);
    write_ports(compiled, "INPUT", script->inputs.items, script->inputs.count, stream);
    write_ports(compiled, "OUTPUT", script->outputs.items, script->outputs.count, stream);
    fputs("\n", stream);
    for (size_t i = FAULT_INDEX; i < COUNT_OF(faults); i++)
        fprintf(stream, "#define %s_ERROR_%s %zu /* %s */\n", upper, faults[i][0], i, faults[i][1]);
    fprintf(stream,
            "\n/* Returns 0, or one of those errors. Tensors are row-major and aligned as their elements, "
            "and no output\n"
            " * may overlap an input. A fixed input may be NULL. The arena needs no alignment, and keeps "
            "nothing from\n"
            " * one run to the next; runs at the same time need one each. */\n"
            "#ifdef __cplusplus\nextern \"C\"\n#endif\n"
            "int %s_run(const void *const *inputs, void *const *outputs, void *arena);\n\n#endif\n",
            compiled->name);
}
