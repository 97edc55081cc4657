/* Which variants of the kernels a script reaches: see REACHED in kernels/kernel.h. */
#ifndef CODEGEN_VARIANTS_H
#define CODEGEN_VARIANTS_H

#include "codegen/amalgam.h"
#include "codegen/script.h"

#define VARIANT_FAMILIES(FAMILY)                 \
    FAMILY(vector_op)   /* enum vector_op */     \
    FAMILY(plain_row)   /* PLAIN_ROWS */         \
    FAMILY(source_type) /* of conversions */     \
    FAMILY(goal_type)                            \
    FAMILY(element_size) /* that is copied */    \
    FAMILY(product_form) /* enum product_form */ \
    FAMILY(tile_width)   /* in vectors */        \
    FAMILY(window_op)    /* enum window_op */    \
    FAMILY(rolling_form) /* ROLLING_FORMS */     \
    FAMILY(stage_kind)   /* enum stage_kind */   \
    FAMILY(fold_kind)    /* enum fold */         \
    FAMILY(fold_type)    /* that a reduction computes in */

/* A set of bits for each family. */
struct variants {
#define FAMILY(name) uint64_t name;
    VARIANT_FAMILIES(FAMILY)
#undef FAMILY
};

/* It errs on the side of more. This changes the amalgam's selection. */
struct variants find_variants(struct job *job, struct amalgam *amalgam, const struct script *script,
                              const struct isa *isa);

#endif
