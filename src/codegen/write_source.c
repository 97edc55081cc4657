/* Writes NAME.c: the settings of the kernels, their sources, the constants, and last the run. */
#include "codegen/compiled.h"

enum { LINE = 100 /* characters, roughly */ };

static void write_groups(const orun_compiled *compiled, FILE *stream) {
#define GROUP(group) #group,
    static const char *const groups[] = {ISA_GROUPS(GROUP)};
    fputs("#define ISA_GROUPS(GROUP)", stream);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        struct text name;
        snprintf(name.chars, sizeof name.chars, "%s_%s", groups[i], compiled->target->isa);
        if (amalgam_has(compiled->amalgam, name.chars))
            fprintf(stream, " GROUP(%s)", groups[i]);
    }
    fputs("\n", stream);
}

static void write_settings(const orun_compiled *compiled, FILE *stream) {
    const struct target *target = compiled->target;
    fprintf(stream, "\n%s#define ISA %s\n", target->opening, target->isa);
    if (strcmp(target->isa, "scalar") != 0)
        fprintf(stream, "#define isa_scalar isa_%s\n", target->isa);
    if (sizeof(void *) < sizeof(int64_t))
        fputs("_Static_assert(sizeof(void *) == 4, \"A 32-bit onnx-run leaves too little scratch for wider "
              "pointers.\");\n",
              stream);
    write_groups(compiled, stream);
    fprintf(stream,
            "#define PLANNED_FOR(lanes, registers, parts_are_free, dot_offset) \\\n"
            "    (lanes == %d && registers == %d && parts_are_free == %d && dot_offset == %d)\n",
            target->lanes, target->registers, target->parts_are_free, target->dot_offset);
    fputs("\n/* The variants of the kernels that the steps reach, as sets of bits. */\n"
          "#define REACHED(family, variants) ((REACHED_##family & (variants)) != 0)\n",
          stream);
#define FAMILY(name) \
    fprintf(stream, "#define REACHED_" #name " UINT64_C(0x%" PRIx64 ")\n", compiled->variants.name);
    VARIANT_FAMILIES(FAMILY)
}

/* As a string, which C compilers read many times faster than a list of numbers. */
static void write_bytes(const unsigned char *bytes, size_t count, FILE *stream) {
    size_t at = 0;
    do {
        char line[LINE + sizeof "\\377"], *end = line;
        for (; at < count && end < line + LINE; at++) {
            unsigned byte = bytes[at];
            bool plain = byte >= ' ' && byte <= '~' && !strchr("\"\\?", (int)byte);
            *end++ = (char)(plain ? byte : '\\');
            for (int shift = 6; !plain && shift >= 0; shift -= 3)
                *end++ = (char)('0' + (byte >> shift & 7));
        }
        fprintf(stream, "\n    \"%.*s\"", (int)(end - line), line);
    } while (at < count);
}

static void write_constants(const orun_compiled *compiled, FILE *stream) {
    size_t alignment = (size_t)max_i64(sizeof(int64_t), compiled->target->lanes * (int64_t)sizeof(float));
    fputs("\n/* ---- The weights, packed for the kernels, and other constants */\n", stream);
    for (size_t i = 0; i < compiled->script.regions.count; i++) {
        const struct region *region = compiled->script.regions.items[i];
        if (region->used && region->kind == REGION_STREAM)
            fprintf(stream, "\nstatic uint64_t %s_stream_%zu;\n", compiled->name, region->position);
        if (!region->used || region->kind != REGION_CONSTANT)
            continue;
        fprintf(stream, "\nstatic const _Alignas(%zu) char %s_constant_%zu[] =", alignment, compiled->name,
                region->position);
        write_bytes(region->data, region->bytes, stream);
        fputs(";\n", stream);
    }
}

/* Most fields are small int64s. Any others come out in hexadecimal. */
static void write_words(const char *bytes, size_t count, FILE *stream) {
    int width = LINE;
    for (size_t at = 0; !at || at < count; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, count - at < sizeof word ? count - at : sizeof word);
        if (width >= LINE)
            width = fprintf(stream, "\n   ");
        width += fprintf(stream, word <= UINT32_MAX ? " %" PRIu64 "," : " 0x%" PRIx64 ",", word);
    }
}

static void write_parameters(const orun_compiled *compiled, FILE *stream) {
    fputs("\n/* ---- The parameters of the steps */\n", stream);
    for (size_t i = 0; i < compiled->script.statements.count; i++) {
        const struct statement *step = &compiled->script.statements.items[i];
        if (step->verb != VERB_STEP || parameters_number(compiled, step) != i)
            continue;
        fprintf(stream, "\nstatic const uint64_t %s_parameters_%zu[] = {", compiled->name, i);
        write_words(step->parameters, step->bytes, stream);
        fputs("\n};\n", stream);
    }
}

void write_source(orun_compiled *compiled, FILE *stream) {
    const char *name = compiled->name;
    char *run = JOB_NEW(&compiled->job, char, strlen(name) + sizeof "_run");
    sprintf(run, "%s_run", name);
    fprintf(stream,
            "/* An ONNX model, compiled by onnx-run %s, with the sources of its kernels. The model is at the "
            "end. */\n"
            "#include \"%s.h\"\n\n%s",
            ORUN_VERSION, name, embedded_text("codegen/support/prelude.h"));
    write_settings(compiled, stream);
    amalgam_write(compiled->amalgam, run, stream);
    fputs(compiled->target->closing, stream);
    write_constants(compiled, stream);
    write_parameters(compiled, stream);
    fprintf(
        stream,
        "\n/* ---- The plan */\n\nint %s(const void *const *inputs, void *const *outputs, void *arena) {\n"
        "    char *memory = (char *)arena + (-(uintptr_t)arena & %d);\n"
        "    (void)inputs, (void)outputs, (void)memory;\n",
        run, MEMORY_ALIGNMENT - 1);
    write_statements(compiled, stream);
    fputs("    return 0;\n}\n", stream);
}
