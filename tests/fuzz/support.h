/* What the fuzz targets share. docs/fuzzing.md says how to run them. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include <onnxrun/onnxrun.h>

/* Each target defines the first, and may define the second. libFuzzer or replay.c defines the third. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* Changes a model in a few ways that mostly keep it well formed. Returns its new size. */
size_t mutate_model(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* The name of one of the instruction sets that this CPU runs. */
const char *pick_isa(size_t number);

/* The external data of tensors that are too large for an input: float32 values, then as many bytes of zeros.
 * seeds.py knows this too. */
enum { STOCK_BYTES = 512 << 10 };
const orun_data_file *stock_file(void);

/* Low enough that whatever takes long or much under them is a finding. */
extern const orun_limits low_limits;

/* Ends the program, as a finding, unless a promise was kept. */
void require(bool kept, const char *promise);

/* Whether a call succeeded. An error must be as core.h promises. */
bool succeeded(orun_status status, const orun_error *error);

/* These read every byte, so that AddressSanitizer checks it. */
orun_writer read_bytes;
void read_value(const orun_value *value);
void read_fact(const orun_fact *fact);

/* The next number of a seeded sequence, from 0 to `count` - 1. */
size_t random_below(uint64_t *state, size_t count);

#endif
