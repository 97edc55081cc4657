/* The combinators, as calls to a builder. */
#ifndef BUILD_COMPOSE_H
#define BUILD_COMPOSE_H

#include "build/builder.h"

#include <onnxrun/compose.h>

/* Fills a new builder with the combination of one or more models. */
orun_status builder_compose(orun_builder *builder, orun_combinator combinator,
                            const struct module *const *models, size_t count,
                            const orun_compose_options *options);

#endif
