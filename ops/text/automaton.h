/* A table that matches ASCII text at one look-up a byte. Most regular expressions can be made into one. */
#ifndef OPS_TEXT_AUTOMATON_H
#define OPS_TEXT_AUTOMATON_H

#include "base/error.h"
#include "base/memory.h"

enum { ASCII_COUNT = 128, DEAD_STATE = 0, START_STATE = 1 };

struct automaton {
    size_t state_count; /* 0 if there is none */
    /* For each character, the state that follows each state; then whether each ends a match. In this order, a
     * step waits for one load alone. */
    const uint8_t *table;
    bool bounded_start, bounded_end; /* the pattern has \b there */
};

/* Marks the characters that an atom matches. An atom is a literal, an escape, a class or a dot. */
typedef orun_status atom_reader(void *context, orun_string atom, bool matched[ASCII_COUNT]);

/* The pattern is valid. The table goes in the pool. There is none if it needs too many states, or has more
 * than atoms, plain groups, alternatives, repeats, and \b at its ends. */
orun_status automaton_build(orun_string pattern, atom_reader *read_atom, void *context, struct pool *pool,
                            struct automaton *automaton, orun_error *error);

/* Whether a match starts at `start`. `end` is then that of the longest. */
bool automaton_match(struct automaton automaton, orun_string text, size_t start, size_t *end);

#endif
