/* JSON documents, through jansson, and values written into them. */
#ifndef JSON_H
#define JSON_H

#include "files.h"
#include "results.h"

#include <jansson.h>

/* The document belongs to the task. `flags` are jansson's. */
orun_status parse_json(struct task *task, struct bytes text, size_t flags, json_t **document);

json_t *own_json(struct task *task, json_t *document);

/* A JSON string for a name, which is escaped if it is not UTF-8. JSON's null for NULL. */
json_t *json_name(struct task *task, const char *name);

/* Prints a document on stdout, and releases it. */
void print_json(json_t *document);
void dump_json(FILE *stream, json_t *document); /* the same, without ending the line */

/* Writes the members of the JSON object for an output, without its braces. */
void write_json_members(struct task *task, FILE *stream, const char *name, const orun_value *value);

/* The same for a result. Without its data, a tensor has just a type and a shape. */
void write_json_result(struct task *task, FILE *stream, struct result *result, bool with_data);

void write_json_text(struct task *task, FILE *stream, const char *text);
void write_json_element(struct task *task, FILE *stream, const orun_value *tensor, size_t index);

#endif
