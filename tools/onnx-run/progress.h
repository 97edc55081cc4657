/* A progress bar on stderr, if that is a terminal. */
#ifndef PROGRESS_H
#define PROGRESS_H

#include <stddef.h>

/* Draws the bar, at most ten times a second unless it was cleared, as in "[####    ] 50%  12 files". */
void show_progress(double fraction, size_t count, const char *unit);

/* Call it before anything else is written to the terminal. */
void clear_progress(void);

/* The same, but the bar stays if stdout goes elsewhere. */
void clear_progress_for_stdout(void);

#endif
