/* The table of targets. */
#include "codegen/target.h"

#include "kernels/gemm.h"
#include "kernels/integer.h"
#include "kernels/rolling.h"

/* So that the code builds with no flags. */
#define X86(features)                                                                                    \
    .opening =                                                                                           \
        "#include <immintrin.h>\n"                                                                       \
        "#ifdef __clang__\n"                                                                             \
        "#pragma clang attribute push(__attribute__((target(\"" features "\"))), apply_to = function)\n" \
        "#else\n"                                                                                        \
        "#pragma GCC target(\"" features "\")\n"                                                         \
        "#endif\n",                                                                                      \
    .closing = "\n#ifdef __clang__\n#pragma clang attribute pop\n#endif\n", .known = "#define __x86_64__\n"

static const struct target targets[] = {
    {"portable", "generic", 4, 16, 0, 0, "", "", ""},
    {"scalar", "scalar", 1, 16, 0, 0, "", "", ""},
    {"avx2", "avx2", 8, 16, 0, 0, X86("avx2,fma,f16c")},
    {"avx512", "avx512", 16, 32, 1, 0, X86("avx512f,avx512bw,avx512dq,avx512vl,fma,f16c")},
    {"neon", "neon", 4, 32, 0, 128, "#define __aarch64__\n#undef __x86_64__\n",
     "#ifndef __aarch64__\n#error \"This was compiled for 64-bit Arm.\"\n#endif\n", ""},
};

const struct target *find_target(const char *name) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(name, targets[i].name) == 0)
            return &targets[i];
    return NULL;
}

struct description {
    struct isa isa;
    struct gemm_functions gemm;
    struct dots_functions dots;
    struct rolling_functions rolling;
};

const struct isa *describe_target(struct job *job, const struct target *target, bool frugal) {
#define FORM(...) {ROLLING_FIELDS(target->lanes, __VA_ARGS__), NULL},
    const struct rolling_form forms[] = {ROLLING_FORMS(FORM)}; /* NOLINT(bugprone-branch-clone) */
    struct description *d = JOB_NEW(job, struct description, 1);
    *d = (struct description){isa_scalar,
                              {.panel = (int64_t)GEMM_PANEL_VECTORS(target->registers) * target->lanes},
                              {.offset = target->dot_offset},
                              {job_copy(job, forms, sizeof forms), COUNT_OF(forms),
                               .fewest_channels = target->parts_are_free ? 1 : target->lanes}};
    d->isa.name = target->isa;
    d->isa.lanes = target->lanes;
    d->isa.gemm = &d->gemm;
    d->isa.dots = &d->dots;
    d->isa.rolling = &d->rolling;
    d->isa.frugal = frugal;
    return &d->isa;
}
