/* Finding whether addresses lie in a pool, without a walk over its chunks for each. */
#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PLOT = 1 << 20, OBJECT = 100 << 10, CHUNKS = 3 };

static _Alignas(MEMORY_ALIGNMENT) char ground[2 * CHUNKS + 1][PLOT];

/* Takes the odd plots, out of order. */
static void *take_plot(void *taken, size_t size, size_t alignment) {
    (void)size, (void)alignment;
    return ground[1 + 2 * (2 * ++*(int *)taken % CHUNKS)];
}

static void a_gap_reaches_the_chunks_on_both_sides_and_no_further(void **state) {
    (void)state;
    int taken = 0;
    struct pool pool = {.allocator = {take_plot, NULL, &taken}};
    char *objects[CHUNKS];
    for (int i = 1; i <= CHUNKS; i++)
        objects[2 * i % CHUNKS] = pool_allocate(&pool, OBJECT, 1);
    for (int i = 0; i <= CHUNKS; i++) {
        struct gap gap = {0, UINTPTR_MAX};
        assert_false(pool_holds(&pool, ground[2 * i], &gap));
        assert_int_equal(gap.start, i ? (uintptr_t)objects[i - 1] + OBJECT : 0);
        assert_int_equal(gap.end, i < CHUNKS ? (uintptr_t)objects[i] : UINTPTR_MAX);
        assert_true(!i || pool_holds(&pool, objects[i - 1] + OBJECT - 1, &gap));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gap_reaches_the_chunks_on_both_sides_and_no_further)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
