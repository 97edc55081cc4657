/* Parses a command line with getopt_long, as the table of options says. */
#include "files.h"
#include "option_table.h"
#include "suggest.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

/* What getopt_long returns for an option. */
static int key_of(const struct option_entry *entry) {
    return entry->letter ? entry->letter : UCHAR_MAX + 1 + (int)(entry - option_table);
}

static const struct option_entry *find_entry(int key, enum command_bit command) {
    FOR_EACH_OPTION (entry, command)
        if (key_of(entry) == key)
            return entry;
    return NULL;
}

const char *heading_before(const struct option_entry *entry, enum command_bit command) {
    for (const struct option_entry *above = entry; !above->heading; above--)
        if (above[-1].commands & command)
            return NULL;
    while (!entry->heading)
        entry--;
    return entry->heading;
}

void print_options(enum command_bit command) {
    FOR_EACH_OPTION (entry, command) {
        const char *heading = heading_before(entry, command);
        if (heading)
            printf("\n%s:\n", heading);
        int width = entry->letter ? printf("  -%c, ", entry->letter) : printf("      ");
        width += printf("--%s %s", entry->name, entry->argument ? entry->argument : "");
        printf("%*s%s\n", 29 - width, "", entry->help);
    }
}

static orun_status check_choice(struct task *task, const char *choices, const char *text) {
    struct words words = split_words(task, choices, " ");
    for (size_t i = 0; i < words.count; i++)
        if (strcmp(text, words.items[i]) == 0)
            return ORUN_OK;
    return FAIL(task, "expected one of %s, not %s%s", choices, quote(task, text),
                suggestion(task, text, words));
}

static orun_status apply(struct task *task, const struct option_entry *entry, struct options *options) {
    if (entry->choices)
        TRY(check_choice(task, entry->choices, optarg));
    return entry->parse(task, optarg, (char *)options + entry->field);
}

static orun_status fail_unknown(struct task *task, enum command_bit command, const char *argument) {
    const struct option_entry *known = find_entry(optopt, command);
    if (known)
        return FAIL(task, "--%s takes no value", known->name);
    struct words names = {0};
    FOR_EACH_OPTION (entry, command)
        append_word(task, &names, format(task, "--%s", entry->name));
    const char *typed = format(task, "%.*s", (int)strcspn(argument, "="), argument);
    return FAIL(task, "unknown option %s%s", quote(task, typed), suggestion(task, typed, names));
}

static orun_status check_together(struct task *task, const struct options *options) {
    if (options->json && options->dot)
        return FAIL(task, "choose one of --json and --dot");
    if (options->json && options->csv)
        return FAIL(task, "choose one of --json and --csv");
    if (options->table.keep && !options->csv)
        return FAIL(task, "--keep is for the table that --csv prints");
    if (options->format && !options->output_folder)
        return FAIL(task, "--format is for the files that -o DIR writes");
    if (options->sequences.time_major && !options->sequences.lengths)
        return FAIL(task, "--time-major needs --lengths");
    if (options->sequences.wanted && (options->check_nan || options->ties.count))
        return FAIL(task, "--sequences goes with neither --check-nan nor --tie");
    return ORUN_OK;
}

/* A shell turns `-i *.png` into `-i a.png b.png`, whose files all belong together. */
static void add_operand(struct options *options, char *operand, bool after_input) {
    const char *input = after_input ? options->inputs.items[options->inputs.count - 1] : "";
    const char *extension = strrchr(operand, '.'), *earlier = strrchr(input, '.');
    if (options->operand_count && extension && earlier && strcasecmp(extension, earlier) == 0 &&
        file_exists(input))
        options->operands[options->operand_count++] = (char *)options->inputs.items[--options->inputs.count];
    options->operands[options->operand_count++] = operand;
}

orun_status parse_options(struct task *task, enum command_bit command, int count, char **arguments,
                          struct options *options) {
    size_t known_count = 0;
    FOR_EACH_OPTION (entry, command)
        known_count++;
    struct option *known = allocate(task, known_count + 1, sizeof *known), *next = known;
    const char *letters = "-:"; /* operands come in their order, with the key 1 */
    FOR_EACH_OPTION (entry, command) {
        *next++ = (struct option){entry->name, entry->argument != NULL, NULL, key_of(entry)};
        if (entry->letter)
            letters = format(task, "%s%c%s", letters, entry->letter, entry->argument ? ":" : "");
    }
    *options = (struct options){.operands = allocate(task, (size_t)count, sizeof(char *)), .seconds = 1};
    for (int key, last = 0, at = 1; (key = getopt_long(count, arguments, letters, known, NULL)) != -1;
         last = key, at = optind) {
        const struct option_entry *entry = find_entry(key, command);
        if (key == 1)
            add_operand(options, optarg, last == 'i');
        else if (key == ':')
            return FAIL(task, "%s needs a value", escape(task, arguments[at]));
        else if (!entry)
            return fail_unknown(task, command, arguments[at]);
        else
            TRY(within(task, format(task, "--%s", entry->name), apply(task, entry, options)));
    }
    while (optind < count) /* those after "--" */
        options->operands[options->operand_count++] = arguments[optind++];
    options->sequences.wanted |= options->sequences.lengths || options->sequences.gap;
    return (command == COMPOSE ? check_compose : check_together)(task, options);
}
