/* What of loading the command line cannot reach: memory as a source, allocations that fail, damaged bytes. */
#include "format/file.h"
#include "format/format.h"
#include "format/wire.h"
#include "graph/op.h"

#include <onnxrun/values.h>

#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { WEIGHT_COUNT = 300, WEIGHT_BYTES = WEIGHT_COUNT * sizeof(float), ROOM = 4096 };

static const struct op *find_copy(const char *domain, const char *name, int opset) {
    static const struct op copy = {.name = "Copy", .inputs = "_", .outputs = "_"};
    return !domain[0] && opset == 1 && strcmp(name, copy.name) == 0 ? &copy : NULL;
}

static const float weights[WEIGHT_COUNT] = {1, 2, [WEIGHT_COUNT - 1] = 3};

/* y = F(), z = F(), where F returns a copy of a constant. With a `location`, the constant is external. */
static size_t write_model(uint8_t *bytes, char *location) {
    Onnx__StringStringEntryProto entry = ONNX__STRING_STRING_ENTRY_PROTO__INIT, *entries[] = {&entry};
    entry.key = "location", entry.value = location;
    Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
    tensor.has_data_type = true, tensor.data_type = ORUN_FLOAT32;
    tensor.n_dims = 1, tensor.dims = (int64_t[]){WEIGHT_COUNT};
    tensor.has_raw_data = !location,
    tensor.raw_data = (ProtobufCBinaryData){WEIGHT_BYTES, (uint8_t *)weights};
    tensor.has_data_location = tensor.n_external_data = location != NULL, tensor.external_data = entries;
    tensor.data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    Onnx__AttributeProto value = ONNX__ATTRIBUTE_PROTO__INIT;
    value.name = "value", value.t = &tensor;

    char *types[] = {"Constant", "Copy", "F", "F"}, *outputs[] = {"w", "b", "y", "z"};
    Onnx__NodeProto nodes[COUNT_OF(types)], *listed[COUNT_OF(types)];
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        onnx__node_proto__init(listed[i] = &nodes[i]);
        nodes[i].op_type = types[i], nodes[i].n_output = 1, nodes[i].output = &outputs[i];
    }
    nodes[0].n_attribute = 1, nodes[0].attribute = (Onnx__AttributeProto *[]){&value};
    nodes[1].n_input = 1, nodes[1].input = &outputs[0];
    Onnx__FunctionProto function = ONNX__FUNCTION_PROTO__INIT;
    function.name = "F", function.n_node = 2, function.node = listed;
    function.n_output = 1, function.output = &outputs[1];
    Onnx__GraphProto graph = ONNX__GRAPH_PROTO__INIT;
    graph.n_node = 2, graph.node = listed + 2;
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.graph = &graph, model.n_functions = 1, model.functions = (Onnx__FunctionProto *[]){&function};
    return onnx__model_proto__pack(&model, bytes);
}

static struct module *load(const void *bytes, size_t size, orun_options options, orun_status expected) {
    struct module *module = module_create(NULL, find_copy);
    assert_int_equal(format_load_memory(module, bytes, size, &options, NULL), expected);
    return module;
}

static const void *weights_of(const struct node *node) {
    assert_memory_equal(node->inputs[0]->fact.data, weights, WEIGHT_BYTES);
    return node->inputs[0]->fact.data;
}

static void weights_are_borrowed_only_when_lent_and_aligned(void **state) {
    (void)state;
    alignas(float) uint8_t room[ROOM];
    for (int borrow = 0; borrow < 2; borrow++) {
        for (size_t shift = 0; shift < sizeof(float); shift++) {
            size_t size = write_model(room + shift, NULL);
            const void *stored = memmem(room + shift, size, weights, WEIGHT_BYTES);
            struct module *module = load(room + shift, size, (orun_options){.borrow = borrow}, ORUN_OK);
            bool in_place = borrow && (uintptr_t)stored % sizeof(float) == 0;
            if (!in_place)
                memset(room, 0xff, sizeof room);
            assert_int_equal(weights_of(module->main->first) == stored, in_place);
            module_free(module);
        }
    }
}

static void calls_of_a_function_share_its_weights(void **state) {
    (void)state;
    uint8_t bytes[ROOM];
    struct module *module = load(bytes, write_model(bytes, NULL), (orun_options){0}, ORUN_OK);
    assert_ptr_not_equal(module->main->first, module->main->last);
    assert_ptr_equal(weights_of(module->main->first), weights_of(module->main->last));
    module_free(module);
}

/* Fills in the end of `path`, and returns the open file. */
static int write_temporary(char *path) {
    int file = mkstemp(path);
    assert_int_equal(write(file, weights, WEIGHT_BYTES), WEIGHT_BYTES);
    return file;
}

static void external_data_in_memory_needs_a_folder(void **state) {
    (void)state;
    char path[] = P_tmpdir "/onnx-run-XXXXXX";
    close(write_temporary(path));
    uint8_t bytes[ROOM];
    size_t size = write_model(bytes, strrchr(path, '/') + 1);
    module_free(load(bytes, size, (orun_options){0}, ORUN_ERROR_ARGUMENT));
    struct module *module = load(bytes, size, (orun_options){.data_folder = P_tmpdir}, ORUN_OK);
    unlink(path);
    weights_of(module->main->first);
    module_free(module);
}

static void a_file_that_shrinks_while_it_is_read_is_an_error(void **state) {
    (void)state;
    char path[] = P_tmpdir "/onnx-run-XXXXXX";
    int file = write_temporary(path);
    orun_allocator allocator = allocator_or_default(NULL);
    struct source source;
    assert_int_equal(file_open(&source, path, &allocator, NULL), ORUN_OK);
    assert_int_equal(ftruncate(file, 1), 0);
    uint8_t bytes[WEIGHT_BYTES];
    assert_int_equal(source_read(&source, 0, sizeof bytes, bytes, NULL), ORUN_ERROR_FILE);
    source_close(&source);
    close(file);
    unlink(path);
}

struct budget {
    int left, live; /* allocations */
};

static void *allocate_within(void *context, size_t size, size_t alignment) {
    struct budget *budget = context;
    if (budget->left-- == 0)
        return NULL;
    budget->live++;
    return aligned_alloc(alignment, align_up(size, alignment));
}

static void release_within(void *context, void *block) {
    ((struct budget *)context)->live--;
    free(block);
}

static orun_status try_model(const orun_allocator *allocator, const void *bytes, size_t size) {
    struct module *module = module_create(allocator, find_copy);
    orun_status status = module ? format_load_memory(module, bytes, size, NULL, NULL) : ORUN_ERROR_MEMORY;
    module_free(module);
    return status;
}

static orun_status try_value(const orun_allocator *allocator, const void *bytes, size_t size) {
    orun_stored_value *stored;
    orun_status status = orun_value_decode(bytes, size, NULL, allocator, &stored, NULL);
    orun_stored_value_free(stored);
    return status;
}

static void fail_each_allocation(orun_status (*attempt)(const orun_allocator *, const void *, size_t),
                                 const void *bytes, size_t size) {
    for (int allowed = 0;; allowed++) {
        struct budget budget = {.left = allowed};
        orun_status status =
            attempt(&(orun_allocator){allocate_within, release_within, &budget}, bytes, size);
        assert_int_equal(budget.live, 0);
        assert_int_equal(status, budget.left < 0 ? ORUN_ERROR_MEMORY : ORUN_OK);
        if (status == ORUN_OK)
            return;
    }
}

struct sink {
    uint8_t bytes[ROOM];
    size_t size;
};

static bool write_to_sink(void *context, const void *bytes, size_t size) {
    struct sink *sink = context;
    if (size > ROOM - sink->size)
        return false;
    memcpy(sink->bytes + sink->size, bytes, size);
    sink->size += size;
    return true;
}

static const orun_value tensor = {.type = ORUN_FLOAT32, .shape = {1, {WEIGHT_COUNT}}, .data = weights};

static void each_failed_allocation_is_an_error_and_no_leak(void **state) {
    (void)state;
    struct sink sink = {0};
    assert_int_equal(orun_value_encode(&tensor, "w", NULL, NULL, write_to_sink, &sink, NULL), ORUN_OK);
    fail_each_allocation(try_value, sink.bytes, sink.size);
    fail_each_allocation(try_model, sink.bytes, write_model(sink.bytes, NULL));
}

static void encoding_fails_for_a_full_writer_and_a_bad_value(void **state) {
    (void)state;
    struct sink sink = {.size = ROOM - 100};
    assert_int_equal(orun_value_encode(&tensor, NULL, NULL, NULL, write_to_sink, &sink, NULL),
                     ORUN_ERROR_FILE);
    const orun_value bad[] = {
        {.type = ORUN_FLOAT32},
        {.type = ORUN_TYPE_COUNT, .data = weights},
        {.type = ORUN_FLOAT32, .shape = {1, {-1}}, .data = weights},
        {.kind = ORUN_MAP, .count = 2, .items = (orun_value[]){tensor, tensor}},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(orun_value_encode(&bad[i], "", NULL, NULL, write_to_sink, &sink, NULL),
                         ORUN_ERROR_ARGUMENT);
}

/* Each copy is exactly as long as its bytes, so that a sanitizer sees any read past them. */
static orun_status try_exact_copy(const uint8_t *bytes, size_t size) {
    uint8_t *copy = malloc(size);
    orun_status status = try_model(NULL, memcpy(copy, bytes, size), size);
    free(copy);
    return status;
}

static void no_cut_loads_and_no_flipped_bit_asks_for_too_much(void **state) {
    (void)state;
    uint8_t bytes[ROOM];
    size_t size = write_model(bytes, NULL);
    for (size_t length = 1; length < size; length++)
        assert_int_not_equal(try_exact_copy(bytes, length), ORUN_OK);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        assert_int_not_equal(try_exact_copy(bytes, size), ORUN_ERROR_MEMORY);
        bytes[bit / 8] ^= 1 << bit % 8;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_borrowed_only_when_lent_and_aligned),
        cmocka_unit_test(calls_of_a_function_share_its_weights),
        cmocka_unit_test(external_data_in_memory_needs_a_folder),
        cmocka_unit_test(a_file_that_shrinks_while_it_is_read_is_an_error),
        cmocka_unit_test(each_failed_allocation_is_an_error_and_no_leak),
        cmocka_unit_test(encoding_fails_for_a_full_writer_and_a_bad_value),
        cmocka_unit_test(no_cut_loads_and_no_flipped_bit_asks_for_too_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
