/* Restating a module so that any reader of ONNX accepts it. */
#ifndef BUILD_STANDARD_H
#define BUILD_STANDARD_H

#include "graph/op.h"

/* Makes a clone, for the caller to free whatever happens, in which each domain has one opset, each node keeps
 * to its schema there, and no two values have one name. `original` must have its facts. */
orun_status standardize(const struct module *original, struct module **copy, orun_error *error);

/* Has the module import at least this version of a domain. Returns whether there was memory. */
bool module_import(struct module *module, const char *domain, int version);

/* The version that it imports, or 0. */
int module_imported(const struct module *module, const char *domain);

#endif
