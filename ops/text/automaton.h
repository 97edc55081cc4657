/* A table that matches ASCII text at one look-up a byte. Most regular expressions can be made into one. */
#ifndef OPS_TEXT_AUTOMATON_H
#define OPS_TEXT_AUTOMATON_H

#include "base/error.h"
#include "base/memory.h"

enum { ASCII_COUNT = 128, DEAD_STATE = 0, START_STATE = 1 };

struct state {
    uint8_t next[ASCII_COUNT];
    bool accepts;
};

/* Marks the characters that an atom matches. An atom is a literal, an escape, a class or a dot. */
typedef orun_status atom_reader(void *context, orun_string atom, bool matched[ASCII_COUNT]);

/* The pattern is valid. The states go in the pool; they are NULL if it needs too many, or if it has more than
 * atoms, plain groups, alternatives and repeats. */
orun_status automaton_build(orun_string pattern, atom_reader *read_atom, void *context, struct pool *pool,
                            const struct state **states, orun_error *error);

/* Whether a match starts at `start`. `end` is then that of the longest. */
static inline bool automaton_match(const struct state *states, orun_string text, size_t start, size_t *end) {
    size_t longest = SIZE_MAX;
    for (size_t at = start, state = START_STATE; state != DEAD_STATE; at++) {
        longest = states[state].accepts ? at : longest;
        state = at < text.size ? states[state].next[(uint8_t)text.data[at]] : DEAD_STATE;
    }
    *end = longest;
    return longest != SIZE_MAX;
}

#endif
