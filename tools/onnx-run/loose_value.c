/* Reads one whole value from a file of any format that holds one, or from a literal. */
#include "loose_value.h"

#include "formats.h"
#include "formats/table.h"

#include <string.h>

static orun_status read_whole_table(struct task *task, const struct source *source, orun_port port,
                                    orun_value *value) {
    struct table *table = allocate(task, 1, sizeof *table);
    size_t count;
    TRY(open_table(task, source, &port, 1, table));
    TRY(read_rows(task, table, SIZE_MAX, &count));
    describe_table(task, table);
    *value = field_rows(table->fields, 0, count);
    return ORUN_OK;
}

static orun_status read_from_file(struct task *task, struct source *source, orun_port port,
                                  orun_value *value) {
    const struct format *chosen;
    TRY(open_source(task, source, &chosen));
    if (chosen->content == TABLE)
        return read_whole_table(task, source, port, value);
    if (!chosen->read || (chosen->unpack && chosen->content != TENSOR_TEXT))
        return FAIL(task, "expected a file that holds one tensor or one table");
    return chosen->read(task, source, value);
}

orun_status read_loose_value(struct task *task, const struct options *options, const char *text,
                             orun_port port, orun_value *value) {
    struct source source = {text, .fact = port.fact, .options = options};
    if (names_file(text)) {
        orun_status status = read_from_file(task, &source, port, value);
        if (source.file && source.file != stdin) /* there may be more files than can be open at once */
            release_early(task, source.file);
        return within(task, file_text(task, text), status);
    }
    if (!strchr("[{", text[strspn(text, " \t\r\n")]))
        return FAIL(task, "%s is neither a file nor a JSON list", quote(task, text));
    source.bytes = (struct bytes){format(task, "%s", text), strlen(text)};
    return within(task, source.path = "the literal", json_read(task, &source, value));
}

static void free_scope(void *scope) {
    orun_scope_free(scope);
}

orun_status make_port(struct task *task, const char *name, const char *fact, orun_port *port) {
    orun_scope *scope;
    TRY(orun_scope_create(NULL, &scope, &task->error));
    port->name = name;
    return orun_fact_parse(own(task, scope, free_scope), fact, &port->fact, &task->error);
}
