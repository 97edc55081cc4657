/* Finds the positions of keys in a list. Of a key that is repeated, the last counts. */
#ifndef OPS_ML_DICTIONARY_H
#define OPS_ML_DICTIONARY_H

#include "lower/lower.h"
#include "ops/ml/dictionary_kernel.h"

struct dictionary {
    struct dictionary_parameters parameters;
    orun_value slots, keys;
};

/* The keys are strings or real numbers. Strings are not copied. */
orun_status dictionary_build(struct dictionary *dictionary, const orun_value *keys, struct pool *pool,
                             orun_error *error);

/* Builds one as `node->prepared`. */
orun_status prepare_dictionary(struct preparation *preparation, const orun_value *keys);

/* The position of a key of the dictionary's own type, or the number of keys if it is absent. */
int64_t dictionary_find(const struct dictionary *dictionary, const void *key);

/* The same for each element, which is converted to that type. The result is dense. It holds the int64
 * positions, or what is at them in `values`, unless that is NULL. */
struct view lower_look_up(struct lowering *lower, const struct dictionary *dictionary, const struct view *x,
                          const struct view *values);

#endif
