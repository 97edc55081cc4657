/* `onnx-run generate`: the man page and shell completion, from the tables of commands and options. */
#include "commands.h"
#include "option_table.h"

#include <string.h>

/* Each of `special` gets a backslash before it. */
static void put_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf(strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void put_roff(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (; *text; text++)
        if (strchr("-'\\", *text))
            fputs(*text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : "\\e", stdout);
        else
            putchar(*text);
    fputs(after, stdout);
}

static void print_man_section(struct task *task, const struct command *command) {
    put_roff(".SS onnx\\-run ", command->usage, "\n");
    put_roff("", command->summary, "\n");
    FOR_EACH_OPTION (entry, command->bit) {
        const char *heading = heading_before(entry, command->bit);
        if (heading)
            put_roff(".PP\n", heading, ":\n");
        put_roff(".TP\n\\fB",
                 entry->letter ? format(task, "-%c, --%s", entry->letter, entry->name)
                               : format(task, "--%s", entry->name),
                 "\\fR");
        if (entry->argument)
            put_roff(" \\fI", entry->argument, "\\fR");
        put_roff("\n\\&", entry->help, "\n");
    }
    put_roff(".PP\nExamples:\n.PP\n.nf\n", command->examples, ".fi\n");
}

static void print_man(struct task *task) {
    printf(".TH ONNX\\-RUN 1 \"\" \"onnx\\-run %s\" \"User Commands\"\n"
           ".SH NAME\nonnx\\-run \\- run, inspect and time ONNX models\n.SH SYNOPSIS\n.nf\n",
           orun_version());
    for (const struct command *command = commands; command->name; command++)
        put_roff("\\fBonnx\\-run\\fR ", command->usage, " [OPTION]...\n");
    printf(".fi\n.SH DESCRIPTION\n"
           "An input is a NumPy, ONNX or JSON tensor, raw bytes, an image, a recording or a table.\n"
           "It is converted to the type and shape that the model takes, and a line on stderr says how.\n"
           "Several files, or a folder, take turns as one input, and each gets a line of JSON.\n"
           "Results go to stdout, and messages to stderr.\n"
           ".SH COMMANDS\n");
    for (const struct command *command = commands; command->name; command++)
        print_man_section(task, command);
    printf(
        ".SH ENVIRONMENT\n"
        ".TP\n.B ORUN_ISA\nOverrides the choice of instruction set: scalar, avx2, avx512 or neon.\n"
        ".TP\n.B TMPDIR\nWhere the contents of a pipe, and the results of a long table or recording, wait.\n"
        ".SH EXIT STATUS\n0 for success, 1 for a bad model, input or result, and 2 for bad usage.\n");
}

enum argument_kind { NO_ARGUMENT, A_CHOICE, A_FOLDER, A_FILE, FREE_TEXT };

static enum argument_kind kind_of(const struct option_entry *entry) {
    if (!entry->argument || entry->choices)
        return entry->argument ? A_CHOICE : NO_ARGUMENT;
    if (strcmp(entry->argument, "DIR") == 0)
        return A_FOLDER;
    return strstr(entry->argument, "FILE") || strstr(entry->argument, "VALUE") ? A_FILE : FREE_TEXT;
}

static const char *command_names(struct task *task) {
    const char *names = commands[1].name;
    for (const struct command *command = commands + 2; command->name; command++)
        names = format(task, "%s %s", names, command->name);
    return names;
}

/* A branch of a shell's `case` for each command. The default's comes last, since it matches anything. */
static void print_branches(void (*print_branch)(const struct command *command)) {
    for (const struct command *command = commands + 1;; command++) {
        printf("    %s)\n", command->name ? command->name : "*");
        print_branch(command->name ? command : commands);
        printf("        ;;\n");
        if (!command->name)
            return;
    }
}

static void print_bash_branch(const struct command *command) {
    printf("        case $3 in\n");
    FOR_EACH_OPTION (entry, command->bit) {
        enum argument_kind kind = kind_of(entry);
        if (kind == NO_ARGUMENT)
            continue;
        printf(entry->letter ? "        --%s|-%c) " : "        --%s) ", entry->name, entry->letter);
        if (kind == A_CHOICE)
            printf("COMPREPLY=($(compgen -W '%s' -- \"$2\")); ", entry->choices);
        if (kind != A_FILE)
            printf("compopt +o default%s 2>/dev/null; ", kind == A_FOLDER ? " -o dirnames" : "");
        printf("return ;;\n");
    }
    printf("        esac\n        words='");
    FOR_EACH_OPTION (entry, command->bit)
        printf(" --%s", entry->name);
    printf("'\n");
}

static void print_bash(struct task *task) {
    printf("_onnx_run() {\n    local words\n    COMPREPLY=()\n    case ${COMP_WORDS[1]} in\n");
    print_branches(print_bash_branch);
    printf("    esac\n"
           "    if [[ $2 == -* ]]; then\n"
           "        COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n"
           "    elif ((COMP_CWORD == 1)); then\n"
           "        compopt -o filenames 2>/dev/null\n"
           "        mapfile -t COMPREPLY < <(compgen -W '%s' -- \"$2\"; compgen -f -- \"$2\")\n"
           "    fi\n"
           "}\n"
           "complete -o default -F _onnx_run onnx-run\n",
           command_names(task));
}

static void print_zsh_branch(const struct command *command) {
    printf("        _arguments");
    FOR_EACH_OPTION (entry, command->bit) {
        enum argument_kind kind = kind_of(entry);
        if (entry->letter)
            printf(" \\\n            '*'{-%c,--%s}\"[", entry->letter, entry->name);
        else
            printf(" \\\n            \"*--%s[", entry->name);
        put_escaped(entry->help, "[]\"$`");
        printf(kind == NO_ARGUMENT ? "]\""
               : kind == A_CHOICE  ? "]:value:(%s)\""
                                   : "]:value:%s\"",
               kind == A_CHOICE   ? entry->choices
               : kind == A_FOLDER ? "_files -/"
               : kind == A_FILE   ? "_files"
                                  : " ");
    }
    printf(" \\\n            %s'*:file:_files'\n",
           command == commands ? "\"1: :{compadd $names; _files}\" " : "");
}

static void print_zsh(struct task *task) {
    printf("#compdef onnx-run\n\n_onnx-run() {\n    local names='%s'\n    case $words[2] in\n",
           command_names(task));
    print_branches(print_zsh_branch);
    printf(
        "    esac\n}\n\n"
        "if [[ $funcstack[1] == _onnx-run ]]; then _onnx-run \"$@\"; else compdef _onnx-run onnx-run; fi\n");
}

static void print_fish(struct task *task) {
    for (const struct command *command = commands; command->name; command++) {
        const char *start = format(task, "complete -c onnx-run -n '%s__fish_seen_subcommand_from %s'",
                                   command == commands ? "not " : "",
                                   command == commands ? command_names(task) : command->name);
        if (command != commands) {
            printf("complete -c onnx-run -n __fish_use_subcommand -a %s -d '", command->name);
            put_escaped(command->summary, "'\\");
            printf("'\n");
        }
        FOR_EACH_OPTION (entry, command->bit) {
            static const char *const arguments[] = {[NO_ARGUMENT] = "",
                                                    [A_CHOICE] = " -x",
                                                    [A_FOLDER] = " -x -a '(__fish_complete_directories)'",
                                                    [A_FILE] = " -r",
                                                    [FREE_TEXT] = " -x"};
            printf("%s -l %s%s", start, entry->name, arguments[kind_of(entry)]);
            if (entry->letter)
                printf(" -s %c", entry->letter);
            if (entry->choices)
                printf(" -a '%s'", entry->choices);
            printf(" -d '");
            put_escaped(entry->help, "'\\");
            printf("'\n");
        }
    }
}

orun_status command_generate(struct task *task, const struct options *options) {
    static const struct {
        const char *name;
        void (*print)(struct task *task);
    } kinds[] = {{"man", print_man}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(options->operands[0], kinds[i].name) == 0) {
            kinds[i].print(task);
            return ORUN_OK;
        }
    return FAIL(task, "expected man, bash, zsh or fish, not %s", quote(task, options->operands[0]));
}
