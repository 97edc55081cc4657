/* The part of os.h that depends on the processor alone. */
#include "base/os.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <fenv.h>
#endif

#ifdef __x86_64__

void os_relax(void) {
    _mm_pause();
}

uint64_t os_enter_default_float_mode(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK);
    return mode;
}

void os_restore_float_mode(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}

#elif defined __aarch64__ || defined __ARM_PCS_VFP

#ifdef __aarch64__
#define READ_MODE "mrs %0, fpcr"
#define WRITE_MODE "msr fpcr, %0"
#else
#define READ_MODE "vmrs %0, fpscr"
#define WRITE_MODE "vmsr fpscr, %0"
#endif

void os_relax(void) {
#if __ARM_ARCH >= 7
    __asm__ volatile("yield");
#endif
}

/* Returns the mode that was. Writing it stalls the core, and it is usually as wanted. */
static uintptr_t exchange_float_mode(uintptr_t wanted) {
    uintptr_t mode;
    __asm__ volatile(READ_MODE : "=r"(mode));
    if (mode != wanted)
        __asm__ volatile(WRITE_MODE : : "r"(wanted) : "memory");
    return mode;
}

/* 0 rounds to nearest, keeps subnormals and traps nothing. */
uint64_t os_enter_default_float_mode(void) {
    return exchange_float_mode(0);
}

void os_restore_float_mode(uint64_t mode) {
    exchange_float_mode((uintptr_t)mode);
}

#else

void os_relax(void) {
}

uint64_t os_enter_default_float_mode(void) {
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    return (uint64_t)rounding;
}

void os_restore_float_mode(uint64_t mode) {
    fesetround((int)mode);
}

#endif
