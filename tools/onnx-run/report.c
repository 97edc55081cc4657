/* Prints results as a summary, JSON or CSV, and writes their files. */
#include "report.h"

#include "formats.h"
#include "json.h"
#include "progress.h"
#include "sheet.h"
#include "summary.h"
#include "value.h"

#include <string.h>

/* A result that is no picture or sound, as a model's state is not, is written in a format that holds
 * anything. */
static const char *extension_for(const struct options *options, const struct result *result) {
    const char *asked = options->format ? options->format : "npy";
    const struct format *chosen = find_format(asked);
    if (!chosen->suits || chosen->suits(result))
        return asked;
    return result->whole.kind == ORUN_TENSOR ? "npy" : "json";
}

static orun_status check_suits(struct task *task, const struct options *options,
                               const struct results *results) {
    const char *shapes = "";
    for (const struct result *result = results->items; result < results->items + results->count; result++) {
        if (!options->format || extension_for(options, result) == options->format)
            return ORUN_OK;
        shapes = format(task, "%s; %s is %s", shapes, quote(task, result->port.name),
                        value_text(task, &result->whole));
    }
    return FAIL(task, "no output has the shape of %s%s",
                find_format(options->format)->content == SOUND ? "a sound" : "one picture", shapes);
}

static orun_status write_result(struct task *task, const struct draft *draft, const char *extension,
                                struct result *result) {
    orun_status status = find_format(extension)->write(task, draft->stream, result);
    TRY(draft_flush(task, draft));
    return status;
}

/* No file takes its name until all of them are written. */
static orun_status save_results(struct task *task, const struct options *options, struct results *results,
                                const char *folder, bool quiet) {
    if (results->count)
        TRY(check_suits(task, options, results));
    TRY(make_folder(task, folder));
    struct draft *drafts = allocate(task, results->count, sizeof *drafts);
    orun_status status = ORUN_OK;
    for (size_t i = 0; i < results->count && status == ORUN_OK; i++) {
        struct result *result = &results->items[i];
        const char *extension = extension_for(options, result);
        status = draft_open(task, format(task, "%s/output_%zu.%s", folder, result->position, extension),
                            &drafts[i]);
        if (status == ORUN_OK)
            status = within(task, format(task, "output %s", quote(task, result->port.name)),
                            write_result(task, &drafts[i], extension, result));
    }
    for (size_t i = 0; i < results->count && drafts[i].stream; i++) {
        status = draft_close(task, &drafts[i], status);
        if (status == ORUN_OK && !quiet)
            note("wrote %s to %s", quote(task, results->items[i].port.name), escape(task, drafts[i].path));
    }
    return status;
}

static void start_line(struct task *task, const char *file) {
    putchar('{');
    if (file) {
        printf("\"file\": ");
        write_json_text(task, stdout, file);
        printf(", ");
    }
}

/* A line for one of many files leaves out the elements that it ranks or saves, unless --json asks for them.
 */
static void print_line(struct task *task, const struct options *options, struct results *results,
                       const char *file) {
    start_line(task, file);
    printf("\"outputs\": [");
    for (struct result *result = results->items; result < results->items + results->count; result++) {
        printf(result == results->items ? "{" : ", {");
        write_json_result(task, stdout, result, options->json || !(result->top || options->output_folder));
        if (result->top)
            print_top_json(task, result);
        putchar('}');
    }
    printf("]}\n");
}

/* A preview shows little of long rows, but a summary needs all of them in memory. */
static bool is_better_summarized(const struct results *results) {
    enum { LONG_ROW = 64, MOST_ELEMENTS = 1 << 24 };
    size_t count = 0;
    for (const struct result *result = results->items; result < results->items + results->count; result++)
        count += result->whole.kind == ORUN_TENSOR && !result->top ? element_count(&result->whole) : 0;
    return count / results->rows > LONG_ROW && count <= MOST_ELEMENTS;
}

orun_status report_results(struct task *task, struct reporter *reporter, struct results *results,
                           const char *file, const char *folder) {
    const struct options *options = reporter->options;
    TRY(plan_rankings(task, options, &reporter->labels, results));
    if (folder)
        TRY(save_results(task, options, results, folder, file != NULL));
    clear_progress_for_stdout();
    if (options->csv)
        return print_sheet(task, results, file, &reporter->sheet_width);
    if (file || options->json) {
        print_line(task, options, results, file);
        return ORUN_OK;
    }
    if (results->rows > 1 && !is_better_summarized(results) && suits_sheet(results))
        return print_preview(task, results);
    for (size_t i = 0; i < results->count; i++)
        TRY(print_summary(task, &results->items[i]));
    return ORUN_OK;
}

void report_failure(struct task *task, const struct reporter *reporter, const char *file) {
    const char *message = task->error.message, *name = file_text(task, file);
    if (strncmp(message, name, strlen(name)) == 0 && strncmp(message + strlen(name), ": ", 2) == 0)
        message += strlen(name) + 2;
    note("%s: %s", name, message);
    if (reporter->options->csv)
        return;
    start_line(task, file);
    printf("\"error\": ");
    write_json_text(task, stdout, message);
    printf("}\n");
}
