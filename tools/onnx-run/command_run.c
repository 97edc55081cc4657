/* `onnx-run MODEL`: runs a model on one set of inputs, or on each of many files. */
#include "commands.h"
#include "formats.h"
#include "progress.h"
#include "report.h"
#include "sequences.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The files that take turns as one input, and the arguments of -i that go with each. */
struct series {
    struct words files;
    struct words inputs; /* the first is left for the file */
    const char *prefix;  /* "NAME=" or "" */
    bool many;
    size_t passed_over;
};

/* A .txt file in a folder is more likely to be about the others than one of them. */
static bool is_input_file(const struct options *options, const char *path) {
    return options->input_format || (format_of_path(path) && strcasecmp(strrchr(path, '.'), ".txt") != 0);
}

static orun_status add_folder(struct task *task, const struct options *options, const char *folder,
                              struct series *series) {
    struct listing listing;
    TRY(list_folder(task, folder, "*", &listing));
    for (size_t i = 0; i < listing.count; i++) {
        struct stat about;
        if (lstat(listing.paths[i], &about) == 0 &&
            S_ISDIR(about.st_mode)) /* a link might lead in a circle */
            TRY(add_folder(task, options, listing.paths[i], series));
        else if (is_input_file(options, listing.paths[i]) && !is_folder(listing.paths[i]))
            append_word(task, &series->files, listing.paths[i]);
        else
            series->passed_over++;
    }
    return ORUN_OK;
}

static orun_status add_path(struct task *task, const struct options *options, const char *path,
                            struct series *series) {
    size_t before = series->files.count;
    series->many |= before || is_folder(path);
    if (!is_folder(path))
        append_word(task, &series->files, path);
    else
        TRY(add_folder(task, options, path, series));
    if (series->files.count == before)
        return FAIL(task, "%s holds no file of a known format; --input-format names one", quote(task, path));
    return ORUN_OK;
}

/* They are the operands, a folder after -i, or several files after -i where the model has one input. */
static orun_status gather(struct task *task, const struct runner *runner, struct series *series) {
    const struct options *options = runner->options;
    *series = (struct series){.prefix = ""};
    append_word(task, &series->inputs, "");
    for (size_t i = 0; i < options->inputs.count; i++) {
        const char *argument = options->inputs.items[i], *value;
        TRY(argument_value(task, runner, argument, &value));
        if (!is_folder(value) &&
            !(runner->needed_count == 1 && value == argument && file_exists(value) &&
              !runner->options->data_folder && format_of_path(value) != find_format("pb"))) {
            append_word(task, &series->inputs, argument);
            continue;
        }
        const char *prefix = format(task, "%.*s", (int)(value - argument), argument);
        if (series->files.count && strcmp(prefix, series->prefix) != 0)
            return FAIL(task, "only one input can be a folder");
        series->prefix = prefix;
        TRY(add_path(task, options, value, series));
    }
    for (size_t i = 1; i < options->operand_count; i++)
        TRY(add_path(task, options, options->operands[i], series));
    return ORUN_OK;
}

static orun_status run_and_report(struct task *task, struct runner *runner, struct reporter *reporter,
                                  const char *file, const char *folder) {
    struct results results;
    TRY(open_inputs(task, runner));
    TRY(run_inputs(task, runner, &results));
    return report_results(task, reporter, &results, file, folder);
}

/* A file's path with no link or `..` before its name. */
static const char *plain_path(struct task *task, const char *path) {
    const char *name = basename(path);
    char *folder = realpath(format(task, "%.*s.", (int)(name - path), path), NULL);
    return folder ? format(task, "%s/%s", (char *)own(task, folder, free), name) : NULL;
}

/* Each file's results go where it lies below the folder that holds all the files. */
static const char **choose_folders(struct task *task, const char *root, struct words files) {
    const char **folders = allocate(task, files.count, sizeof *folders), *first = NULL;
    size_t shared = 0;
    for (size_t i = 0; root && i < files.count; i++) {
        if (!(folders[i] = plain_path(task, files.items[i])))
            continue;
        if (!first)
            first = folders[i], shared = (size_t)(basename(first) - first);
        while (strncmp(first, folders[i], shared) != 0 || first[shared - 1] != '/')
            shared--;
    }
    for (size_t i = 0; i < files.count; i++)
        folders[i] = folders[i] ? format(task, "%s/%s", root, folders[i] + shared) : NULL;
    return folders;
}

static orun_status run_file(struct task *task, struct runner *runner, struct reporter *reporter,
                            const struct series *series, const char *file, const char *folder) {
    if (!names_file(file))
        return FAIL(task, "cannot read %s: %s", quote(task, file), strerror(errno));
    series->inputs.items[0] = format(task, "%s%s", series->prefix, file);
    TRY(unset_inputs(task, runner));
    return run_and_report(task, runner, reporter, series->many ? file : NULL, folder);
}

static orun_status run_many(struct task *task, struct runner *runner, struct reporter *reporter,
                            const struct series *series) {
    const char **folders = choose_folders(task, runner->options->output_folder, series->files);
    size_t count = series->files.count, failed = 0;
    for (size_t i = 0; i < count && fflush(stdout) == 0; i++) {
        struct task part = {0};
        show_progress((double)i / (double)count, i, "files");
        if (run_file(&part, runner, reporter, series, series->files.items[i], folders[i]) == ORUN_OK) {
            runner->quiet = true; /* the first has shown what is done to each */
        } else {
            report_failure(&part, reporter, series->files.items[i]);
            failed++;
        }
        task_end(&part);
    }
    if (series->passed_over)
        note("passed over %zu file%s of no known format", series->passed_over, plural(series->passed_over));
    return failed ? FAIL(task, "%zu of %zu file%s failed", failed, count, plural(count)) : ORUN_OK;
}

static orun_status run_together(struct task *task, struct runner *runner, struct reporter *reporter,
                                const struct series *series) {
    struct options *options = allocate(task, 1, sizeof *options);
    *options = *runner->options;
    size_t skipped = series->many || !series->files.count;
    options->inputs = (struct words){series->inputs.count - skipped, series->inputs.items + skipped};
    runner->options = options;
    if (series->many)
        return run_file_sequences(task, runner, reporter, series->prefix, series->files,
                                  choose_folders(task, options->output_folder, series->files));
    if (series->files.count)
        options->inputs.items[0] = series->files.items[0];
    return run_batch_value(task, runner, reporter);
}

orun_status command_run(struct task *task, const struct options *options) {
    struct runner runner;
    struct reporter reporter = {.options = options};
    struct series series;
    TRY(read_labels(task, options, &reporter.labels));
    TRY(runner_open(task, options->operands[0], options, &runner));
    TRY(gather(task, &runner, &series));
    if (options->sequences.wanted)
        return run_together(task, &runner, &reporter, &series);
    if (!series.files.count)
        return run_and_report(task, &runner, &reporter, NULL, options->output_folder);
    struct options each = *options;
    each.inputs = series.inputs;
    runner.options = &each;
    if (series.many)
        return run_many(task, &runner, &reporter, &series);
    return run_file(task, &runner, &reporter, &series, series.files.items[0], options->output_folder);
}
