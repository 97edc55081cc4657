/* Holds copy_plane against a plain loop, on each instruction set, for each size of element, and at every tail
 * length of each pattern of strides that it tells apart. */
#include "fenced.h"
#include "kernels/copy.h"
#include "kernels/isa.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { TO, FROM, LONGEST = 2 * MAX_LANES + 3, GAP = 3 /* elements, which must stay as they are */ };

/* The bytes from the lowest element of one side to the end of its highest, and where the first element is. */
struct extent {
    int64_t bytes, first;
};

static struct extent extent_of(const struct plane *plane, int64_t row, int64_t column, int64_t size) {
    int64_t down = (plane->rows - 1) * row * size, across = (plane->columns - 1) * column * size;
    return (struct extent){llabs(down) + llabs(across) + size, -min_i64(down, 0) - min_i64(across, 0)};
}

/* As floats, some of these are signalling NaNs and subnormals, which must pass unchanged. */
static uint8_t noise[FENCED_BYTES + 1];

static int make_noise(void **state) {
    (void)state;
    for (uint32_t i = 0, seed = 1; i < sizeof noise; i++)
        noise[i] = (uint8_t)((seed = seed * 1664525 + 1013904223) >> 24);
    return 0;
}

static void check_size(const struct plane *plane, int64_t size) {
    static uint8_t expected[FENCED_BYTES];
    struct extent written = extent_of(plane, plane->to_row, plane->to_column, size),
                  read = extent_of(plane, plane->from_row, plane->from_column, size);
    memcpy(expected, noise + 1, (size_t)written.bytes);
    for (int64_t row = 0; row < plane->rows; row++)
        for (int64_t column = 0; column < plane->columns; column++)
            memcpy(expected + written.first + (row * plane->to_row + column * plane->to_column) * size,
                   noise + read.first + (row * plane->from_row + column * plane->from_column) * size,
                   (size_t)size);
    const struct isa *isa;
    for (int index = 0; (isa = isa_available(index)); index++) {
        for (int at_end = 0; at_end < 2; at_end++) {
            uint8_t *to = memcpy(fenced(TO, written.bytes, at_end), noise + 1, (size_t)written.bytes);
            uint8_t *from = memcpy(fenced(FROM, read.bytes, at_end), noise, (size_t)read.bytes);
            copy_plane(isa, to + written.first, from + read.first, plane, size);
            if (memcmp(to, expected, (size_t)written.bytes) != 0)
                fail_msg("on %s, %d by %d elements of %d bytes, with source strides %d and %d, are wrong",
                         isa->name, (int)plane->rows, (int)plane->columns, (int)size, (int)plane->from_row,
                         (int)plane->from_column);
        }
    }
}

static void check(struct plane plane) {
    for (int64_t size = 1; size <= 16; size *= 2)
        check_size(&plane, size);
}

/* A step of 0 fills, and one of -1 reverses. */
static void rows_of_every_length_and_step_are_whole(void **state) {
    (void)state;
    for (int64_t step = -2; step <= 4; step++)
        for (int64_t columns = 1; columns <= 2 * LONGEST; columns++)
            for (int64_t rows = 1; rows <= 3; rows += 2)
                check((struct plane){rows, columns, columns + GAP, 1, columns * llabs(step) + 2, step});
}

static void long_rows_are_whole(void **state) {
    (void)state;
    for (int64_t step = -1; step <= 3; step++)
        for (int64_t columns = 250; columns <= 260; columns++)
            check((struct plane){2, columns, columns + GAP, 1, 3 * columns, step});
}

static void rows_may_repeat_or_run_backwards(void **state) {
    (void)state;
    for (int64_t columns = 1; columns <= LONGEST; columns++) {
        check((struct plane){4, columns, columns, 1, 0, 1});
        check((struct plane){99, columns, columns, 1, 0, 1});
        check((struct plane){4, columns, columns, 1, 0, 0});
        check((struct plane){4, columns, columns, 1, -columns, 1});
        check((struct plane){4, columns, columns, 1, -columns, -1});
    }
}

/* Into dense rows of two to four columns, it is an interleaving. */
static void transpositions_of_every_size_are_whole(void **state) {
    (void)state;
    for (int64_t rows = 1; rows <= LONGEST; rows++)
        for (int64_t columns = 1; columns <= LONGEST; columns++)
            for (int64_t gap = 0; gap <= GAP; gap += GAP)
                check((struct plane){rows, columns, columns + gap, 1, 1, rows + gap});
}

/* As pixels go to planes, all their channels or the first few. */
static void dense_groups_are_dealt_out(void **state) {
    (void)state;
    for (int64_t ways = 2; ways <= 5; ways++)
        for (int64_t rows = 1; rows <= ways + 1; rows++)
            for (int64_t columns = 1; columns <= 2 * LONGEST; columns++)
                check((struct plane){rows, columns, columns + GAP, 1, 1, ways});
}

static void each_element_may_fill_a_short_row(void **state) {
    (void)state;
    for (int64_t rows = 1; rows <= LONGEST; rows++)
        for (int64_t columns = 2; columns <= 9; columns++)
            check((struct plane){rows, columns, columns, 1, 1, 0});
}

static void scattering_leaves_the_gaps_alone(void **state) {
    (void)state;
    for (int64_t columns = 1; columns <= LONGEST; columns++) {
        check((struct plane){9, columns, 2 * columns + 1, 2, columns, 1});
        check((struct plane){9, columns, 1, 9 + GAP, columns, 1});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_every_length_and_step_are_whole),
        cmocka_unit_test(long_rows_are_whole),
        cmocka_unit_test(rows_may_repeat_or_run_backwards),
        cmocka_unit_test(transpositions_of_every_size_are_whole),
        cmocka_unit_test(dense_groups_are_dealt_out),
        cmocka_unit_test(each_element_may_fill_a_short_row),
        cmocka_unit_test(scattering_leaves_the_gaps_alone),
    };
    return cmocka_run_group_tests(tests, make_noise, NULL);
}
