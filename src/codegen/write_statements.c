/* Writes the statements of a script as those of C. */
#include "codegen/compiled.h"

struct writer {
    const orun_compiled *compiled;
    FILE *stream;
    int depth;
    const struct node *node; /* that the last comment named */
};

/* Writes as printf does, but for `@`, which is the next of the places, and a `>` at the start, which indents.
 */
static void put(const struct writer *w, const struct place *places, const char *format, ...) PRINTF_LIKE(3);

static void put_place(const struct writer *w, const struct place *place) {
    const struct region *region = place->region;
    int64_t offset = place->offset;
    if (!region) {
        fputs("NULL", w->stream);
    } else if (region->kind == REGION_ARENA) {
        fputs("memory", w->stream);
        offset += (int64_t)region->position;
    } else if (region->kind == REGION_STREAM) {
        fprintf(w->stream, "&%s_stream_%zu", w->compiled->name, region->position);
    } else if (region->kind == REGION_CONSTANT) {
        fprintf(w->stream, "%s_constant_%zu", w->compiled->name, region->position);
    } else {
        fprintf(w->stream,
                region->kind == REGION_INPUT ? "(const char *)inputs[%zu]" : "(char *)outputs[%zu]",
                region->position);
    }
    if (offset)
        fprintf(w->stream, " + %" PRId64, offset);
    if (place->loop)
        fprintf(w->stream, " + turn_%d * %" PRId64, place->loop, place->stride);
}

static void put(const struct writer *w, const struct place *places, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *c = text; *c; c++) {
        if (c == text && *c == '>')
            fprintf(w->stream, "%*s", 4 * w->depth, "");
        else if (*c == '@')
            put_place(w, places++);
        else
            fputc(*c, w->stream);
    }
}

static void put_step(const struct writer *w, const struct statement *step) {
    put(w, step->places, ">STEP(%s, %s_parameters_%zu, %" PRId64 ", @,\n", step->kernel->name,
        w->compiled->name, parameters_number(w->compiled, step), step->count);
    for (int i = 1; i < step->place_count; i++)
        put(w, step->places + i, i > 1 ? ", @" : ">     @");
    put(w, NULL, ");\n");
}

static void put_copy(const struct writer *w, const struct statement *copy) {
    if (copy->bytes && copy->count == 1)
        put(w, copy->places, ">memcpy(@, @, %zu);\n", copy->bytes);
    else if (copy->count > 1)
        put(w, copy->places, ">move_rows(@, @, %zu, %" PRId64 ", %zu, %zu);\n", copy->bytes, copy->count,
            copy->to_pitch, copy->from_pitch);
}

static void put_loop(struct writer *w, const struct statement *loop) {
    const struct place *limit = loop->places, *condition = limit + 1, *number = limit + 2;
    put(w, NULL, ">for (int64_t turn_%d = 0; turn_%d < ", loop->loop, loop->loop);
    if (limit->region)
        put(w, limit, "read_count(@)");
    else
        put(w, NULL, "%" PRId64, loop->count < 0 ? INT64_MAX : loop->count);
    if (condition->region)
        put(w, condition, " && *(@)");
    put(w, NULL, "; turn_%d++) {\n", loop->loop);
    w->depth++;
    if (number->region)
        put(w, number, ">memcpy(@, &turn_%d, sizeof(int64_t));\n", loop->loop);
}

static void put_statement(struct writer *w, const struct statement *s) {
    const char *upper = w->compiled->upper_name;
    w->depth -= s->verb == VERB_ELSE || s->verb == VERB_END;
    switch (s->verb) {
    case VERB_STEP:
        put_step(w, s);
        break;
    case VERB_COPY:
        put_copy(w, s);
        break;
    case VERB_CHECK:
        put(w, s->places, ">if (inputs[%zu] && memcmp(@, @, %zu) != 0)\n", s->places[0].region->position,
            s->bytes);
        put(w, NULL, ">    return %s_ERROR_FIXED;\n", upper);
        break;
    case VERB_IF:
        put(w, s->places, ">if (*(@)) {\n");
        break;
    case VERB_ELSE:
        put(w, NULL, ">} else {\n");
        break;
    case VERB_LOOP:
        put_loop(w, s);
        break;
    case VERB_END:
        put(w, NULL, ">}\n");
        break;
    case VERB_FAIL:
        put(w, NULL, ">return %s_ERROR_BRANCH;\n", upper);
    }
    w->depth += s->verb == VERB_IF || s->verb == VERB_ELSE;
}

void write_statements(const orun_compiled *compiled, FILE *stream) {
    struct writer w = {compiled, stream, .depth = 1};
    for (size_t i = 0; i < compiled->script.statements.count; i++) {
        const struct statement *statement = &compiled->script.statements.items[i];
        if (statement->node && statement->node != w.node) {
            w.node = statement->node;
            put(&w, NULL, ">/* ");
            write_remark(node_text(w.node).chars, stream);
            put(&w, NULL, " */\n");
        }
        put_statement(&w, statement);
    }
}
