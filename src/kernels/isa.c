/* Asks the CPU which instruction sets it runs. */
#include "kernels/isa.h"

#include "kernels/integer.h"

#if defined HAVE_NEON && defined __linux__
#include <sys/auxv.h>
#endif

extern const struct isa isa_avx2, isa_avx512, isa_neon;

const struct isa *isa_available(int index) {
#ifdef __x86_64__
    /* Every CPU with both of these has F16C too. */
    if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &isa_avx2;
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return &isa_avx512;
#elif defined HAVE_NEON && defined __aarch64__
    if (index == 1)
        return &isa_neon;
#elif defined HAVE_NEON
    if (index == 1 && getauxval(AT_HWCAP) & HWCAP_ARM_NEON)
        return &isa_neon;
#endif
    return index == 0 ? &isa_scalar : NULL;
}

const struct dots_functions *isa_dots(const struct isa *isa) {
#ifdef __x86_64__
    extern const struct dots_functions dots_avx512_vnni, dots_avx2_vnni;
    if (isa == &isa_avx512 && __builtin_cpu_supports("avx512vnni"))
        return &dots_avx512_vnni;
#ifdef HAVE_AVX_VNNI
    /* A CPU with AVX-512 runs AVX2 only on request, which is then for the plain instructions. */
    if (isa == &isa_avx2 && __builtin_cpu_supports("avxvnni") && !__builtin_cpu_supports("avx512f"))
        return &dots_avx2_vnni;
#endif
#elif defined HAVE_NEON_DOTS
    extern const struct dots_functions dots_neon_dots;
    if (isa == &isa_neon && getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        return &dots_neon_dots;
#endif
    return isa->dots;
}
