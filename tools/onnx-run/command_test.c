/* `onnx-run test`: checks cases in the ONNX test layout, each on one session. */
#include "commands.h"
#include "compare.h"
#include "formats.h"
#include "json.h"
#include "runner.h"

#include <string.h>
#include <sys/stat.h>

struct tally {
    size_t passed, failed, skipped;
};

/* The folders that the search is inside, so that a link back to one of them is not followed. */
struct ancestor {
    const struct ancestor *parent;
    struct stat status;
};

static orun_status read_tolerance(struct task *task, const char *path, struct tolerance *tolerance) {
    *tolerance = (struct tolerance){1e-3, 1e-7}; /* those of ONNX's own runner */
    if (!file_exists(path))
        return ORUN_OK;
    struct bytes text;
    json_t *document;
    TRY(read_file(task, path, &text));
    TRY(parse_json(task, text, 0, &document));
    if (json_unpack(document, "{s?F s?F}", "rtol", &tolerance->relative, "atol", &tolerance->absolute) != 0)
        return FAIL(task, "expected an object in which rtol and atol are numbers");
    return ORUN_OK;
}

static orun_status check_output(struct task *task, const struct runner *runner, const char *folder,
                                size_t index, struct tolerance tolerance) {
    struct source source = {.path = format(task, "%s/output_%zu.pb", folder, index),
                            .fact = runner->outputs[index].fact};
    orun_value expected;
    TRY(read_file(task, source.path, &source.bytes));
    TRY(within(task, basename(source.path), pb_read(task, &source, &expected)));
    return compare_values(task, orun_output(runner->session, index), &expected, tolerance);
}

static orun_status check_data_set(struct task *task, struct runner *runner, const char *folder,
                                  struct tolerance tolerance) {
    struct listing expected;
    TRY(bind_data_set(task, runner, folder));
    TRY(orun_run(runner->session, &task->error));
    TRY(list_folder(task, folder, "output_[0-9]*.pb", &expected));
    if (expected.count != runner->output_count)
        return FAIL(task, "the model has %zu outputs, but %zu are expected", runner->output_count,
                    expected.count);
    for (size_t i = 0; i < runner->output_count; i++)
        TRY(within(task, format(task, "output %s", quote(task, runner->outputs[i].name)),
                   check_output(task, runner, folder, i, tolerance)));
    return ORUN_OK;
}

static orun_status check_case(struct task *task, const struct options *options, const char *folder,
                              bool *skipped) {
    struct listing sets;
    struct tolerance tolerance;
    struct runner runner;
    TRY(list_folder(task, folder, "test_data_set_*", &sets));
    *skipped = sets.count == 0;
    if (*skipped)
        return ORUN_OK;
    TRY(within(task, "data.json", read_tolerance(task, format(task, "%s/data.json", folder), &tolerance)));
    TRY(runner_open(task, format(task, "%s/model.onnx", folder), options, &runner));
    for (size_t i = 0; i < sets.count; i++)
        TRY(within(task, escape(task, basename(sets.paths[i])),
                   check_data_set(task, &runner, sets.paths[i], tolerance)));
    return ORUN_OK;
}

static void report_case(const struct options *options, const char *folder, struct tally *tally) {
    struct task task = {0};
    bool skipped = false;
    if (check_case(&task, options, folder, &skipped) != ORUN_OK) {
        tally->failed++;
        printf("FAIL %s\n", escape(&task, folder));
        for (char *rest = task.error.message; rest;)
            printf("     %s\n", strsep(&rest, "\n"));
    } else if (skipped) {
        tally->skipped++;
        printf("SKIP %s\n     it has no test_data_set_N folder\n", escape(&task, folder));
    } else {
        tally->passed++;
        printf("PASS %s\n", escape(&task, folder));
    }
    fflush(stdout);
    task_end(&task);
}

static orun_status search(struct task *task, const struct options *options, const char *folder,
                          const struct ancestor *parent, struct tally *tally) {
    struct ancestor self = {.parent = parent};
    if (stat(folder, &self.status) != 0 || !S_ISDIR(self.status.st_mode))
        return parent ? ORUN_OK : FAIL(task, "%s is not a folder", quote(task, folder));
    for (; parent; parent = parent->parent)
        if (parent->status.st_dev == self.status.st_dev && parent->status.st_ino == self.status.st_ino)
            return ORUN_OK;
    if (file_exists(format(task, "%s/model.onnx", folder))) {
        report_case(options, folder, tally);
        return ORUN_OK;
    }
    struct listing children;
    TRY(list_folder(task, folder, "*", &children));
    for (size_t i = 0; i < children.count; i++)
        TRY(search(task, options, children.paths[i], &self, tally));
    return ORUN_OK;
}

orun_status command_test(struct task *task, const struct options *options) {
    struct tally tally = {0};
    for (size_t i = 0; i < options->operand_count; i++) {
        size_t before = tally.passed + tally.failed + tally.skipped;
        TRY(search(task, options, options->operands[i], NULL, &tally));
        if (tally.passed + tally.failed + tally.skipped == before)
            return FAIL(task, "%s holds no case: a folder with model.onnx and test_data_set_0",
                        quote(task, options->operands[i]));
    }
    printf("%zu passed, %zu failed, %zu skipped\n", tally.passed, tally.failed, tally.skipped);
    return tally.failed ? FAIL(task, "%s", "") : ORUN_OK; /* the report has said it all */
}
