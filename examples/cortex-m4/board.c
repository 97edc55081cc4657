/* Starts an MPS2 board with a Cortex-M4, and talks to the debugger or emulator by semihosting. */
#include "board.h"

#include <stdint.h>
#include <string.h>

/* From board.ld. */
extern char data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);

enum { WRITE_TEXT = 0x04, EXIT = 0x18, EXITED = 0x20026, FAILED = 0x20023 };

static void ask_host(uintptr_t operation, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text) {
    ask_host(WRITE_TEXT, (uintptr_t)text);
}

static void fault(void) {
    ask_host(EXIT, FAILED);
}

static void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFU << 20; /* CPACR: turns the FPU on */
    __asm__ volatile("dsb; isb");
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    ask_host(EXIT, main() == 0 ? EXITED : FAILED);
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
