/* run_optimized ISA,ISA... CASE... holds each case, optimized for each instruction set, against its
 * unoptimized run on the portable kernels. Its lines, which tests/graphs/run.py reads, have three fields
 * between tabs:
 *
 *     begun      CASE
 *     differs    CASE     how
 *     refused    CASE     why the yardstick cannot run it
 *     rewrite    NAME     how often it fired
 *     kernel     NAME     how often it ran */
#include "cases.h"
#include "kernels/crossed.h"
#include "optimize/rewrite.h"

#include <math.h>

enum { MOST_ISAS = 4, MOST_KERNELS = 256 };

/* The linker sends each call of a rewrite through here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-*) */
#define REWRITE(name, ...)                                                     \
    static long fired_##name;                                                  \
    rewrite __real_rewrite_##name, __wrap_rewrite_##name;                      \
    void __wrap_rewrite_##name(struct rewriter *rewriter, struct node *root) { \
        __real_rewrite_##name(rewriter, root);                                 \
        fired_##name += rewriter->fired;                                       \
    }
#include "optimize/rewrites.inc"
#undef REWRITE

/* A profile does not tell this product from the plain one. */
static long crossed_products;
__typeof__(crossed_panels) __real_crossed_panels, __wrap_crossed_panels;
void __wrap_crossed_panels(const struct isa *isa, const struct product *product, int64_t first, int64_t end) {
    crossed_products++;
    __real_crossed_panels(isa, product, first, end);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-*) */

static struct {
    char name[64];
    long count;
} kernels[MOST_KERNELS];

struct way {
    const char *isa;
    orun_model *model;
    orun_session *session;
    bool spreads; /* it has run a kernel that may spread NaN and infinity */
    orun_status status;
    orun_error error;
};

static void count_kernel(void *context, const orun_step_event *event) {
    int i = 0;
    while (i < MOST_KERNELS - 1 && kernels[i].count && strcmp(kernels[i].name, event->kernel) != 0)
        i++;
    if (!kernels[i].count++)
        snprintf(kernels[i].name, sizeof kernels[i].name, "%s", event->kernel);
    ((struct way *)context)->spreads |= strcmp(event->kernel, "winograd") == 0;
}

static void open_way(struct way *way, const struct test_case *test, bool optimized) {
    const orun_options options = {.isa = way->isa, .no_optimize = !optimized};
    if (!(way->status = orun_model_load(test->model, &options, &way->model, &way->error)))
        way->status = orun_session_create(way->model, &(orun_session_options){.threads = 1}, &way->session,
                                          &way->error);
    if (way->session && optimized)
        orun_set_profiler(way->session, count_kernel, way);
}

static void run_way(struct way *way, const struct data_set *set) {
    way->spreads = false;
    if (way->session && !(way->status = feed(way->model, way->session, set, &way->error)))
        way->status = orun_run(way->session, &way->error);
}

static double *as_reals(const orun_value *value) {
    size_t count = (size_t)orun_shape_count(&value->shape);
    double *reals = calloc(count + 1, sizeof *reals);
    require(reals && (!count || !orun_convert(ORUN_FLOAT64, reals, value->type, value->data, count, NULL)),
            "an output", "is not numbers");
    return reals;
}

/* Rounding is relative to the terms of a sum and not to the sum, so it is measured against the largest
 * element. It may tip a byte to its neighbour. */
static double allowance(const struct way *way, orun_type type, const double *expected, int64_t count) {
    if (!type_in(type, FLOATS))
        return type_in(type, BYTE_INTEGERS);
    double largest = 1;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(expected[i]) && fabs(expected[i]) > largest ? fabs(expected[i]) : largest;
    return largest * strtod(metadata_of(way->model, "tolerance"), NULL);
}

static bool agrees(double expected, double got, double allowed, bool spreads) {
    return expected == got || fabs(expected - got) <= allowed || (isnan(expected) && isnan(got)) ||
           (spreads && !isfinite(got));
}

/* Describes a difference as the way's error. */
static orun_status compare(struct way *way, const char *name, const orun_value *wanted,
                           const orun_value *given) {
    if (wanted->type != given->type || !shape_equal(&wanted->shape, &given->shape))
        return FAIL(&way->error, ORUN_ERROR_MODEL, "%s has another type or shape", name);
    double *expected = as_reals(wanted), *got = as_reals(given);
    int64_t count = orun_shape_count(&wanted->shape), i = 0;
    double allowed = allowance(way, wanted->type, expected, count);
    while (i < count && agrees(expected[i], got[i], allowed, way->spreads))
        i++;
    if (i < count)
        snprintf(way->error.message, sizeof way->error.message, "%s[%lld] is %g, not %g", name, (long long)i,
                 got[i], expected[i]);
    free(expected), free(got);
    return i < count ? ORUN_ERROR_MODEL : ORUN_OK;
}

static bool matches(struct way *way, const struct way *yardstick) {
    size_t count;
    const orun_port *outputs = orun_model_outputs(yardstick->model, &count);
    for (size_t i = 0; !way->status && i < count; i++)
        way->status =
            compare(way, outputs[i].name, orun_output(yardstick->session, i), orun_output(way->session, i));
    return !way->status;
}

static bool check_set(const struct test_case *test, int set, struct way *ways) {
    for (struct way *way = ways; way->isa; way++) {
        run_way(way, &test->sets[set]);
        if (way == ways ? way->status != ORUN_OK : !matches(way, ways)) {
            printf("%s\t%s\tset %d on %s: %.*s\n", way == ways ? "refused" : "differs", test->folder, set,
                   way->isa, (int)strcspn(way->error.message, "\n"), way->error.message);
            return false;
        }
    }
    return true;
}

/* The first set comes again at the end, when its plan is already there. */
static void check_case(const char *folder, char *const *isas) {
    struct test_case test;
    struct way ways[MOST_ISAS + 2] = {{.isa = "scalar"}};
    printf("begun\t%s\t\n", folder);
    fflush(stdout);
    case_open(&test, folder);
    for (int i = 0; isas[i]; i++)
        ways[i + 1].isa = isas[i];
    for (struct way *way = ways; way->isa; way++)
        open_way(way, &test, way != ways);
    for (int turn = 0; turn <= test.set_count && check_set(&test, turn % test.set_count, ways);)
        turn++;
    for (struct way *way = ways; way->isa; way++) {
        orun_session_free(way->session);
        orun_model_free(way->model);
    }
    case_close(&test);
}

int main(int count, char **arguments) {
    require(count > 1, "usage", "run_optimized ISA,ISA... CASE...");
    char *isas[MOST_ISAS + 1] = {0};
    for (int i = 0; i < MOST_ISAS; i++)
        isas[i] = strsep(&arguments[1], ",");
    for (int i = 2; i < count; i++)
        check_case(arguments[i], isas);
#define REWRITE(name, ...) printf("rewrite\t" #name "\t%ld\n", fired_##name);
#include "optimize/rewrites.inc"
#undef REWRITE
    for (int i = 0; i < MOST_KERNELS && kernels[i].count; i++)
        printf("kernel\t%s\t%ld\n", kernels[i].name, kernels[i].count);
    printf("kernel\tcrossed\t%ld\n", crossed_products);
    return EXIT_SUCCESS;
}
