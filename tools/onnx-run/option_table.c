/* The options. A new one is a line here and a field of `struct options`. */
#include "option_table.h"

#include <stddef.h>

#define INTO(parser, member) .parse = (parser), .field = offsetof(struct options, member)
#define FLAG(member) INTO(set_flag, member)

enum { FEEDS = RUN | BENCH, RUNS = RUN | BENCH | TEST };

const struct option_entry option_table[] = {
    {"input", FEEDS, "[NAME=]VALUE", "a file, a folder of them, - for stdin, or a JSON literal",
     INTO(add_word, inputs), .letter = 'i', .heading = "Inputs"},
    {"data", FEEDS, "DIR", "read the inputs from DIR/input_N.pb", INTO(set_text, data_folder)},
    {"random", FEEDS, NULL, "fill missing inputs with seeded values", FLAG(random)},
    {"input-format", FEEDS, "EXT", "the format of files whose name or start does not tell it",
     INTO(set_text, input_format), .choices = "npy npz pb json raw png jpg pnm csv tsv wav flac"},
    {"encoding", FEEDS, "NAME", "of text files (default: UTF-8)", INTO(set_text, encoding)},
    {"tie", RUN, "OUTPUT=INPUT", "carry a state from each frame or row to the next", INTO(add_word, ties)},

    {"crop", FEEDS, "SHARE", "keep proportions, and this much of the middle: 1 or 224/256",
     INTO(set_share, image.crop), .heading = "Images"},
    {"scale", FEEDS, "X", "multiply pixels by X (default: 1/255 for floats, else 1)",
     INTO(set_numbers, image.scale)},
    {"mean", FEEDS, "R,G,B", "then subtract these, or one number from all channels",
     INTO(set_numbers, image.mean)},
    {"std", FEEDS, "R,G,B", "then divide by these", INTO(set_divisors, image.std)},
    {"bgr", FEEDS, NULL, "then put blue first", FLAG(image.bgr)},
    {"imagenet", FEEDS, NULL, "use ImageNet's crop, mean and std", INTO(set_imagenet, image)},

    {"rate", FEEDS, "HZ", "convert to this sample rate", INTO(set_count, sound.rate), .heading = "Sound"},
    {"channels", FEEDS, "N", "convert to this many channels, if the input's shape allows",
     INTO(set_count, sound.channels)},
    {"frame", FEEDS, "N", "run N samples at a time", INTO(set_count, sound.frame)},
    {"overlap", FEEDS, "N", "start each frame with the last N samples of the one before",
     INTO(set_size, sound.overlap)},
    {"output-rate", RUN, "HZ", "of the sound that is written (default: the input's)",
     INTO(set_count, sound.output_rate)},

    {"columns", FEEDS, "[NAME=]A,B", "the columns for an input: names, numbers or ranges as 2-5",
     INTO(add_word, table.columns), .heading = "Tables"},
    {"keep", RUN, "A,B", "copy these columns into the table of --csv", INTO(set_text, table.keep)},
    {"header", FEEDS, "ROW", "the last row before the data, or 0 if there is none",
     INTO(set_header, table.header)},
    {"separator", FEEDS, "C", "between cells (default: whichever of , ; | and tab fits)",
     INTO(set_separator, table.separator)},
    {"decimal", FEEDS, "C", "the decimal mark (default: the one that the numbers show)",
     INTO(set_text, table.decimal), .choices = ". ,"},
    {"rows", RUN, "N", "run N rows at a time, even if the model may mix them", INTO(set_count, table.rows)},

    {"sequences", RUN, NULL, "run several files, or JSON lists, of rows as one batch", FLAG(sequences.wanted),
     .heading = "Batches"},
    {"lengths", RUN, "N,N", "of the sequences in one ragged or padded tensor; or a file",
     INTO(set_text, sequences.lengths)},
    {"time-major", RUN, NULL, "the padded tensor is [longest, count, width]", FLAG(sequences.time_major)},
    {"gap", RUN, "N", "put N rows of zeros between and around the sequences", INTO(set_size, sequences.gap)},

    {"json", RUN | INFO | BENCH | OPS, NULL, "print JSON", FLAG(json), .heading = "Results"},
    {"csv", RUN, NULL, "print a table, with a row for each row, frame or file", FLAG(csv)},
    {"top", RUN, "K", "show the K largest values of each row, with their positions", INTO(set_count, top)},
    {"labels", RUN, "FILE", "name those positions, from a line for each or from JSON",
     INTO(set_text, labels)},
    {"output", RUN, "DIR", "write each output to DIR/output_N.EXT", INTO(set_text, output_folder),
     .letter = 'o'},
    {"format", RUN, "EXT", "of those files: npy (default), pb, json, csv, raw, png, wav or flac",
     INTO(set_text, format), .choices = "npy pb json csv raw png wav flac"},
    {"dump", RUN, "NAME", "also give this value from inside the model", INTO(add_word, dumps)},
    {"check-nan", RUN, NULL, "fail at the first node that makes a NaN", FLAG(check_nan)},

    {"dot", INFO, NULL, "print the graph for Graphviz", FLAG(dot)},
    {"optimized", INFO, NULL, "show the graph as it will run", FLAG(optimized)},
    {"strict", INFO, NULL, "fail if a declared shape disagrees with the computed one", FLAG(strict)},

    {"seconds", BENCH, "S", "how long to measure (default: 1)", INTO(set_seconds, seconds)},
    {"profile", BENCH, NULL, "also time each step", FLAG(profile)},
    {"trace", BENCH, "FILE", "write the steps of a few runs in Chrome's trace format", INTO(set_text, trace)},
    {"idle", BENCH, NULL, "also measure the CPU time that the threads use between runs", FLAG(idle)},

    {"output", COMPOSE, "FILE", "where the model goes", INTO(set_text, compose.file), .letter = 'o',
     .heading = "Composing"},
    {"sample-input", COMPOSE, "VALUE", "an example of the next input, to settle its width",
     INTO(add_word, compose.sample_inputs)},
    {"sample-output", COMPOSE, "VALUE", "the same for an output", INTO(add_word, compose.sample_outputs)},
    {"external-data", COMPOSE, NULL, "put the weights in FILE.data (default: only past 2 GiB)",
     FLAG(compose.save.external_data)},

    {"name", COMPILE, "NAME", "write NAME.c and NAME.h, with NAME_run (default: model)", INTO(set_text, name),
     .heading = "Compiling"},
    {"output", COMPILE, "DIR", "into this folder (default: the current one)", INTO(set_text, output_folder),
     .letter = 'o'},
    {"target", COMPILE, "KERNELS", "portable (default), scalar for microcontrollers, avx2, avx512 or neon",
     INTO(set_text, target), .choices = "portable scalar avx2 avx512 neon"},
    {"prefer", COMPILE, "GOAL", "size (default for portable and scalar) or speed", INTO(set_text, prefer),
     .choices = "size speed"},
    {"data", COMPILE, "DIR", "take shapes, and inputs that decide them, from DIR/input_N.pb",
     INTO(set_text, data_folder)},
    {"input", COMPILE, "[NAME=]VALUE", "fix an input to a file or a JSON literal", INTO(add_word, inputs),
     .letter = 'i'},

    {"dim", RUNS | INFO | COMPILE, "SYMBOL=N", "fix a named dimension", INTO(add_dim, load),
     .heading = "General"},
    {"shape", FEEDS | INFO | COMPILE, "NAME=1,3,?,W", "replace the shape of an input", INTO(add_shape, load)},
    {"threads", RUNS, "N", "how many threads to use (default: one for each CPU)", INTO(set_count, threads)},
    {"timeout", RUNS, "S", "fail a run that takes longer than S seconds", INTO(set_seconds, timeout)},
    {"limit", RUNS | INFO | COMPILE | COMPOSE, "NAME=N", "change a limit, such as total_bytes=2G",
     INTO(set_limit, load.limits)},
    {"no-optimize", RUNS | COMPILE, NULL, "run the nodes as they are written", FLAG(load.no_optimize)},
    {"precision", RUNS, "P", "f32 (default), or bf16 for faster, rougher products",
     INTO(set_precision, load.precision), .choices = "f32 bf16"},
    {"help", ~0U, NULL, "show this help", FLAG(help), .letter = 'h'},
    {"version", ~0U, NULL, "show the version", FLAG(version)},
    {0},
};
