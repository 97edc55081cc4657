/* The options. A new one is a line here and a field of `struct options`. */
#include "option_table.h"

#include <stddef.h>

#define INTO(parser, member) .parse = (parser), .field = offsetof(struct options, member)
#define FLAG(member) INTO(set_flag, member)

enum { FEEDS = RUN | BENCH, RUNS = RUN | BENCH | TEST };

const struct option_entry option_table[] = {
    {"input", FEEDS, "[NAME=]VALUE", "a .npy, .pb or .json file, an image, or a JSON literal",
     INTO(add_word, inputs), .letter = 'i'},
    {"data", FEEDS, "DIR", "read the inputs from DIR/input_N.pb", INTO(set_text, data_folder)},
    {"random", FEEDS, NULL, "fill missing inputs with seeded values", FLAG(random)},

    {"scale", FEEDS, "X", "multiply pixels by X (default: 1/255 for floats, else 1)",
     INTO(set_numbers, image.scale)},
    {"mean", FEEDS, "R,G,B", "then subtract these, or one number from all channels",
     INTO(set_numbers, image.mean)},
    {"std", FEEDS, "R,G,B", "then divide by these", INTO(set_divisors, image.std)},
    {"imagenet", FEEDS, NULL, "use ImageNet's mean and std", INTO(set_imagenet, image)},

    {"output", RUN, "DIR", "write each output to DIR/output_N.EXT", INTO(set_text, output_folder),
     .letter = 'o'},
    {"format", RUN, "EXT", "of those files: npy (default), pb, json or csv", INTO(set_text, format),
     .choices = "npy pb json csv"},
    {"top", RUN, "K", "show the K largest values of each row, with their positions", INTO(set_count, top)},
    {"json", RUN | INFO | BENCH | OPS, NULL, "print JSON", FLAG(json)},

    {"dot", INFO, NULL, "print the graph for Graphviz", FLAG(dot)},
    {"optimized", INFO, NULL, "show the graph as it will run", FLAG(optimized)},
    {"strict", INFO, NULL, "fail if a declared shape disagrees with the computed one", FLAG(strict)},

    {"seconds", BENCH, "S", "how long to measure (default: 1)", INTO(set_seconds, seconds)},
    {"profile", BENCH, NULL, "also time each step", FLAG(profile)},
    {"idle", BENCH, NULL, "also measure the CPU time that the threads use between runs", FLAG(idle)},

    {"output", COMPOSE, "FILE", "where the model goes", INTO(set_text, compose.file), .letter = 'o'},
    {"external-data", COMPOSE, NULL, "put the weights in FILE.data (default: only past 2 GiB)",
     FLAG(compose.save.external_data)},

    {"name", COMPILE, "NAME", "write NAME.c and NAME.h, with NAME_run (default: model)",
     INTO(set_text, name)},
    {"output", COMPILE, "DIR", "into this folder (default: the current one)", INTO(set_text, output_folder),
     .letter = 'o'},
    {"target", COMPILE, "KERNELS", "portable (default), avx2, avx512, or neon for 64-bit Arm",
     INTO(set_text, target), .choices = "portable avx2 avx512 neon"},
    {"prefer", COMPILE, "GOAL", "size (default for portable) or speed (for the others)",
     INTO(set_text, prefer), .choices = "size speed"},
    {"data", COMPILE, "DIR", "take shapes, and inputs that decide them, from DIR/input_N.pb",
     INTO(set_text, data_folder)},
    {"input", COMPILE, "[NAME=]VALUE", "fix an input to a file or a JSON literal", INTO(add_word, inputs),
     .letter = 'i'},

    {"dim", RUNS | INFO | COMPILE, "SYMBOL=N", "fix a named dimension", INTO(add_dim, load)},
    {"shape", FEEDS | INFO | COMPILE, "NAME=1,3,?,W", "replace the shape of an input", INTO(add_shape, load)},
    {"threads", RUNS, "N", "how many threads to use (default: one for each CPU)", INTO(set_count, threads)},
    {"no-optimize", RUNS | COMPILE, NULL, "run the nodes as they are written", FLAG(load.no_optimize)},
    {"precision", RUNS, "P", "f32 (default), or bf16 for faster, rougher products",
     INTO(set_precision, load.precision), .choices = "f32 bf16"},
    {"help", ~0U, NULL, "show this help", FLAG(help), .letter = 'h'},
    {"version", ~0U, NULL, "show the version", FLAG(version)},
    {0},
};
