/* Reads the variants from the parameters of the common kernels. Any other kernel reaches all of each family
 * that its source leads to. */
#include "codegen/variants.h"

#include "kernels/copy.h"
#include "kernels/integer.h"
#include "kernels/narrow.h"
#include "kernels/overlap.h"
#include "kernels/pipeline.h"
#include "kernels/plain.h"
#include "kernels/reduce.h"
#include "kernels/rolling.h"
#include "kernels/winograd.h"

/* Each function here sets a bit in every family that it accounts for. This is that bit, and stands for no
 * variant. */
#define ACCOUNTED VARIANT_BIT(63)
#define NOTE(variants, family, number) ((variants)->family |= ACCOUNTED | VARIANT_BIT(number))

static void note_product(struct variants *v, const struct isa *isa, int64_t columns, int form,
                         struct activation activation) {
    int64_t panel = isa->gemm->panel;
    NOTE(v, vector_op, activation.op);
    NOTE(v, product_form, form);
    v->tile_width |= ACCOUNTED;
    if (form != PRODUCT_PANELS)
        return;
    NOTE(v, tile_width, divide_up(min_i64(columns, panel), isa->lanes));
    NOTE(v, tile_width, divide_up(columns % panel, isa->lanes));
}

static void note_conversion(struct variants *v, int from, int to) {
    v->source_type |= ACCOUNTED | (from != to ? VARIANT_BIT(from) : 0);
    v->goal_type |= ACCOUNTED | (from != to ? VARIANT_BIT(to) : 0);
}

static void note_map(struct variants *v, const struct kernel *kernel, const struct map_parameters *p) {
    for (int i = 0; i < p->loop.operands; i++) {
        const struct map_operand *operand = &p->operands[i];
        NOTE(v, element_size, operand->stored_size);
        if (i < p->outputs)
            note_conversion(v, operand->computed, operand->stored);
        else
            note_conversion(v, operand->stored, operand->computed);
    }
    if (kernel == &map_convert) {
        NOTE(v, source_type, p->operands[1].computed);
        NOTE(v, goal_type, p->operands[0].computed);
    }
    for (int i = 0; kernel == &map_chain && i < chain_links(p)->count; i++)
        NOTE(v, vector_op, chain_links(p)->at[i].op);
#define ROW(name, ...)         \
    if (kernel == &map_##name) \
        NOTE(v, plain_row, PLAIN_##name);
    PLAIN_ROWS(ROW)
}

static void note_window(struct variants *v, const struct window_parameters *p) {
    NOTE(v, vector_op, p->activation.op);
    if (p->form < 0)
        NOTE(v, window_op, p->op);
    else
        NOTE(v, rolling_form, p->form);
}

static void note_reduction(struct variants *v, const struct reduce_parameters *p) {
    note_conversion(v, p->stored, p->computed);
    NOTE(v, element_size, p->stored_size);
    NOTE(v, element_size, p->computed_size);
    NOTE(v, fold_type, p->computed);
    NOTE(v, fold_kind, p->fold);
    if (p->fold >= FOLD_SUM_EXP)
        NOTE(v, fold_kind, p->guide);
}

static void note_step(struct variants *v, const struct isa *isa, const struct kernel *kernel,
                      const void *parameters);

static void note_pipeline(struct variants *v, const struct isa *isa, const struct pipeline_parameters *p) {
    static const struct kernel *const kernels[] = {[STAGE_MATMUL] = &matmul,
                                                   [STAGE_CHAIN] = &map_chain,
                                                   [STAGE_CONVOLUTION] = &convolution,
                                                   [STAGE_WINDOW] = &depthwise,
                                                   [STAGE_ROLLING] = &rolling_depthwise};
#define FAMILY(name) v->name |= ACCOUNTED;
    VARIANT_FAMILIES(FAMILY)
#undef FAMILY
    for (const struct stage *stage = p->stages; stage < p->stages + p->stage_count; stage++) {
        NOTE(v, stage_kind, stage->kind);
        note_step(v, isa, kernels[stage->kind], (const char *)p + stage->parameters);
    }
}

static void note_step(struct variants *v, const struct isa *isa, const struct kernel *kernel,
                      const void *parameters) {
    if (kernel == &matmul) {
        const struct matmul_parameters *p = parameters;
        note_product(v, isa, p->columns, p->form, p->activation);
    } else if (kernel == &convolution) {
        const struct convolution_parameters *p = parameters;
        note_product(v, isa, p->group_outputs, p->form, p->activation);
        NOTE(v, element_size, sizeof(float));
    } else if (kernel == &copy_strided) {
        NOTE(v, element_size, ((const struct copy_parameters *)parameters)->size);
    } else if (kernel == &depthwise || kernel == &pool || kernel == &rolling_depthwise ||
               kernel == &rolling_pool) {
        note_window(v, parameters);
    } else if (kernel == &integer_product || kernel == &integer_depthwise) {
        NOTE(v, vector_op, ((const struct integer_parameters *)parameters)->activation.op);
    } else if (kernel == &matmul_narrow_rows || kernel == &matmul_narrow_panels) {
        NOTE(v, vector_op, ((const struct narrow_parameters *)parameters)->activation.op);
    } else if (kernel == &overlap_add) {
        NOTE(v, vector_op, ((const struct overlap_parameters *)parameters)->activation.op);
    } else if (kernel == &winograd) {
        NOTE(v, vector_op, ((const struct winograd_parameters *)parameters)->activation.op);
    } else if (kernel == &reduce_axis) {
        note_reduction(v, parameters);
    } else if (kernel == &pipeline) {
        note_pipeline(v, isa, parameters);
    } else if (kernel == &map_chain) {
        note_map(v, kernel, parameters);
    }
}

/* What a kernel's source says. */
struct reading {
    bool is_map;
    struct variants led_to; /* all or nothing of each family; of a map, by its row alone */
};

static struct reading *read_kernel(struct job *job, struct amalgam *amalgam, const struct kernel *kernel) {
    struct reading *reading = JOB_NEW(job, struct reading, 1);
    reading->is_map = amalgam_definition_mentions(amalgam, kernel->name, "map_run");
    amalgam_clear(amalgam);
    if (reading->is_map)
        amalgam_pass_over(amalgam, "map_run");
    amalgam_select(amalgam, kernel->name);
#define FAMILY(name) reading->led_to.name = amalgam_mentions(amalgam, #name) ? UINT64_MAX : 0;
    VARIANT_FAMILIES(FAMILY)
#undef FAMILY
    return reading;
}

struct variants find_variants(struct job *job, struct amalgam *amalgam, const struct script *script,
                              const struct isa *isa) {
    struct variants all = {0};
    struct table readings = {0};
    for (size_t at = 0; at < script->statements.count; at++) {
        const struct statement *step = &script->statements.items[at];
        if (step->verb != VERB_STEP)
            continue;
        const char *name = step->kernel->name;
        struct reading *reading = table_get(&readings, name, strlen(name));
        if (!reading) {
            reading = read_kernel(job, amalgam, step->kernel);
            job_check(job, table_put(&readings, &job->pool, name, strlen(name), reading));
        }
        struct variants noted = {0};
        if (reading->is_map)
            note_map(&noted, step->kernel, step->parameters);
        else
            note_step(&noted, isa, step->kernel, step->parameters);
        if (reading->is_map && step->kernel != &map_convert && reading->led_to.source_type)
            noted.source_type = noted.goal_type = 0; /* its row converts too */
        if (reading->is_map && reading->led_to.element_size)
            noted.element_size = 0;
#define FAMILY(name) all.name |= (noted.name ? noted.name : reading->led_to.name) & ~ACCOUNTED;
        VARIANT_FAMILIES(FAMILY)
#undef FAMILY
    }
    return all;
}
