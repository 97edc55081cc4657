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
    GENERATE = 1 << 5,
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
    double crop; /* the share that is kept of the largest centre that has the input's proportions, or 0 */
    bool bgr, imagenet;
};

#define IMAGENET_CROP (224.0 / 256)

struct sound_options {
    int rate, channels, frame, overlap, output_rate;
};

struct header_option {
    bool given;
    size_t row; /* 0 for none */
};

struct table_options {
    struct words columns; /* each as typed: [NAME=]A,B,C */
    const char *keep, *decimal;
    char separator;
    struct header_option header;
    int rows;
};

struct sequence_options {
    bool wanted, time_major;
    int gap;
    const char *lengths;
};

struct compose_options {
    const char *file;
    struct words sample_inputs, sample_outputs;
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
    const char *input_format, *encoding;
    struct image_options image;
    struct sound_options sound;
    struct table_options table;
    struct sequence_options sequences;
    struct words ties, dumps;
    bool check_nan;

    const char *name, *target, *prefer; /* of compiled code */

    const char *output_folder, *format, *labels, *trace;
    struct compose_options compose;
    int top;
    double seconds, timeout;
    bool json, csv, dot, optimized, strict, profile, idle, help, version;
};

/* `arguments[0]` is skipped. Any error is one of usage. */
orun_status parse_options(struct task *task, enum command_bit command, int count, char **arguments,
                          struct options *options);

/* What `compose` asks of its command line. */
orun_status check_compose(struct task *task, const struct options *options);

void print_options(enum command_bit command);

#endif
