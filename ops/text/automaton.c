/* Glushkov's construction: each atom of the pattern has a position, and a state is the set of positions that
 * the last character can have matched. */
#include "ops/text/automaton.h"

#include <string.h>

enum { MOST_POSITIONS = 256, MOST_STATES = 256, MOST_NESTING = 16, WORDS = MOST_POSITIONS / 64 };

struct set {
    uint64_t words[WORDS];
};

/* The positions at which a part of the pattern can begin and end. */
struct part {
    struct set first, last;
    bool may_be_empty;
};

struct builder {
    const char *at, *end; /* what is left of the pattern */
    atom_reader *read_atom;
    void *context;
    orun_status status;
    bool gave_up;
    int positions, nesting; /* position 0 is before the first character */
    struct set follows[MOST_POSITIONS], matching[ASCII_COUNT], sets[MOST_STATES];
    uint8_t table[ASCII_COUNT + 1][MOST_STATES];
};

static struct set either(struct set a, struct set b) {
    for (int i = 0; i < WORDS; i++)
        a.words[i] |= b.words[i];
    return a;
}

static struct set both(struct set a, struct set b) {
    for (int i = 0; i < WORDS; i++)
        a.words[i] &= b.words[i];
    return a;
}

static struct set only(int position) {
    struct set set = {{0}};
    set.words[position / 64] = UINT64_C(1) << position % 64;
    return set;
}

static bool has(const struct set *set, int position) {
    return set->words[position / 64] >> position % 64 & 1;
}

static void let_follow(struct builder *b, const struct set *earlier, struct set later) {
    for (int position = 0; position < b->positions; position++)
        if (has(earlier, position))
            b->follows[position] = either(b->follows[position], later);
}

static struct part chain(struct builder *b, struct part x, struct part y) {
    let_follow(b, &x.last, y.first);
    return (struct part){x.may_be_empty ? either(x.first, y.first) : x.first,
                         y.may_be_empty ? either(x.last, y.last) : y.last, x.may_be_empty && y.may_be_empty};
}

static bool is_next(const struct builder *b, const char *choices) {
    return b->at < b->end && *b->at && strchr(choices, *b->at);
}

static bool take(struct builder *b, const char *choices) {
    bool found = is_next(b, choices);
    b->at += found;
    return found;
}

/* Passes a character, or an escape that is known to stand for one. */
static void skip_character(struct builder *b) {
    if (take(b, "\\")) {
        b->gave_up |= !take(b, "dDsSwWfnrt !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
        return;
    }
    b->gave_up |= b->at == b->end;
    for (b->at += b->at < b->end; b->at < b->end && (*b->at & 0xc0) == 0x80;)
        b->at++;
}

static struct part parse_atom(struct builder *b, int position) {
    const char *start = b->at;
    if (take(b, "[")) {
        take(b, "^");
        do {
            b->gave_up |= is_next(b, "[");
            skip_character(b);
        } while (!b->gave_up && !take(b, "]"));
    } else {
        b->gave_up |= is_next(b, "^$*+?{");
        skip_character(b);
    }
    bool matched[ASCII_COUNT] = {0};
    if (!b->gave_up)
        b->status = b->read_atom(b->context, (orun_string){start, (size_t)(b->at - start)}, matched);
    b->gave_up |= b->status != ORUN_OK;
    for (int character = 0; character < ASCII_COUNT; character++)
        if (matched[character])
            b->matching[character] = either(b->matching[character], only(position));
    return (struct part){only(position), only(position), false};
}

static struct part parse_alternatives(struct builder *b);

/* A group uses up a position too, which bounds the work on repeats of empty ones. */
static struct part parse_item(struct builder *b) {
    b->gave_up |= b->positions == MOST_POSITIONS || b->nesting == MOST_NESTING;
    if (b->gave_up)
        return (struct part){0};
    int position = b->positions++;
    if (!take(b, "("))
        return parse_atom(b, position);
    b->gave_up |= take(b, "?") && !take(b, ":");
    b->nesting++;
    struct part group = parse_alternatives(b);
    b->nesting--;
    b->gave_up |= !take(b, ")");
    return group;
}

static int parse_count(struct builder *b) {
    int count = 0;
    b->gave_up |= !is_next(b, "0123456789");
    while (count <= MOST_POSITIONS && take(b, "0123456789"))
        count = 10 * count + b->at[-1] - '0';
    return count;
}

/* `most` is -1 for no limit. Whether a repeat is lazy makes no difference to the longest match. */
static void parse_bounds(struct builder *b, int *least, int *most) {
    *least = !is_next(b, "*?");
    *most = is_next(b, "*+") ? -1 : 1;
    if (take(b, "{")) {
        *least = parse_count(b);
        *most = !take(b, ",") ? *least : is_next(b, "}") ? -1 : parse_count(b);
        b->gave_up |= !take(b, "}");
    } else if (!take(b, "*+?")) {
        return;
    }
    take(b, "?");
}

/* Each copy of an item needs positions of its own, so it is parsed again. */
static struct part parse_repeat(struct builder *b) {
    const char *start = b->at;
    struct part copy = parse_item(b), whole = {.may_be_empty = true};
    int least, most;
    parse_bounds(b, &least, &most);
    const char *after = b->at;
    int copies = most >= 0 ? most : least ? least : 1;
    struct set ends = {{0}};
    for (int number = 1; number <= copies && !b->gave_up; number++) {
        if (number > 1) {
            b->at = start;
            copy = parse_item(b);
        }
        whole = chain(b, whole, copy);
        ends = number >= least ? either(ends, whole.last) : ends;
    }
    if (most < 0)
        let_follow(b, &copy.last, copy.first);
    b->at = after;
    return (struct part){whole.first, ends, whole.may_be_empty || !least};
}

static struct part parse_sequence(struct builder *b) {
    struct part all = {.may_be_empty = true};
    while (!b->gave_up && b->at < b->end && !is_next(b, "|)"))
        all = chain(b, all, parse_repeat(b));
    return all;
}

static struct part parse_alternatives(struct builder *b) {
    struct part any = {0};
    do {
        struct part all = parse_sequence(b);
        any = (struct part){either(any.first, all.first), either(any.last, all.last),
                            any.may_be_empty || all.may_be_empty};
    } while (!b->gave_up && take(b, "|"));
    return any;
}

static bool same(const struct set *a, const struct set *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* Returns their number, or 0 if there are too many. */
static int list_states(struct builder *b, struct set accepting) {
    int count = START_STATE + 1;
    b->sets[START_STATE] = only(0);
    for (int state = START_STATE; state < count; state++) {
        struct set reached = {{0}}, ends = both(b->sets[state], accepting);
        b->table[ASCII_COUNT][state] = !same(&ends, &b->sets[DEAD_STATE]);
        for (int position = 0; position < b->positions; position++)
            if (has(&b->sets[state], position))
                reached = either(reached, b->follows[position]);
        for (int character = 0, next = 0; character < ASCII_COUNT; character++) {
            struct set set = both(reached, b->matching[character]);
            if (!same(&set, &b->sets[next])) /* neighbours mostly lead to the same state */
                for (next = 0; next < count && !same(&set, &b->sets[next]);)
                    next++;
            if (next == MOST_STATES)
                return 0;
            count += next == count;
            b->sets[next] = set;
            b->table[character][state] = (uint8_t)next;
        }
    }
    return count;
}

orun_status automaton_build(orun_string pattern, atom_reader *read_atom, void *context, struct pool *pool,
                            struct automaton *automaton, orun_error *error) {
    struct builder *b = memory_allocate(&pool->allocator, sizeof *b);
    if (!b)
        return FAIL_MEMORY(error);
    memset(b, 0, sizeof *b);
    /* If the last backslash is escaped, that leaves one alone at the end, where the parser gives up. */
    bool bounded_start = pattern.size > 2 && memcmp(pattern.data, "\\b", 2) == 0;
    bool bounded_end = pattern.size > 4 && memcmp(pattern.data + pattern.size - 2, "\\b", 2) == 0;
    b->at = pattern.data + 2 * (size_t)bounded_start;
    b->end = pattern.data + pattern.size - 2 * (size_t)bounded_end;
    b->read_atom = read_atom;
    b->context = context;
    b->positions = 1;
    struct part whole = chain(b, (struct part){.last = only(0)},
                              (bounded_start || bounded_end ? parse_sequence : parse_alternatives)(b));
    size_t count = b->gave_up || b->at < b->end ? 0 : (size_t)list_states(b, whole.last);
    uint8_t *table = pool_allocate(pool, ASCII_COUNT + 1, count);
    for (size_t row = 0; table && row <= ASCII_COUNT; row++)
        memcpy(table + row * count, b->table[row], count);
    *automaton = (struct automaton){count, table, bounded_start, bounded_end};
    orun_status status = table ? b->status : FAIL_MEMORY(error);
    memory_release(&pool->allocator, b);
    return status;
}

static bool is_in_word(orun_string text, size_t at) {
    int character = at < text.size ? text.data[at] : 0;
    return (unsigned)((character | ('a' - 'A')) - 'a') < 26 || (unsigned)(character - '0') < 10 ||
           character == '_';
}

static bool is_boundary(orun_string text, size_t at) {
    return (at && is_in_word(text, at - 1)) != is_in_word(text, at);
}

bool automaton_match(struct automaton automaton, orun_string text, size_t start, size_t *end) {
    const uint8_t *accepts = automaton.table + ASCII_COUNT * automaton.state_count;
    if (automaton.bounded_start && !is_boundary(text, start))
        return false;
    *end = SIZE_MAX;
    for (size_t at = start, state = START_STATE; state != DEAD_STATE; at++) {
        if (accepts[state] && (!automaton.bounded_end || is_boundary(text, at)))
            *end = at;
        if (at == text.size)
            break;
        const uint8_t *next = automaton.table + (uint8_t)text.data[at] * automaton.state_count;
        state = next[state];
    }
    return *end != SIZE_MAX;
}
