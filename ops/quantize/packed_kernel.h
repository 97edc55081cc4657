/* Decodes the blocks of the GGUF quantization formats. */
#ifndef OPS_QUANTIZE_PACKED_KERNEL_H
#define OPS_QUANTIZE_PACKED_KERNEL_H

#include "kernels/kernel.h"

/* With the name, the elements in a block, and its bytes. */
/* clang-format off */
#define PACKED_FORMATS(FORMAT)                                              \
    FORMAT(q4_0, 32, 18) FORMAT(q4_1, 32, 20) FORMAT(q5_0, 32, 22)          \
    FORMAT(q5_1, 32, 24) FORMAT(q8_0, 32, 34) FORMAT(q8_1, 32, 36)          \
    FORMAT(q2_k, 256, 84) FORMAT(q3_k, 256, 110) FORMAT(q4_k, 256, 144)     \
    FORMAT(q5_k, 256, 176) FORMAT(q6_k, 256, 210) FORMAT(q8_k, 256, 292)    \
    FORMAT(iq4_nl, 32, 18) FORMAT(iq4_xs, 256, 136) FORMAT(tq1_0, 256, 54)  \
    FORMAT(tq2_0, 256, 66) FORMAT(mxfp4, 32, 17) FORMAT(nvfp4, 64, 36)      \
    FORMAT(q1_0, 128, 18) FORMAT(q2_0, 64, 18) FORMAT(iq2_xxs, 256, 66)     \
    FORMAT(iq2_xs, 256, 74) FORMAT(iq2_s, 256, 82) FORMAT(iq3_xxs, 256, 98) \
    FORMAT(iq3_s, 256, 110) FORMAT(iq1_s, 256, 50) FORMAT(iq1_m, 256, 56)
/* clang-format on */

#define FORMAT(name, elements, bytes) PACKED_##name,
enum packed_format { PACKED_FORMATS(FORMAT) };
#undef FORMAT

/* A unit is a block. Buffers: the elements (float32), the bytes. */
struct packed_parameters {
    int32_t format; /* enum packed_format */
    int32_t elements, bytes;
};

extern const struct kernel dequantize_packed;

#endif
