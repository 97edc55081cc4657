/* Stands in for libFuzzer: `fuzz_TARGET MUTANTS FILE...` runs each file, and that many seeded mutants of it.
 *
 * Each input is first written to the file `input`, so that the one that crashed is left behind. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak LLVMFuzzerCustomMutator

enum { CAPACITY = 64 << 10 };

static uint64_t state;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
    (void)capacity;
    if (!random_below(&state, 8))
        return random_below(&state, size);
    size_t place = random_below(&state, size);
    data[place] = random_below(&state, 2) ? data[random_below(&state, size)] : random_below(&state, 256);
    return size;
}

static void try_input(const uint8_t *data, size_t size, FILE *kept) {
    rewind(kept);
    require(fwrite(data, 1, size, kept) == size && !fflush(kept) && !ftruncate(fileno(kept), (off_t)size),
            "the input can be kept");
    uint8_t *exact = malloc(size ? size : 1);
    require(exact, "there is memory for the input");
    LLVMFuzzerTestOneInput(memcpy(exact, data, size), size);
    free(exact);
}

int main(int count, char **arguments) {
    static uint8_t original[CAPACITY], mutant[CAPACITY];
    FILE *kept = fopen("input", "wb");
    require(kept && count > 2, "there are files, and the current folder is writable");
    for (int i = 2; i < count; i++) {
        FILE *file = fopen(arguments[i], "rb");
        require(file, "each file can be read");
        size_t size = fread(original, 1, CAPACITY, file);
        fclose(file);
        try_input(original, size, kept);
        state = size;
        for (long left = strtol(arguments[1], NULL, 10); left > 0; left--) {
            memcpy(mutant, original, size);
            size_t changed =
                LLVMFuzzerCustomMutator
                    ? LLVMFuzzerCustomMutator(mutant, size, CAPACITY, random_below(&state, INT32_MAX))
                    : LLVMFuzzerMutate(mutant, size, CAPACITY);
            try_input(mutant, changed, kept);
        }
    }
    printf("%d files\n", count - 2);
    return fclose(kept);
}
