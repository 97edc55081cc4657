/* Guessing what a misspelt name was meant to be. */
#ifndef SUGGEST_H
#define SUGGEST_H

#include "task.h"

/* "; did you mean 'x'?" for the name that is nearest to `typed`, or "" if none is near. */
const char *suggestion(struct task *task, const char *typed, struct words names);

#endif
