/* Cuts a copy into the rectangles that the strided copier is fastest at. */
#ifndef LOWER_COPY_H
#define LOWER_COPY_H

#include "kernels/copy.h"
#include "lower/view.h"

/* The views have one type, and one shape that is not empty. The copy may take several elements as one. */
void plan_copy(struct copy_parameters *parameters, const struct view *to, const struct view *from);

#endif
