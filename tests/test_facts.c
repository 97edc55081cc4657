/* Facts and symbolic dimensions: tables of cases, and seeded tests of their laws. */
#include "graph/fact.h"

#include <onnxrun/facts.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static int64_t random_below(uint64_t *state, int64_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*state >> 33) % limit;
}

static orun_scope *new_scope(void) {
    orun_scope *scope;
    assert_int_equal(orun_scope_create(NULL, &scope, NULL), ORUN_OK);
    return scope;
}

static const orun_fact *parse(orun_scope *scope, const char *text) {
    const orun_fact *fact;
    orun_error error;
    if (orun_fact_parse(scope, text, &fact, &error) != ORUN_OK)
        fail_msg("%s", error.message);
    return fact;
}

static struct text text_of(const orun_fact *fact) {
    struct text text;
    assert_true(orun_fact_print(fact, text.chars, sizeof text.chars) < sizeof text.chars);
    return text;
}

static void facts_print_as_they_were_written(void **state) {
    (void)state;
    static const char *const cases[] = {
        "?",
        "float32",
        "float32[]",
        "?[2,3]",
        "float32[1,?,N,(H+1)/2]",
        "int64[N*S,past+S,min(S,512)]",
        "sequence<?>",
        "sequence<float32[?,3]>",
        "optional<?>",
        "optional<sequence<int64[]>>",
        "map<string,float32>",
        "sequence<map<int64,float32[]>>",
        "bool['batch size',2*'a+b']",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        orun_scope *scope = new_scope();
        parse(scope, "?[N,past,S]"); /* symbols print in order of first mention */
        assert_string_equal(text_of(parse(scope, cases[i])).chars, cases[i]);
        orun_scope_free(scope);
    }
}

static void bad_text_is_refused_with_its_position(void **state) {
    (void)state;
    static const struct {
        const char *text, *position;
    } cases[] = {
        {"", "character 1:"},
        {"float33", "character 1:"},
        {"int8[1,]", "character 8:"},
        {"int8[1", "character 7:"},
        {"int8[-1]", "character 6:"},
        {"int8[min(N)]", "character 11:"},
        {"int8[2]x", "character 8:"},
        {"int8['N]", "character 6:"},
        {"sequence<int8", "character 14:"},
        {"?[99999999999999999999]", "character 3:"},
        {"?[1,1,1,1,1,1,1,1,1,1,1,1,1]", "character 27:"},
    };
    orun_scope *scope = new_scope();
    const orun_fact *fact;
    orun_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(orun_fact_parse(scope, cases[i].text, &fact, &error), ORUN_ERROR_ARGUMENT);
        if (!strstr(error.message, cases[i].position))
            fail_msg("%s", error.message);
    }
    static char deep[100000] = "?[";
    memset(deep + 2, '(', sizeof deep - 3);
    assert_int_equal(orun_fact_parse(scope, deep, &fact, &error), ORUN_ERROR_ARGUMENT);
    orun_scope_free(scope);
}

static void expressions_take_their_simplest_form(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"S+N-S", "N"},
        {"(N+1)*(N-1)", "N*N-1"},
        {"N*S*384/(N*32)", "12*S"},
        {"N*S*4/(N*8)", "S/2"},
        {"(N*S+N*H)/(H+S)", "N"},
        {"N/S", "N/S"},
        {"(H+2-3)/2+1", "(H+1)/2"},
        {"((H+1)/2+1)/2", "(H+3)/4"},
        {"(4*H+2)/8", "H/2"},
        {"2*(H/2)/2", "H/2"},
        {"min(S,9223372036854775807)", "S"},
        {"min(N*S,9223372036854775807)", "N*S"},
        {"max(S-9223372036854775807,0)", "0"},
        {"max(S,0)", "S"},
        {"min(min(512,S),512)", "min(S,512)"},
        {"min(min(S,512),256)", "min(S,256)"},
        {"min(S/2,S)", "S/2"},
        {"max(S-min(S,1),0)", "S-min(S,1)"},
        {"min(S,3)/4", "0"},
        {"N+?", "?"},
        {"N/0", "?"},
        {"N*9223372036854775807*2", "?"},
        {"N*N*N*N*N*N", "?"},
    };
    orun_scope *scope = new_scope();
    parse(scope, "?[N,S,H]");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text;
        print(&(struct printer){text.chars, sizeof text.chars, 0}, "?[%s]", cases[i][0]);
        orun_fact_print_dim(parse(scope, text.chars), 0, text.chars, sizeof text.chars);
        assert_string_equal(text.chars, cases[i][1]);
    }
    orun_scope_free(scope);
}

static void broadcasting_gives_only_what_must_hold(void **state) {
    (void)state;
    static const char *const cases[] = {
        "?[S,min(S,512),S]", "?[N,S,?]", "?[?,4,4]", "?[N,4,4]",     "?[N,0,0]",
        "?[N,1,N]",          "?[?,1,?]", "?[N,?,?]", "?[N+2,?,N+2]", "?[N,N+S,?]",
    };
    orun_scope *scope = new_scope();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const orun_fact *triple = parse(scope, cases[i]);
        const int64_t *dims = triple->fact.shape.dims;
        assert_int_equal(dim_broadcast(triple->symbols, dims[0], dims[1]), dims[2]);
        assert_int_equal(dim_broadcast(triple->symbols, dims[1], dims[0]), dims[2]);
    }
    orun_scope_free(scope);
}

static void meets_bind_symbols_or_fail_and_bind_nothing(void **state) {
    (void)state;
    static const struct {
        const char *a, *b, *meet, *symbols; /* N and S afterwards */
    } cases[] = {
        {"?[2,?]", "float32[?,3]", "float32[2,3]", "?[N,S]"},
        {"?[N,N]", "?[?,3]", "?[3,3]", "?[3,S]"},
        {"?[N]", "?[S]", "?[N]", "?[N,N]"},
        {"?[2*N+1]", "?[7]", "?[7]", "?[3,S]"},
        {"?[S+1]", "?[N]", "?[S+1]", "?[S+1,S]"},
        {"?[(N+1)/2]", "?[4]", "?[4]", "?[N,S]"},
        {"optional<int8>", "int8[2]", "int8[2]", "?[N,S]"},
        {"?", "optional<int8>", "optional<int8>", "?[N,S]"},
        {"?[N,N]", "?[2,3]", NULL, "?[N,S]"},
        {"?[2*N]", "?[7]", NULL, "?[N,S]"},
        {"?[N+2]", "?[1]", NULL, "?[N,S]"},
        {"?[N]", "?[N,1]", NULL, "?[N,S]"},
        {"int8[N]", "uint8[2]", NULL, "?[N,S]"},
        {"sequence<int8>", "int8", NULL, "?[N,S]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        orun_scope *scope = new_scope();
        const orun_fact *symbols = parse(scope, "?[N,S]"), *meet;
        orun_status status =
            orun_fact_meet(scope, parse(scope, cases[i].a), parse(scope, cases[i].b), &meet, NULL);
        assert_int_equal(status, cases[i].meet ? ORUN_OK : ORUN_ERROR_MODEL);
        if (cases[i].meet)
            assert_string_equal(text_of(meet).chars, cases[i].meet);
        assert_string_equal(text_of(symbols).chars, cases[i].symbols);
        orun_scope_free(scope);
    }
}

static void consistency_is_not_transitive(void **state) {
    (void)state;
    orun_scope *scope = new_scope();
    const orun_fact *two = parse(scope, "?[2]"), *dyn = parse(scope, "?[?]"), *three = parse(scope, "?[3]");
    assert_true(orun_fact_consistent(two, dyn) && orun_fact_consistent(dyn, three));
    assert_false(orun_fact_consistent(two, three));
    assert_true(orun_fact_more_precise(two, dyn));
    assert_false(orun_fact_more_precise(dyn, two));
    orun_scope_free(scope);
}

static const orun_fact *random_fact(orun_scope *scope, uint64_t *seed) {
    static const char *const types[] = {"?", "?", "float32", "float32", "int64"};
    static const char *const dims[] = {"?", "?", "2", "3", "N", "S", "N+1"};
    struct text text;
    struct printer printer = {text.chars, sizeof text.chars, 0};
    bool optional = random_below(seed, 6) == 0, sequence = random_below(seed, 8) == 0;
    print(&printer, "%s%s%s", optional ? "optional<" : "", sequence ? "sequence<" : "",
          types[random_below(seed, COUNT_OF(types))]);
    int64_t rank = min_i64(random_below(seed, 6) - 1, 2);
    for (int64_t axis = 0; axis < rank; axis++)
        print(&printer, "%s%s", axis ? "," : "[", dims[random_below(seed, COUNT_OF(dims))]);
    print(&printer, "%s%.*s", rank > 0 ? "]" : rank ? "" : "[]", optional + sequence, ">>");
    return parse(scope, text.chars);
}

static void the_three_relations_keep_their_laws(void **state) {
    (void)state;
    uint64_t seed = 1;
    int chains = 0, lower_bounds = 0;
    for (int round = 0; round < 50000; round++) {
        orun_scope *scope = new_scope();
        const orun_fact *a = random_fact(scope, &seed), *b = random_fact(scope, &seed), *meet;
        const orun_fact *c = random_fact(scope, &seed);
        bool consistent = orun_fact_consistent(a, b);
        bool below_both = orun_fact_more_precise(c, a) && orun_fact_more_precise(c, b);
        assert_true(orun_fact_consistent(a, a) && orun_fact_more_precise(a, a));
        assert_int_equal(consistent, orun_fact_consistent(b, a));
        if (orun_fact_more_precise(a, b) && orun_fact_more_precise(b, c)) {
            assert_true(consistent && orun_fact_more_precise(a, c));
            chains++;
        }
        if (orun_fact_meet(scope, a, b, &meet, NULL) == ORUN_OK) {
            assert_true(consistent && orun_fact_more_precise(meet, a) && orun_fact_more_precise(meet, b));
            assert_true(!below_both || orun_fact_more_precise(c, meet));
            lower_bounds += below_both;
        } else {
            assert_false(below_both);
        }
        orun_scope_free(scope);
    }
    assert_true(chains > 100 && lower_bounds > 100);
}

enum { SYMBOL_COUNT = 3, POINT_COUNT = 8 };

/* An expression, and its value by plain arithmetic at some sizes of the symbols. */
struct sample {
    int64_t dim;
    int64_t values[POINT_COUNT];
};

struct sampler {
    uint64_t seed;
    struct symbols *symbols;
    struct sample leaves[SYMBOL_COUNT];
};

static int64_t plain_floor(int64_t a, int64_t b) {
    return a / b - (a % b && (a < 0) != (b < 0));
}

static struct sample random_sample(struct sampler *sampler, int depth) {
    static int64_t (*const operations[])(struct symbols *, int64_t, int64_t) = {
        dim_add, dim_subtract, dim_multiply, dim_min, dim_max, dim_divide, dim_divide_up};
    if (!depth || random_below(&sampler->seed, 4) == 0) {
        struct sample number = {.dim = random_below(&sampler->seed, 9) - 2};
        for (int point = 0; point < POINT_COUNT; point++)
            number.values[point] = number.dim;
        return random_below(&sampler->seed, 2) ? number
                                               : sampler->leaves[random_below(&sampler->seed, SYMBOL_COUNT)];
    }
    struct sample a = random_sample(sampler, depth - 1), b = random_sample(sampler, depth - 1);
    int64_t choice = random_below(&sampler->seed, COUNT_OF(operations));
    struct sample result = {.dim = operations[choice](sampler->symbols, a.dim, b.dim)};
    for (int point = 0; point < POINT_COUNT; point++) {
        int64_t x = a.values[point], y = b.values[point];
        if (!y && choice >= 5)
            return a;
        const int64_t plain[] = {x + y,
                                 x - y,
                                 x * y,
                                 min_i64(x, y),
                                 max_i64(x, y),
                                 y ? plain_floor(x, y) : 0,
                                 y ? -plain_floor(-x, y) : 0};
        result.values[point] = plain[choice];
    }
    return result.dim == DIM_DYN ? a : result;
}

static int64_t value_at(struct sampler *sampler, int64_t dim, int point) {
    for (int i = 0; i < SYMBOL_COUNT; i++) {
        int64_t meet;
        assert_true(dim_meet(sampler->symbols, sampler->leaves[i].dim, sampler->leaves[i].values[point], true,
                             &meet));
    }
    int64_t value = dim_resolve(sampler->symbols, dim);
    symbols_unbind(sampler->symbols, 0);
    return value;
}

static int64_t printed_and_parsed(struct symbols *symbols, int64_t dim) {
    char text[2048];
    dim_print(symbols, dim, &(struct printer){text, sizeof text, 0});
    const char *cursor = text;
    assert_true(dim_parse(symbols, &cursor, &dim) && !*cursor);
    return dim;
}

static void check_pair(struct sampler *sampler, const struct sample *a, const struct sample *b) {
    struct symbols *symbols = sampler->symbols;
    bool at_most = dim_at_most(symbols, a->dim, b->dim), differ = dim_differ(symbols, a->dim, b->dim);
    int64_t broadcast = dim_broadcast(symbols, a->dim, b->dim), again = printed_and_parsed(symbols, a->dim);
    for (int point = 0; point < POINT_COUNT; point++) {
        int64_t x = a->values[point], y = b->values[point], meet;
        assert_int_equal(value_at(sampler, a->dim, point), x);
        assert_int_equal(value_at(sampler, again, point), x);
        assert_true((!at_most || x <= y) && (!differ || x != y));
        if (broadcast != DIM_DYN && x >= 0 && y >= 0 && (x == y || x == 1 || y == 1))
            assert_int_equal(value_at(sampler, broadcast, point), x == 1 ? y : x);
        if (x == y) { /* what a true equation binds must leave this point possible */
            assert_true(dim_meet(symbols, a->dim, b->dim, true, &meet));
            assert_int_equal(value_at(sampler, meet, point), x);
        }
    }
}

static void the_algebra_agrees_with_plain_arithmetic(void **state) {
    (void)state;
    struct sampler sampler = {.seed = 2};
    for (int round = 0; round < 20000; round++) {
        struct pool pool = {.allocator = allocator_or_default(NULL)};
        sampler.symbols = symbols_create(&pool);
        for (int i = 0; i < SYMBOL_COUNT; i++) {
            sampler.leaves[i].dim = dim_symbol(sampler.symbols, (char[]){(char)('A' + i), 0});
            for (int point = 0; point < POINT_COUNT; point++)
                sampler.leaves[i].values[point] = random_below(&sampler.seed, 3 + point) + round % 2;
        }
        struct sample a = random_sample(&sampler, 4), b = random_sample(&sampler, 2);
        check_pair(&sampler, &a, &b);
        pool_release(&pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_print_as_they_were_written),
        cmocka_unit_test(bad_text_is_refused_with_its_position),
        cmocka_unit_test(expressions_take_their_simplest_form),
        cmocka_unit_test(broadcasting_gives_only_what_must_hold),
        cmocka_unit_test(meets_bind_symbols_or_fail_and_bind_nothing),
        cmocka_unit_test(consistency_is_not_transitive),
        cmocka_unit_test(the_three_relations_keep_their_laws),
        cmocka_unit_test(the_algebra_agrees_with_plain_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
