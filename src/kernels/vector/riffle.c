/* Transposes as one shuffles cards. A riffle cuts a deck of pieces in two and takes an element from each half
 * in turn, which doubles every position modulo the last. So n riffles transpose a matrix of 2^n rows, however
 * many columns it has, and n riffles backwards one of 2^n columns. */
#include "kernels/riffle.h"

#include "kernels/simd/simd.h"

#include <string.h>

enum { PIECE = 16 /* bytes */, MOST_RIFFLED_WAYS = 4, OVERHANG = 3 };

typedef uint8_t piece __attribute__((vector_size(PIECE)));
typedef uint16_t piece_2 __attribute__((vector_size(PIECE)));
typedef uint32_t piece_4 __attribute__((vector_size(PIECE)));
typedef uint64_t piece_8 __attribute__((vector_size(PIECE)));

#ifdef __clang__
#define PICK(type, a, b, ...) (piece) __builtin_shufflevector((type)(a), (type)(b), __VA_ARGS__)
#else
#define PICK(type, a, b, ...) (piece) __builtin_shuffle((type)(a), (type)(b), (type){__VA_ARGS__})
#endif
#define PICKS_2(f, n, i) f(n, i), f(n, (i) + 1)
#define PICKS_4(f, n, i) PICKS_2(f, n, i), PICKS_2(f, n, (i) + 2)
#define PICKS_8(f, n, i) PICKS_4(f, n, i), PICKS_4(f, n, (i) + 4)

/* Element i of the result is element f(n, i) of the two pieces, which have n each. */
#define PICK_BY(f, a, b, size)                                               \
    ((size) == 1   ? PICK(piece, a, b, PICKS_8(f, 16, 0), PICKS_8(f, 16, 8)) \
     : (size) == 2 ? PICK(piece_2, a, b, PICKS_8(f, 8, 0))                   \
     : (size) == 4 ? PICK(piece_4, a, b, PICKS_4(f, 4, 0))                   \
                   : PICK(piece_8, a, b, PICKS_2(f, 2, 0)))
#define FRONTS_IN_TURN(n, i) ((i) / 2 + (i) % 2 * (n))
#define BACKS_IN_TURN(n, i) (FRONTS_IN_TURN(n, i) + (n) / 2)
#define EVEN_ONES(n, i) (2 * (i))
#define ODD_ONES(n, i) (2 * (i) + 1)
#define LAST_FIRST(n, i) ((n) - ((i) + 1))

ALWAYS_INLINE piece load_piece(const char *from) {
    piece x;
    memcpy(&x, from, sizeof x);
    return x;
}

ALWAYS_INLINE void store_piece(char *to, piece x) {
    memcpy(to, &x, sizeof x);
}

/* Transposes an even number of pieces, as a matrix of `side` rows, or with `backwards` of as many columns. */
ALWAYS_INLINE void riffle_deck(piece *deck, int count, int side, bool backwards, int size) {
    const int half = count / 2, riffles = __builtin_ctz((unsigned)side);
    UNROLLED_FOR (turn, riffles) {
        piece old[PIECE];
        UNROLLED_FOR (i, count)
            old[i] = deck[i];
        UNROLLED_FOR (i, half) {
            if (backwards) {
                deck[i] = PICK_BY(EVEN_ONES, old[2 * i], old[2 * i + 1], size);
                deck[half + i] = PICK_BY(ODD_ONES, old[2 * i], old[2 * i + 1], size);
            } else {
                deck[2 * i] = PICK_BY(FRONTS_IN_TURN, old[i], old[half + i], size);
                deck[2 * i + 1] = PICK_BY(BACKS_IN_TURN, old[i], old[half + i], size);
            }
        }
    }
}

/* A plane that is narrower than the square repeats its last column, and stores only its own rows. */
ALWAYS_INLINE void riffle_square(char *to, const char *from, struct plane plane, int size) {
    const int side = PIECE / size;
    piece deck[PIECE];
    UNROLLED_FOR (i, side) {
        deck[i] = load_piece(from);
        from += i + 1 < side && (size >= 4 || i + 1 < plane.columns) ? plane.from_column * size : 0;
        KEEP_IN_REGISTER(from);
    }
    riffle_deck(deck, side, side, false, size);
    UNROLLED_FOR (i, side) {
        if (size < 4 && i == plane.rows)
            break;
        store_piece(to, deck[i]);
        to += i + 1 < side ? plane.to_row * size : 0;
        KEEP_IN_REGISTER(to);
    }
}

/* One way across a plane: its length, and the bytes from an element to the next on each side. */
struct course {
    int64_t length, to, from;
};

/* A `stack` of squares, one under the other, reads more of each cache line at once. The last squares overlap
 * those before them. */
ALWAYS_INLINE void riffle_squares(char *to, const char *from, struct plane plane, int stack, int size) {
    const int64_t side = PIECE / size;
    const struct course down = {max_i64(plane.rows, side), plane.to_row * size, size},
                        across = {max_i64(plane.columns, side), size, plane.from_column * size};
    const bool tall = stack == 1 && plane.columns < 4 * side && plane.rows > plane.columns;
    const struct course outer = tall ? across : down, inner = tall ? down : across;
    for (int64_t line = 0; line < outer.length; line = next_block(line, stack * side, outer.length)) {
        for (int64_t at = 0, last = inner.length - side; at < inner.length;) {
            for (at = min_i64(at, last); at <= last; at += side)
                UNROLLED_FOR (i, stack)
                    riffle_square(to + (line + i * side) * outer.to + at * inner.to,
                                  from + (line + i * side) * outer.from + at * inner.from, plane, size);
        }
    }
}

/* Whether squares can cover a plane. On a side that is too narrow, pieces hang over into the next OVERHANG
 * rows or columns, so the last of those are not for squares to do. */
ALWAYS_INLINE bool suits_squares(struct plane plane, int size) {
    const int64_t side = PIECE / size, narrowest = min_i64(plane.rows, plane.columns);
    if (plane.from_row != 1 || narrowest >= side)
        return plane.from_row == 1;
    if (size >= 4 || narrowest <= (size == 1 ? MOST_RIFFLED_WAYS : 1) ||
        max_i64(plane.rows, plane.columns) < side + OVERHANG)
        return false;
    return plane.rows < side ? plane.from_column >= plane.rows : plane.to_row == plane.columns;
}

ALWAYS_INLINE void transpose_in_squares(char *to, const char *from, struct plane plane, int size) {
    const int64_t side = PIECE / size;
    const int64_t first_row = size < 4 && plane.columns < side ? plane.rows - OVERHANG : 0,
                  first_column = size < 4 && plane.rows < side ? plane.columns - OVERHANG : 0;
    struct plane squared = plane;
    squared.rows = first_row ? first_row : plane.rows;
    squared.columns = first_column ? first_column : plane.columns;
    riffle_squares(to, from, squared, 1, size);
    for (int64_t row = first_row; (first_row || first_column) && row < plane.rows; row++)
        for (int64_t column = first_column; column < plane.columns; column++)
            memcpy(to + (row * plane.to_row + column) * size,
                   from + (row + column * plane.from_column) * size, (size_t)size);
}

/* Four rows of words, from dense groups of four. */
static void deal_words_out(float *to, const float *from, struct plane plane) {
    for (int64_t column = 0; column < plane.columns; column = next_block(column, LANES, plane.columns)) {
        vec x[4];
        UNROLLED_FOR (i, 4)
            x[i] = vec_load(from + 4 * column + i * LANES);
        vec halves[] = {vec_evens(x[0], x[1]), vec_evens(x[2], x[3]), vec_odds(x[0], x[1]),
                        vec_odds(x[2], x[3])};
        UNROLLED_FOR (i, 2) {
            vec_store(to + i * plane.to_row + column, vec_evens(halves[2 * i], halves[2 * i + 1]));
            vec_store(to + (i + 2) * plane.to_row + column, vec_odds(halves[2 * i], halves[2 * i + 1]));
        }
    }
}

/* Deals dense groups of `ways` elements out to as many rows, or to fewer. The last group may then be cut
 * short, so it goes an element at a time. */
ALWAYS_INLINE void deal_out(char *to, const char *from, struct plane plane, int ways, int size) {
    const int depth = 1 + ways % 2, count = ways * depth, groups = depth * PIECE / size;
    const int64_t last = plane.columns - 1;
    for (int64_t column = 0; column < last; column = next_block(column, groups, last)) {
        piece deck[PIECE];
        UNROLLED_FOR (i, count)
            deck[i] = load_piece(from + column * ways * size + i * PIECE);
        riffle_deck(deck, count, groups, false, size);
        UNROLLED_FOR (i, count)
            if (i < depth || i / depth < plane.rows)
                store_piece(to + (i / depth * plane.to_row + column) * size + i % depth * PIECE, deck[i]);
    }
    for (int64_t row = 0; row < plane.rows; row++)
        memcpy(to + (row * plane.to_row + last) * size, from + (last * ways + row) * size, (size_t)size);
}

/* A transposition into dense rows of `ways` columns. */
ALWAYS_INLINE void deal_in(char *to, const char *from, struct plane plane, int ways, int size) {
    const int depth = 1 + ways % 2, count = ways * depth, groups = depth * PIECE / size;
    for (int64_t row = 0; row < plane.rows; row = next_block(row, groups, plane.rows)) {
        piece deck[PIECE];
        UNROLLED_FOR (i, count)
            deck[i] = load_piece(from + (i / depth * plane.from_column + row) * size + i % depth * PIECE);
        riffle_deck(deck, count, ways % 2 ? groups : ways, ways % 2, size);
        UNROLLED_FOR (i, count)
            store_piece(to + row * ways * size + i * PIECE, deck[i]);
    }
}

#define WITH_WAYS(ways, function, to, from, plane, size) \
    ((ways) == 2   ? function(to, from, plane, 2, size)  \
     : (ways) == 3 ? function(to, from, plane, 3, size)  \
                   : function(to, from, plane, 4, size))

ALWAYS_INLINE void deal_rows_out(char *to, const char *from, struct plane plane, int size) {
    const int64_t rows = plane.rows;
    plane.rows = plane.from_row == 1 && rows <= plane.from_column ? rows : 1;
    for (int64_t row = 0; row < rows; row += plane.rows)
        WITH_WAYS(plane.from_column, deal_out, to + row * plane.to_row * size,
                  from + row * plane.from_row * size, plane, size);
}

ALWAYS_INLINE void reverse_rows(char *to, const char *from, struct plane plane, int size) {
    const int side = PIECE / size;
    for (int64_t row = 0; row < plane.rows; row++) {
        for (int64_t column = 0; column < plane.columns; column = next_block(column, side, plane.columns)) {
            piece x = load_piece(from + (row * plane.from_row - column - (side - 1)) * size);
            store_piece(to + (row * plane.to_row + column) * size, PICK_BY(LAST_FIRST, x, x, size));
        }
    }
}

/* Words have wider vectors for all but narrow planes. Only for bytes does dealing beat squares by much. */
ALWAYS_INLINE bool riffle_elements(char *to, const char *from, struct plane plane, int size) {
    const int side = PIECE / size;
    const int64_t narrowest = min_i64(plane.rows, plane.columns);
    if (!REACHED(element_size, VARIANT_BIT(size)))
        return false;
    if (size == 4 && plane.from_row == 1 && plane.rows == 4 && plane.from_column == 4 &&
        plane.columns >= LANES)
        deal_words_out((float *)to, (const float *)from, plane);
    else if (size == 8 && plane.from_row == 1 && plane.rows >= 4 * side)
        riffle_squares(to, from, plane, 4, size);
    else if (suits_squares(plane, size) && (size != 4 || narrowest < LANES))
        transpose_in_squares(to, from, plane, size);
    else if (size != 4 && plane.from_column == -1 && plane.columns >= side)
        reverse_rows(to, from, plane, size);
    else if (size == 1 && plane.from_column > 1 && plane.from_column <= MOST_RIFFLED_WAYS &&
             plane.columns > 2 * side)
        deal_rows_out(to, from, plane, size);
    else if (size == 1 && plane.from_row == 1 && plane.to_row == plane.columns &&
             plane.columns <= MOST_RIFFLED_WAYS && plane.rows >= 2 * side)
        WITH_WAYS(plane.columns, deal_in, to, from, plane, size);
    else
        return false;
    return true;
}

static bool riffle_plane(char *to, const char *from, const struct plane *plane, int64_t size) {
    if (LANES == 1 || LANES_ARE_APART)
        return false;
    return size == 1   ? riffle_elements(to, from, *plane, 1)
           : size == 2 ? riffle_elements(to, from, *plane, 2)
           : size == 4 ? riffle_elements(to, from, *plane, 4)
                       : size == 8 && riffle_elements(to, from, *plane, 8);
}

const struct riffle_functions FOR_ISA(riffle) = {riffle_plane};
