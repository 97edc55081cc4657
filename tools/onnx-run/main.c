/* onnx-run: picks the subcommand, and turns its outcome into a message and an exit code. */
#include "commands.h"
#include "files.h"
#include "heap.h"
#include "progress.h"
#include "suggest.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static void print_help(const struct command *command) {
    printf("Usage: onnx-run %s [OPTION]...\n%s\n", command->usage, command->summary);
    print_options(command->bit);
    if (command == commands) {
        printf("\nOther commands, each with its own --help:\n");
        for (size_t i = 1; commands[i].name; i++)
            printf("  onnx-run %-22s%s\n", commands[i].usage, commands[i].summary);
    }
    printf("\nExamples:\n%s", command->examples);
}

static const struct command *find_command(const char *name) {
    for (size_t i = 1; name && commands[i].name; i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return commands;
}

static orun_status check_operands(struct task *task, const struct command *command,
                                  const struct options *options) {
    if (options->help || options->version)
        return ORUN_OK;
    if (options->operand_count < command->least_operands)
        return FAIL(task, "expected onnx-run %s", command->usage);
    if (command == commands && !file_exists(options->operands[0])) {
        struct words names = {0};
        for (size_t i = 1; commands[i].name; i++)
            append_word(task, &names, commands[i].name);
        const char *advice = suggestion(task, options->operands[0], names);
        if (*advice)
            return FAIL(task, "%s is neither a model nor a command%s", quote(task, options->operands[0]),
                        advice);
    }
    if (options->operand_count > command->most_operands)
        return FAIL(task, "unexpected argument %s%s", quote(task, options->operands[command->most_operands]),
                    command->bit == BENCH ? "; an input goes after -i" : "");
    return ORUN_OK;
}

static int execute(struct task *task, int count, char **arguments) {
    const struct command *command = find_command(count > 1 ? arguments[1] : NULL);
    int skipped = command != commands;
    struct options options;
    if (parse_options(task, command->bit, count - skipped, arguments + skipped, &options) != ORUN_OK ||
        check_operands(task, command, &options) != ORUN_OK) {
        note("%s\nTry 'onnx-run %s%s--help'.", task->error.message, command->name, skipped ? " " : "");
        return EXIT_USAGE;
    }
    options.load.allocator = tune_heap();
    orun_status status = ORUN_OK;
    if (options.help)
        print_help(command);
    else if (options.version)
        printf("onnx-run %s\n", orun_version());
    else
        status = command->execute(task, &options);
    clear_progress();
    if (fflush(stdout) != 0 || ferror(stdout))
        status = FAIL(task, "cannot write the result: %s", strerror(errno));
    if (status != ORUN_OK && task->error.message[0])
        note("%s", task->error.message);
    return status == ORUN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int count, char **arguments) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* ONNX's strings are UTF-8, whatever the user's locale */
    signal(SIGXFSZ, SIG_IGN);       /* so that a limit on files is an error, as a full disk is */
    struct task task = {0};
    int code = execute(&task, count, arguments);
    task_end(&task);
    return code;
}
