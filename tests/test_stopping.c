/* Stopping a run that would never end, the signals that workers take, and the CPUs of a control group. */
#include "base/cgroup.h"
#include "base/threads.h"
#include "models.h"

#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

struct fixture {
    orun_model *model;
    orun_session *session;
    orun_error error;
    int64_t turns;
    atomic_int questions;
};

/* A Loop that only hands on its value. */
static void start(struct fixture *f, double timeout) {
    static const float x = 3;
    Onnx__NodeProto *loop = node_of("Loop", "n - x", "y");
    ATTRIBUTE(loop, "body", GRAPH)->g = GRAPH("i go a", "go a", node_of("Identity", "i", "unread"));
    assert_int_equal(load_draft(GRAPH("n x", "y", loop), NULL, &f->model, NULL), ORUN_OK);
    orun_session_options options = {.threads = 1, .timeout = timeout};
    assert_int_equal(orun_session_create(f->model, &options, &f->session, NULL), ORUN_OK);
    f->turns = INT64_MAX;
    orun_set_input(f->session, "n", &(orun_value){.type = ORUN_INT64, .data = &f->turns}, NULL);
    orun_set_input(f->session, "x", &(orun_value){.type = ORUN_FLOAT32, .data = &x}, NULL);
}

static void stops_and_still_works(struct fixture *f, const char *reason, int64_t turns_afterwards) {
    assert_int_equal(orun_run(f->session, &f->error), ORUN_ERROR_STOPPED);
    assert_non_null(strstr(f->error.message, reason));
    assert_null(orun_output(f->session, 0));
    f->turns = turns_afterwards;
    orun_set_watcher(f->session, NULL, NULL);
    assert_int_equal(orun_run(f->session, &f->error), ORUN_OK);
    assert_true(*(const float *)orun_output(f->session, 0)->data == 3);
}

static void finish(struct fixture *f) {
    orun_session_free(f->session);
    orun_model_free(f->model);
}

static void a_timeout_stops_a_run(void **state) {
    (void)state;
    struct fixture f = {0};
    start(&f, 0.01);
    stops_and_still_works(&f, "timeout of 0.01 s", 2);
    finish(&f);
}

static bool is_second_question(void *fixture) {
    return ++((struct fixture *)fixture)->questions == 2;
}

static void a_watcher_stops_a_run(void **state) {
    (void)state;
    struct fixture f = {0};
    start(&f, 0);
    orun_set_watcher(f.session, is_second_question, &f);
    stops_and_still_works(&f, "cancelled", 10000);
    assert_int_equal(f.questions, 2);
    finish(&f);
}

static bool note_question(void *fixture) {
    ((struct fixture *)fixture)->questions++;
    return false;
}

static void *cancel_once_it_runs(void *fixture) {
    struct fixture *f = fixture;
    while (!f->questions)
        usleep(1000);
    orun_cancel(f->session);
    return NULL;
}

static void another_thread_cancels_one_run(void **state) {
    (void)state;
    struct fixture f = {0};
    start(&f, 0);
    orun_set_watcher(f.session, note_question, &f);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_once_it_runs, &f), 0);
    stops_and_still_works(&f, "cancelled", 10000);
    pthread_join(thread, NULL);
    finish(&f);
}

/* Writes a file and the folders above it, and later removes them all. */
static void put(const char *root, const char *name, const char *text, bool removing) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    if (removing) {
        while (strlen(path) > strlen(root) && remove(path) == 0)
            *strrchr(path, '/') = 0;
        return;
    }
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

#define TEN_TIMES(text) text text text text text text text text text text

static void the_tightest_quota_counts(void **state) {
    (void)state;
    static const struct {
        int cpus;
        const char *files[3][2];
    } cases[] = {
        {INT_MAX, {{0}}},
        {INT_MAX, {{"self", "0::/a\n"}, {"a/cpu.max", "max 100000\n"}}},
        {2, {{"self", "0::/\n"}, {"cpu.max", "150000 100000\n"}}},
        {1, {{"self", "0::/a/b\n"}, {"a/b/cpu.max", "800000 100000\n"}, {"a/cpu.max", "5000 100000\n"}}},
        {3, {{"self", "0::/a:b\n"}, {"a:b/cpu.max", "30000 10000\n"}, {"cpu.max", "900000 100000\n"}}},
        {4,
         {{"self", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n"},
          {"cpu/cpu.cfs_quota_us", "200000\n"},
          {"cpu/cpu.cfs_period_us", "50000\n"}}},
        {2,
         {{"self", TEN_TIMES("9:pids:" TEN_TIMES("/kubepods-burstable-pod0") "\n") "0::/\n"},
          {"cpu.max", "2 1\n"}}},
        {INT_MAX,
         {{"self", "4:cpu:/\n"}, {"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
    };
    char root[] = "/tmp/onnx-run-XXXXXX", self[64];
    assert_non_null(mkdtemp(root));
    snprintf(self, sizeof self, "%s/self", root);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int file = 0; file < 3 && cases[i].files[file][0]; file++)
            put(root, cases[i].files[file][0], cases[i].files[file][1], false);
        assert_int_equal(cgroup_cpu_limit(self, root), cases[i].cpus);
        for (int file = 0; file < 3 && cases[i].files[file][0]; file++)
            put(root, cases[i].files[file][0], NULL, true);
    }
    rmdir(root);
}

struct mask_report {
    sigset_t blocked;
    atomic_int unfinished;
};

static void report_mask(void *argument, int thread) {
    struct mask_report *report = argument;
    if (thread && atomic_load(&report->unfinished)) {
        pthread_sigmask(SIG_BLOCK, NULL, &report->blocked);
        atomic_store(&report->unfinished, 0);
    }
}

static void workers_take_their_own_faults_and_no_other_signal(void **state) {
    (void)state;
    struct mask_report report = {.unfinished = 1};
    struct threads *threads;
    orun_allocator allocator = allocator_or_default(NULL);
    assert_int_equal(threads_create(&allocator, 2, report_mask, &report, &threads, NULL), ORUN_OK);
    threads_run(threads, &report.unfinished);
    threads_free(threads);
    assert_true(sigismember(&report.blocked, SIGINT));
    assert_false(sigismember(&report.blocked, SIGSEGV));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timeout_stops_a_run),
        cmocka_unit_test(a_watcher_stops_a_run),
        cmocka_unit_test(another_thread_cancels_one_run),
        cmocka_unit_test(the_tightest_quota_counts),
        cmocka_unit_test(workers_take_their_own_faults_and_no_other_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
