/* The checks that every fuzz target makes of results and errors. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const orun_limits low_limits = {.nesting = 16,
                                .nodes = 4096,
                                .expanded_bytes = 4 << 20,
                                .tensor_bytes = 1 << 20,
                                .total_bytes = 8 << 20,
                                .folding_work = 4 << 20};

const orun_data_file *stock_file(void) {
    static float stock[2][STOCK_BYTES / sizeof(float)];
    static const orun_data_file file = {"stock", stock, sizeof stock};
    if (!stock[0][0])
        for (size_t i = 0; i < sizeof *stock / sizeof **stock; i++)
            stock[0][i] = (float)(i % 13) / 8 - 0.6F;
    return &file;
}

void require(bool kept, const char *promise) {
    if (kept)
        return;
    fprintf(stderr, "ERROR: broken promise: %s\n", promise);
    abort();
}

bool succeeded(orun_status status, const orun_error *error) {
    if (status == ORUN_OK)
        return true;
    require(error->status == status && error->message[0], "an error has its status and a message");
    for (const char *at = error->message; *at; at++)
        require((unsigned char)*at >= ' ' || *at == '\n', "a message is safe to print");
    return false;
}

bool read_bytes(void *context, const void *bytes, size_t size) {
    (void)context;
    const char *volatile newline = size ? memchr(bytes, '\n', size) : NULL;
    const char *volatile last = newline ? memrchr(bytes, '\n', size) : NULL;
    (void)last;
    return true;
}

void read_value(const orun_value *value) {
    if (value->kind != ORUN_TENSOR) {
        for (size_t i = 0; i < value->count; i++)
            read_value(&value->items[i]);
        return;
    }
    int64_t count = orun_shape_count(&value->shape);
    require(count >= 0, "a tensor has a valid shape");
    read_bytes(NULL, value->data, (size_t)count * orun_type_size(value->type));
    const orun_string *strings = value->data;
    for (int64_t i = 0; value->type == ORUN_STRING && i < count; i++)
        read_bytes(NULL, strings[i].data, strings[i].size);
}

void read_fact(const orun_fact *fact) {
    char text[64];
    size_t length = orun_fact_print(fact, text, sizeof text);
    require(strlen(text) == (length < sizeof text ? length : sizeof text - 1),
            "facts print as snprintf does");
}

size_t random_below(uint64_t *state, size_t count) {
    *state = *state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX */
    return count ? (size_t)(*state >> 33) % count : 0;
}
