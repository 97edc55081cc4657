/* The laws of the lattice of types, and its table of pairs. */
#include "base/promotion.h"

#include "base/memory.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LATTICE (FLOATS | INTEGERS | COMPLEXES | TYPE(BOOL) | WEAK_TYPES)
#define FOR_EACH_TYPE(each, set)                                  \
    for (orun_type each = 0; (each) <= ORUN_WEAK_FLOAT; (each)++) \
        if (type_in(each, set))

/* ORUN_DYN_TYPE for an error. */
static orun_type result_of(const orun_type *types, size_t count) {
    orun_type result;
    orun_result_type(types, count, &result, NULL);
    return result;
}

#define RESULT(...) result_of((orun_type[]){__VA_ARGS__}, COUNT_OF(((orun_type[]){__VA_ARGS__})))

static bool at_most(orun_type low, orun_type high) {
    return type_in(high, types_above(low));
}

static void the_lattice_has_no_cycle(void **state) {
    (void)state;
    FOR_EACH_TYPE (a, LATTICE)
        FOR_EACH_TYPE (b, LATTICE)
            assert_int_equal(at_most(a, b) && at_most(b, a), a == b);
}

static void each_pair_has_one_least_bound(void **state) {
    (void)state;
    FOR_EACH_TYPE (a, LATTICE)
        FOR_EACH_TYPE (b, LATTICE) {
            type_set bounds = types_above(a) & types_above(b), least = 0;
            FOR_EACH_TYPE (bound, bounds)
                least |= (type_set)((types_above(bound) & bounds) == bounds) << bound;
            orun_type found;
            assert_int_equal(types_bound((type_set)1 << a | (type_set)1 << b, &found, NULL), ORUN_OK);
            assert_int_equal(least, (type_set)1 << found);
        }
}

static void the_order_of_the_arguments_does_not_matter(void **state) {
    (void)state;
    FOR_EACH_TYPE (a, ALL_TYPES | WEAK_TYPES)
        FOR_EACH_TYPE (b, ALL_TYPES | WEAK_TYPES)
            FOR_EACH_TYPE (c, ALL_TYPES | WEAK_TYPES) {
                assert_int_equal(RESULT(a, b, c), RESULT(b, a, c));
                assert_int_equal(RESULT(a, b, c), RESULT(b, c, a));
            }
}

static void a_weak_result_is_made_strong_only_at_the_end(void **state) {
    (void)state;
    assert_int_equal(RESULT(ORUN_UINT64, ORUN_INT8), ORUN_FLOAT32);
    assert_int_equal(RESULT(ORUN_UINT64, ORUN_INT8, ORUN_FLOAT16), ORUN_FLOAT16);
    assert_int_equal(RESULT(ORUN_FLOAT16, ORUN_WEAK_FLOAT), ORUN_FLOAT16);
    assert_int_equal(RESULT(ORUN_BOOL, ORUN_WEAK_INT), ORUN_INT32);
    assert_int_equal(RESULT(ORUN_BOOL, ORUN_WEAK_INT, ORUN_UINT8), ORUN_UINT8);
    assert_int_equal(result_of(NULL, 0), ORUN_FLOAT32);
}

static void types_outside_the_lattice_mix_only_with_themselves(void **state) {
    (void)state;
    FOR_EACH_TYPE (a, ALL_TYPES & ~LATTICE)
        FOR_EACH_TYPE (b, ALL_TYPES | WEAK_TYPES)
            assert_int_equal(RESULT(a, b), a == b ? a : ORUN_DYN_TYPE);
    orun_error error;
    orun_type result;
    assert_int_equal(orun_result_type((orun_type[]){ORUN_INT4, ORUN_INT8}, 2, &result, &error),
                     ORUN_ERROR_ARGUMENT);
    assert_string_equal(error.message, "int8 and int4 have no common type; cast one of them");
    assert_int_equal(RESULT(ORUN_DYN_TYPE, ORUN_INT8), ORUN_DYN_TYPE);
    assert_int_equal(RESULT((orun_type)77), ORUN_DYN_TYPE);
}

static orun_type type_named(const char *name) {
    return strcmp(name, "weak_int") == 0     ? ORUN_WEAK_INT
           : strcmp(name, "weak_float") == 0 ? ORUN_WEAK_FLOAT
                                             : orun_type_from_name(name);
}

static void every_pair_matches_the_shared_table(void **state) {
    (void)state;
    enum { SIDE = 17 };
    char path[4096], word[32];
    (void)snprintf(path, sizeof path, "%s/promotion.tsv",
                   getenv("ORUN_SHARED") ? getenv("ORUN_SHARED") : "../shared");
    FILE *file = fopen(path, "r");
    if (!file)
        skip();
    orun_type table[1 + SIDE][1 + SIDE];
    for (int row = 0; row <= SIDE; row++)
        for (int column = 0; column <= SIDE; column++) {
            assert_int_equal(fscanf(file, "%31s", word), 1);
            table[row][column] = type_named(word);
            if (row && column)
                assert_string_equal(orun_type_name(RESULT(table[row][0], table[0][column])), word);
        }
    assert_int_equal(fclose(file), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lattice_has_no_cycle),
        cmocka_unit_test(each_pair_has_one_least_bound),
        cmocka_unit_test(the_order_of_the_arguments_does_not_matter),
        cmocka_unit_test(a_weak_result_is_made_strong_only_at_the_end),
        cmocka_unit_test(types_outside_the_lattice_mix_only_with_themselves),
        cmocka_unit_test(every_pair_matches_the_shared_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
