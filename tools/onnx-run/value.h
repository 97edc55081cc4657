/* Looking at the elements of values, whatever their type, and making new tensors. */
#ifndef VALUE_H
#define VALUE_H

#include "base/decimal.h"
#include "task.h"

/* Holds every element of every real type exactly, but for large 64-bit integers. */
typedef double number;

bool is_float(orun_type type);
bool is_complex(orun_type type);

/* Bools, integers and floats. */
bool is_real(orun_type type);

size_t element_count(const orun_value *tensor);

/* A complex tensor as a flat one of its real and imaginary parts. Any other is returned as it is. */
orun_value as_parts(const orun_value *tensor);

/* An element of a tensor of a real type. */
number number_at(const orun_value *tensor, size_t index);

/* Compares two such elements exactly, as strcmp does. A NaN equals nothing. */
int order_at(const orun_value *a, size_t i, const orun_value *b, size_t j);

orun_string string_at(const orun_value *tensor, size_t index);

/* An element of any type but string, with the fewest digits that read back as the same element. */
struct number_text number_text(const orun_value *tensor, size_t index);

/* An element of any type, safe for a terminal. */
const char *element_text(struct task *task, const orun_value *tensor, size_t index);

/* Such as "float32[1,3]" or "sequence of 2". */
const char *value_text(struct task *task, const orun_value *value);

/* The place of an element, such as "[0,2]". */
const char *index_text(struct task *task, const orun_shape *shape, size_t index);

const char *fact_text(struct task *task, const orun_fact *fact);

/* With -1 for a rank or a size that is not fixed. */
orun_shape fact_shape(const orun_fact *fact);

/* Of size 1. The rank must be less than ORUN_MAX_RANK. */
void add_first_axis(orun_shape *shape);

/* The bytes of a tensor of numbers. */
void write_elements(FILE *stream, const orun_value *tensor);

/* Makes a tensor of zeros and returns its elements. A shape that is too large ends the program. */
void *new_tensor(struct task *task, orun_type type, orun_shape shape, orun_value *tensor);

/* Changes a tensor's type, unless more than a float's rounding would be lost. */
orun_status convert_tensor(struct task *task, orun_value *tensor, orun_type type);

#endif
