/* One table of options, which feeds getopt_long and --help. */
#include "options.h"

#include "formats.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum key {
    INPUT = 'i',
    OUTPUT = 'o',
    HELP = 'h',
    DATA = UCHAR_MAX + 1,
    RANDOM,
    SCALE,
    MEAN,
    STD,
    IMAGENET,
    FORMAT,
    JSON,
    TOP,
    DOT,
    OPTIMIZED,
    STRICT,
    SECONDS,
    PROFILE,
    IDLE,
    DIM,
    SHAPE,
    THREADS,
    NO_OPTIMIZE,
    PRECISION,
    VERSION
};

static const struct entry {
    enum key key;
    unsigned commands;
    const char *name, *argument, *help;
} entries[] = {
    {INPUT, RUN | BENCH, "input", "[NAME=]VALUE", "a .npy, .pb or .json file, an image, or a JSON literal"},
    {DATA, RUN | BENCH, "data", "DIR", "read the inputs from DIR/input_N.pb"},
    {RANDOM, RUN | BENCH, "random", NULL, "fill missing inputs with seeded values"},
    {SCALE, RUN | BENCH, "scale", "X", "multiply pixels by X (default: 1/255 for floats, else 1)"},
    {MEAN, RUN | BENCH, "mean", "R,G,B", "then subtract these, or one number from all channels"},
    {STD, RUN | BENCH, "std", "R,G,B", "then divide by these"},
    {IMAGENET, RUN | BENCH, "imagenet", NULL, "use ImageNet's mean and std"},
    {OUTPUT, RUN, "output", "DIR", "write each output to DIR/output_N.EXT"},
    {FORMAT, RUN, "format", "EXT", "of those files: npy (default), pb, json or csv"},
    {TOP, RUN, "top", "K", "show the K largest values of each row, with their positions"},
    {JSON, RUN | INFO | BENCH | OPS, "json", NULL, "print JSON"},
    {DOT, INFO, "dot", NULL, "print the graph for Graphviz"},
    {OPTIMIZED, INFO, "optimized", NULL, "show the graph as it will run"},
    {STRICT, INFO, "strict", NULL, "fail if a declared shape disagrees with the computed one"},
    {SECONDS, BENCH, "seconds", "S", "how long to measure (default: 1)"},
    {PROFILE, BENCH, "profile", NULL, "also time each step"},
    {IDLE, BENCH, "idle", NULL, "also measure the CPU time that the threads use between runs"},
    {DIM, RUN | INFO | BENCH | TEST, "dim", "SYMBOL=N", "fix a named dimension"},
    {SHAPE, RUN | INFO | BENCH, "shape", "NAME=1,3,?,W", "replace the shape of an input"},
    {THREADS, RUN | BENCH | TEST, "threads", "N", "how many threads to use (default: one for each CPU)"},
    {NO_OPTIMIZE, RUN | BENCH | TEST, "no-optimize", NULL, "run the nodes as they are written"},
    {PRECISION, RUN | BENCH | TEST, "precision", "P", "f32 (default), or bf16 for faster, rougher products"},
    {HELP, ~0U, "help", NULL, "show this help"},
    {VERSION, ~0U, "version", NULL, "show the version"},
};

void print_options(enum command_bit command) {
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        if (!(entry->commands & command))
            continue;
        int width = entry->key <= UCHAR_MAX ? printf("  -%c, ", entry->key) : printf("      ");
        width += printf("--%s %s", entry->name, entry->argument ? entry->argument : "");
        printf("%*s%s\n", 29 - width, "", entry->help);
    }
}

static orun_status parse_integer(struct task *task, const char *text, int64_t least, int64_t most,
                                 int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || errno || *value < least || *value > most)
        return FAIL(task, "expected a whole number from %lld to %lld, not %s", (long long)least,
                    (long long)most, quote(task, text));
    return ORUN_OK;
}

static orun_status parse_count(struct task *task, const char *text, int *count) {
    int64_t value;
    TRY(parse_integer(task, text, 1, INT_MAX, &value));
    *count = (int)value;
    return ORUN_OK;
}

/* Reads a number or a fraction, and moves past it. Gives NaN if there is none. */
static double take_real(const char **text) {
    char *end;
    double value = strtod(*text, &end);
    if (end == *text)
        return NAN;
    if (*end == '/')
        value /= strtod(end + 1, &end);
    *text = end;
    return value;
}

static orun_status parse_seconds(struct task *task, const char *text, double *seconds) {
    const char *rest = text;
    *seconds = take_real(&rest);
    if (*rest || !isfinite(*seconds) || *seconds < 0)
        return FAIL(task, "expected a number of seconds, not %s", quote(task, text));
    return ORUN_OK;
}

static orun_status parse_channels(struct task *task, const char *text, bool divisor,
                                  struct channel_numbers *numbers) {
    numbers->count = 0;
    for (const char *rest = text;; rest++) {
        double value = take_real(&rest);
        if (!isfinite(value) || (divisor && value == 0) || (*rest && *rest != ',') ||
            numbers->count == MAX_CHANNELS)
            return FAIL(task, "expected a %snumber, or one for each channel with commas between, not %s",
                        divisor ? "non-zero " : "", quote(task, text));
        numbers->values[numbers->count++] = value;
        if (!*rest)
            return ORUN_OK;
    }
}

/* Splits at the last `=`, since a name may hold one. */
static orun_status split_pair(struct task *task, const char *text, const char **name, const char **value) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return FAIL(task, "expected a name, '=' and a value, not %s", quote(task, text));
    *name = format(task, "%.*s", (int)(equals - text), text);
    *value = equals + 1;
    return ORUN_OK;
}

static orun_status parse_dim(struct task *task, const char *text, orun_dim_option *dim) {
    const char *size;
    TRY(split_pair(task, text, &dim->symbol, &size));
    return parse_integer(task, size, 0, INT64_MAX, &dim->size);
}

static orun_status parse_precision(struct task *task, const char *text, orun_type *precision) {
    *precision = strcmp(text, "bf16") == 0  ? ORUN_BFLOAT16
                 : strcmp(text, "f32") == 0 ? ORUN_FLOAT32
                                            : ORUN_DYN_TYPE;
    return *precision ? ORUN_OK : FAIL(task, "expected f32 or bf16, not %s", quote(task, text));
}

/* The lists in `orun_options` are read-only, so the parser keeps them writable here. */
struct parser {
    struct options *options;
    orun_dim_option *dims;
    orun_shape_option *shapes;
};

static orun_status set_argument(struct task *task, const struct parser *parser, enum key key,
                                const char *text) {
    struct options *options = parser->options;
    switch (key) {
    case INPUT:
        options->inputs[options->input_count++] = text;
        return ORUN_OK;
    case DATA:
        options->data_folder = text;
        return ORUN_OK;
    case OUTPUT:
        options->output_folder = text;
        return ORUN_OK;
    case FORMAT:
        options->format = find_format(text);
        return options->format ? ORUN_OK
                               : FAIL(task, "expected npy, pb, json or csv, not %s", quote(task, text));
    case SCALE:
        return parse_channels(task, text, false, &options->image.scale);
    case MEAN:
        return parse_channels(task, text, false, &options->image.mean);
    case STD:
        return parse_channels(task, text, true, &options->image.std);
    case TOP:
        return parse_count(task, text, &options->top);
    case THREADS:
        return parse_count(task, text, &options->threads);
    case SECONDS:
        return parse_seconds(task, text, &options->seconds);
    case PRECISION:
        return parse_precision(task, text, &options->load.precision);
    case DIM:
        return parse_dim(task, text, &parser->dims[options->load.dim_count++]);
    default: {
        orun_shape_option *shape = &parser->shapes[options->load.shape_count++];
        return split_pair(task, text, &shape->input, &shape->dims);
    }
    }
}

static void set_flag(struct options *options, enum key key) {
    options->random |= key == RANDOM;
    options->json |= key == JSON;
    options->dot |= key == DOT;
    options->optimized |= key == OPTIMIZED;
    options->strict |= key == STRICT;
    options->profile |= key == PROFILE;
    options->idle |= key == IDLE;
    options->load.no_optimize |= key == NO_OPTIMIZE;
    options->help |= key == HELP;
    options->version |= key == VERSION;
    if (key == IMAGENET) {
        options->image.mean = (struct channel_numbers){3, {0.485, 0.456, 0.406}};
        options->image.std = (struct channel_numbers){3, {0.229, 0.224, 0.225}};
    }
}

static const struct entry *find_entry(int key, enum command_bit command) {
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++)
        if ((int)entry->key == key && entry->commands & command)
            return entry;
    return NULL;
}

static orun_status fail_unknown(struct task *task, int key, const char *argument) {
    int letter = key == '?' ? optopt : key;
    bool is_short = letter > 0 && letter <= UCHAR_MAX;
    return FAIL(task, "unknown option %s", quote(task, is_short ? format(task, "-%c", letter) : argument));
}

orun_status parse_options(struct task *task, enum command_bit command, int count, char **arguments,
                          struct options *options) {
    struct option known[COUNT_OF(entries) + 1] = {0}, *next = known;
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++)
        if (entry->commands & command)
            *next++ = (struct option){entry->name, entry->argument != NULL, NULL, (int)entry->key};
    struct parser parser = {options, allocate(task, (size_t)count, sizeof *parser.dims),
                            allocate(task, (size_t)count, sizeof *parser.shapes)};
    *options = (struct options){.load = {.dims = parser.dims, .shapes = parser.shapes},
                                .inputs = allocate(task, (size_t)count, sizeof *options->inputs),
                                .seconds = 1};
    for (int key; (key = getopt_long(count, arguments, ":i:o:h", known, NULL)) != -1;) {
        const struct entry *entry = find_entry(key, command);
        if (key == ':')
            return FAIL(task, "%s needs a value", escape(task, arguments[optind - 1]));
        if (!entry)
            return fail_unknown(task, key, arguments[optind - 1]);
        if (entry->argument)
            TRY(within(task, format(task, "--%s", entry->name), set_argument(task, &parser, key, optarg)));
        else
            set_flag(options, key);
    }
    options->operands = arguments + optind;
    options->operand_count = (size_t)(count - optind);
    if (options->json && options->dot)
        return FAIL(task, "choose one of --json and --dot");
    if (options->format && !options->output_folder)
        return FAIL(task, "--format is for the files that -o DIR writes");
    return ORUN_OK;
}
