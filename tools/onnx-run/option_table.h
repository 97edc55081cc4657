/* The one table of options, from which come parsing, --help, the man page and shell completion. */
#ifndef OPTION_TABLE_H
#define OPTION_TABLE_H

#include "options.h"

/* Stores what an option says in its `field` of `struct options`. `text` is NULL if it takes no argument. */
typedef orun_status option_parser(struct task *task, const char *text, void *field);

struct option_entry {
    const char *name;
    unsigned commands;
    const char *argument; /* NULL for none. A shell completes FILE and VALUE as files, and DIR as folders. */
    const char *help;
    option_parser *parse;
    size_t field; /* an offset */
    char letter;
    const char *heading; /* of the group that it starts, or NULL */
    const char *choices; /* all that the argument may be, with spaces between, or NULL */
};

/* The last has no name. */
extern const struct option_entry option_table[];

#define FOR_EACH_OPTION(entry, command)                                               \
    for (const struct option_entry *(entry) = option_table; (entry)->name; (entry)++) \
        if ((entry)->commands & (command))

/* That of an option's group, if it is the first of the group that a command has; else NULL. */
const char *heading_before(const struct option_entry *entry, enum command_bit command);

/* Each is named for its field's type. */
option_parser set_flag, set_text, add_word, set_count, set_seconds, set_numbers, set_divisors, set_precision;

/* These take the `orun_options`. */
option_parser add_dim, add_shape;

option_parser set_imagenet, set_share, set_size, set_header, set_separator, set_limit;

#endif
