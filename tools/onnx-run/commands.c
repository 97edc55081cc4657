/* The table of subcommands. */
#include "commands.h"

const struct command commands[] = {
    {"", RUN, command_run, 1, SIZE_MAX, "MODEL [FILE]...", "Run an ONNX model and show its outputs.",
     "  onnx-run digits.onnx -i seven.png --top 3\n"
     "  onnx-run resnet18.onnx photos/ --imagenet --labels imagenet.txt\n"
     "  onnx-run forest.onnx -i customers.csv --keep id --csv > scores.csv\n"
     "  onnx-run vad.onnx -i talk.wav --rate 16000 --frame 576 --overlap 64 --tie stateN=state\n"
     "  onnx-run model.onnx -i 'x=[[1, 2, 3]]' -i mask=mask.npy --json\n"
     "  onnx-run model.onnx --data test_data_set_0 -o results --format pb\n"},
    {"info", INFO, command_info, 1, 1, "info MODEL", "Show a model's inputs, outputs, shapes and costs.",
     "  onnx-run info model.onnx --dim batch=8\n"
     "  onnx-run info model.onnx --shape image=1,3,480,640 --optimized\n"
     "  onnx-run info model.onnx --dot | dot -Tsvg > model.svg\n"},
    {"bench", BENCH, command_bench, 1, 1, "bench MODEL", "Time a model, on seeded inputs unless given some.",
     "  onnx-run bench model.onnx --threads 1 --profile\n"
     "  onnx-run bench model.onnx --dim sequence=128 --seconds 5 --json\n"},
    {"test", TEST, command_test, 1, SIZE_MAX, "test DIR...", "Check cases in the ONNX test layout.",
     "  onnx-run test onnx/backend/test/data/node\n"
     "  ORUN_ISA=scalar onnx-run test my_case --no-optimize\n"},
    {"compile", COMPILE, command_compile, 1, 1, "compile MODEL",
     "Write a model out as C that needs no library, heap or OS.",
     "  onnx-run compile digits.onnx --dim batch=1 --name digits -o generated\n"
     "  onnx-run compile vad.onnx --data test_data_set_0 -i sr=16000 --target neon --name vad -o "
     "generated\n"},
    {"compose", COMPOSE, command_compose, 2, SIZE_MAX, "compose HOW MODEL...",
     "Make one model of several. HOW is add, chain or concat.",
     "  onnx-run compose chain features.onnx head.onnx -o classifier.onnx\n"
     "  onnx-run compose add wide.onnx deep.onnx -o ensemble.onnx\n"},
    {"ops", OPS, command_ops, 0, 0, "ops", "List the operators in this build.",
     "  onnx-run ops | grep Reduce\n"},
    {"generate", GENERATE, command_generate, 1, 1, "generate KIND",
     "Print the man page, or completion for bash, zsh or fish.",
     "  onnx-run generate man | man -l -\n"
     "  source <(onnx-run generate bash)\n"},
    {0},
};
