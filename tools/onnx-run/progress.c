/* Draws and clears the progress bar. */
#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static bool shown, cleared;

void show_progress(double fraction, size_t count, const char *unit) {
    static const char full[] = "##############################";
    static long long last_tenth = -1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long tenth = now.tv_sec * 10LL + now.tv_nsec / 100000000;
    if (tenth == last_tenth && (shown || !cleared))
        return;
    last_tenth = tenth;
    if (!isatty(STDERR_FILENO))
        return;
    int width = sizeof full - 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%  %zu %s\033[K", width, (int)(fraction * width), full, 100 * fraction,
            count, unit);
    shown = true;
}

void clear_progress(void) {
    if (shown)
        fputs("\r\033[K", stderr);
    cleared |= shown;
    shown = false;
}

void clear_progress_for_stdout(void) {
    if (shown && isatty(STDOUT_FILENO))
        clear_progress();
}
