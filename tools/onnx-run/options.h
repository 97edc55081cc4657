/* The command line, parsed. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "task.h"

enum command_bit {
    RUN = 1 << 0,
    INFO = 1 << 1,
    BENCH = 1 << 2,
    TEST = 1 << 3,
    OPS = 1 << 4,
    COMPILE = 1 << 7,
    COMPOSE = 1 << 8
};

enum { MAX_CHANNELS = 4 };

/* One number for all of an image's channels, or one for each. */
struct channel_numbers {
    int count; /* 0 if not given */
    double values[MAX_CHANNELS];
};

/* A pixel becomes (pixel * scale - mean) / std. */
struct image_options {
    struct channel_numbers scale, mean, std;
};

struct compose_options {
    const char *file;
    orun_save_options save;
};

struct options {
    char **operands;
    size_t operand_count;

    orun_options load;
    int threads;

    struct words inputs; /* each as typed: [NAME=]VALUE */
    const char *data_folder;
    bool random;
    struct image_options image;

    const char *name, *target, *prefer; /* of compiled code */

    const char *output_folder, *format;
    struct compose_options compose;
    int top;
    double seconds;
    bool json, dot, optimized, strict, profile, idle, help, version;
};

/* `arguments[0]` is skipped. Any error is one of usage. */
orun_status parse_options(struct task *task, enum command_bit command, int count, char **arguments,
                          struct options *options);

/* What `compose` asks of its command line. */
orun_status check_compose(struct task *task, const struct options *options);

void print_options(enum command_bit command);

#endif
