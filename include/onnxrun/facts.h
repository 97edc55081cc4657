/* Facts: what is known of a value before it exists. Any part may be unknown, which is called Dyn.
 *
 * The text form is `float32[1,?,N,(H+1)/2]`. `?[2,3]` has a Dyn type, `float32` alone a Dyn rank, `float32[]`
 * is a scalar, and `?` is wholly Dyn. Containers are `sequence<float32[?,3]>`, `optional<int64[]>` and
 * `map<string,float32>`. */
#ifndef ONNXRUN_FACTS_H
#define ONNXRUN_FACTS_H

#include <onnxrun/core.h>

typedef struct orun_fact orun_fact;

/* Holds symbols and their bindings, and owns the facts that are made in it. For one thread at a time. */
typedef struct orun_scope orun_scope;

/* `allocator` may be NULL. */
ORUN_API orun_status orun_scope_create(const orun_allocator *allocator, orun_scope **scope,
                                       orun_error *error);
ORUN_API void orun_scope_free(orun_scope *scope);

/* Reads the text form. Within a scope, one name is one symbol. */
ORUN_API orun_status orun_fact_parse(orun_scope *scope, const char *text, const orun_fact **fact,
                                     orun_error *error);

/* Writes the text form, with bindings substituted. Returns its length, as snprintf does. */
ORUN_API size_t orun_fact_print(const orun_fact *fact, char *text, size_t size);

ORUN_API orun_kind orun_fact_kind(const orun_fact *fact);

/* Whether the value may be ORUN_NONE. */
ORUN_API bool orun_fact_optional(const orun_fact *fact);

/* The element type, or ORUN_DYN_TYPE. This and the shape describe the members of a sequence. */
ORUN_API orun_type orun_fact_type(const orun_fact *fact);

/* The type of a map's keys, or of the keys in a sequence of maps; else ORUN_DYN_TYPE. */
ORUN_API orun_type orun_fact_key_type(const orun_fact *fact);

/* The rank, or -1 for Dyn. */
ORUN_API int orun_fact_rank(const orun_fact *fact);

/* A dimension's size, or -1 if it is symbolic or Dyn. */
ORUN_API int64_t orun_fact_dim(const orun_fact *fact, int axis);

/* Writes one dimension: "3", "N*S", or "?" for Dyn. Returns its length, as snprintf does. */
ORUN_API size_t orun_fact_print_dim(const orun_fact *fact, int axis, char *text, size_t size);

/* The three relations take facts of one scope. To compare a model's fact, print it and parse it. */

/* a ~ b: no part of one rules out that part of the other. Reflexive and symmetric, but not transitive. */
ORUN_API bool orun_fact_consistent(const orun_fact *a, const orun_fact *b);

/* a <= b: a says all that b says. Reflexive and transitive. */
ORUN_API bool orun_fact_more_precise(const orun_fact *a, const orun_fact *b);

/* The least precise fact that is more precise than both. Meeting a symbol with a number or another symbol
 * binds it in the scope. Inconsistent facts give ORUN_ERROR_MODEL and bind nothing. */
ORUN_API orun_status orun_fact_meet(orun_scope *scope, const orun_fact *a, const orun_fact *b,
                                    const orun_fact **meet, orun_error *error);

#endif
