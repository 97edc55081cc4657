/* Fuzzes onnx-run's own readers. The first byte picks the format, and the second the input to read for. */
#include "support.h"

#include "formats/table.h"
#include "text.h"
#include "value.h"

#include <locale.h>
#include <string.h>

/* seeds.py has the same order. */
static const char *const paths[] = {"x.npy", "x.json", "x.raw", "x.csv", "x.tsv"};
static const char *const facts[] = {"?",
                                    "float32[N,3]",
                                    "float32[N,M]",
                                    "int64[N]",
                                    "string",
                                    "string[N,1]",
                                    "bool[2,?]",
                                    "float16[1,N,2]",
                                    "uint8[2,3]",
                                    "complex64",
                                    "sequence<float32[?]>",
                                    "map<string,float32>",
                                    "optional<int32>",
                                    "map<int64,float32>"};

static orun_status read_table(struct task *task, const struct source *source) {
    const orun_port ports[] = {{"a", source->fact}, {"b", source->fact}};
    struct table *table = allocate(task, 1, sizeof *table);
    TRY(open_table(task, source, ports, 1 + source->bytes.size % 2, table));
    for (size_t count = 1; count;) {
        TRY(read_rows(task, table, table->pace == ALL_ROWS ? SIZE_MAX : 3, &count));
        for (size_t i = 0; count && i < table->input_count; i++)
            read_value(&table->fields[i].value);
    }
    describe_table(task, table);
    return ORUN_OK;
}

static orun_status read_source(struct task *task, struct source *source) {
    const struct format *format = format_of_path(source->path);
    source->file = open_bytes(task, source->bytes);
    if (format->content == TABLE)
        return read_table(task, source);
    if (format->content == TENSOR_TEXT)
        TRY(read_text(task, source->file, NULL, &source->bytes));
    struct bundle bundle = {0};
    if (format->unpack)
        TRY(format->unpack(task, source, &bundle));
    orun_value value;
    TRY(format->read(task, source, &value));
    read_value(&value);
    if (value.kind != ORUN_TENSOR || orun_fact_type(source->fact) == ORUN_DYN_TYPE)
        return ORUN_OK;
    return convert_tensor(task, &value, orun_fact_type(source->fact));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3)
        return 0;
    setlocale(LC_CTYPE, "C.UTF-8");
    struct task task = {0};
    struct source source = {paths[data[0] % COUNT_OF(paths)],
                            .bytes = {memcpy(allocate(&task, size - 1, 1), data + 2, size - 2), size - 2},
                            .options = &(struct options){0}, .quiet = true};
    orun_scope *scope;
    require(orun_scope_create(NULL, &scope, NULL) == ORUN_OK &&
                orun_fact_parse(scope, facts[data[1] % COUNT_OF(facts)], &source.fact, NULL) == ORUN_OK,
            "the fact can be made");
    succeeded(read_source(&task, &source), &task.error);
    task_end(&task);
    orun_scope_free(scope);
    return 0;
}
