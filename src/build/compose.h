/* The combinators, as calls to a builder. */
#ifndef BUILD_COMPOSE_H
#define BUILD_COMPOSE_H

#include "build/builder.h"

#include <onnxrun/compose.h>

/* Fills a new builder with the combination of one or more models. `*reached` is the model that it was at when
 * it stopped, or `count` if that was one of the samples in `options`. */
orun_status builder_compose(orun_builder *builder, orun_combinator combinator,
                            const struct module *const *models, size_t count,
                            const orun_compose_options *options, size_t *reached);

#endif
