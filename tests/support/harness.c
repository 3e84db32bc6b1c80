#include "support/harness.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "support/draw.h"

#define LEFT_OUT "left out"

enum {
    MAX_TESTS = 256,
    FAILURES_SHOWN = 8
};

struct added {
    const char *name;
    int cases;
};

struct deferred {
    void (*release)(void *);
    void *pointer;
};

struct mapping {
    void *start;
    size_t size;
};

static struct deferred *deferred;
static size_t deferred_count, deferred_capacity;
static TCase *tests;
static struct added added[MAX_TESTS];
static int added_count;
static char current_case[400];

void at_test_end(void (*release)(void *), void *pointer)
{
    if (deferred_count == deferred_capacity) {
        deferred_capacity = 2 * deferred_capacity + 1024;
        struct deferred *grown = realloc(deferred, deferred_capacity * sizeof *deferred);
        ASSERT_THAT(grown, "the test ran out of memory");
        deferred = grown;
    }
    deferred[deferred_count++] = (struct deferred){release, pointer};
}

size_t test_mark(void)
{
    return deferred_count;
}

void test_rewind(size_t mark)
{
    while (deferred_count > mark) {
        struct deferred last = deferred[--deferred_count];
        last.release(last.pointer);
    }
}

void *test_allocate(int64_t count, size_t size)
{
    size_t bytes = (size_t)count * size;
    void *memory = malloc(bytes ? bytes : 1); /* Not calloc(), which some tests make fail. */
    ASSERT_THAT(memory, "the test ran out of memory");
    at_test_end(free, memory);
    return memset(memory, 0, bytes);
}

static void unmap(void *pointer)
{
    const struct mapping *mapping = pointer;
    munmap(mapping->start, mapping->size);
}

void *test_allocate_guarded(size_t bytes, bool guard_after)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t usable = (bytes / page + 1) * page;
    struct mapping *mapping = test_allocate(1, sizeof *mapping);
    mapping->size = usable + 2 * page;
    mapping->start = mmap(NULL, mapping->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_THAT(mapping->start != MAP_FAILED, "the test ran out of mappings");
    at_test_end(unmap, mapping);
    char *first = (char *)mapping->start + page;
    ASSERT_THAT(mprotect(first, usable, PROT_READ | PROT_WRITE) == 0, "mprotect failed");
    return guard_after ? first + usable - bytes : first;
}

void describe_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    _ck_assert_failed(file, line, "Failed", "%s%s%s", message, *current_case ? "; in " : "",
                      current_case);
    abort();
}

void assert_status(const char *file, int line, const char *call, attn_status actual,
                   attn_status expected, const char *text)
{
    const char *message = actual == ATTN_OK ? "" : attn_last_error();
    if (actual != expected)
        fail_at(file, line, "%s gave '%s', not '%s' (%s)", call, attn_status_name(actual),
                attn_status_name(expected), message);
    if (!strstr(message, text))
        fail_at(file, line, "%s said '%s', without '%s'", call, message, text);
}

void assert_near(const char *file, int line, const char *name, double actual, double expected,
                 double tolerance)
{
    if (actual != expected && !(fabs(actual - expected) <= tolerance))
        fail_at(file, line, "%s is %.9g, not within %.2g of %.9g", name, actual, tolerance,
                expected);
}

void add_loop_test(const TTest *test, int count)
{
    const char *only = getenv("ATTN_TEST_ONLY");
    if (only && strcmp(only, test->name) != 0)
        return;
    if (added_count == MAX_TESTS)
        abort();
    added[added_count++] = (struct added){test->name, count};
    tcase_add_loop_test(tests, test, 0, count);
}

void add_test(const TTest *test)
{
    add_loop_test(test, 1);
}

static void start_afresh(void)
{
    test_rewind(0);
    draw_seed(0);
    *current_case = '\0';
}

/* Emulators and sanitizers are slow. So with ATTN_TEST_SECONDS, a test that has used so much
 * processor time leaves out its remaining cases. */
static void start_case_in_time(void)
{
    static int test, next_case;
    static struct timespec started;
    const char *limit = getenv("ATTN_TEST_SECONDS");
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    started = next_case == 0 ? now : started;
    if (++next_case == added[test].cases) {
        test++;
        next_case = 0;
    }
    start_afresh();
    double used =
        difftime(now.tv_sec, started.tv_sec) + 1e-9 * (double)(now.tv_nsec - started.tv_nsec);
    if (limit && *limit && used > strtod(limit, NULL))
        ck_abort_msg(LEFT_OUT);
}

/* Prints one line of TAP for all the cases of a test, and returns whether none failed. */
static bool report_test(int number, TestResult **cases)
{
    struct added test = added[number];
    const char *skip = NULL;
    int failures = 0;
    int left_out = 0;
    for (int i = 0; i < test.cases; i++) {
        const char *message = tr_msg(cases[i]);
        if (tr_rtype(cases[i]) == CK_PASS)
            continue;
        if (strcmp(message, LEFT_OUT) == 0)
            left_out++;
        else if (strncmp(message, SKIP_PREFIX, strlen(SKIP_PREFIX)) == 0)
            skip = message;
        else if (failures++ < FAILURES_SHOWN)
            fprintf(stderr, "%s:%d: %s, case %d: %s\n", tr_lfile(cases[i]), tr_lno(cases[i]),
                    test.name, i, message);
    }
    if (failures)
        printf("not ok %d - %s: %d of %d cases\n", number + 1, test.name, failures, test.cases);
    else if (left_out && !skip)
        printf("ok %d - %s: only %d of %d cases\n", number + 1, test.name, test.cases - left_out,
               test.cases);
    else
        printf("ok %d - %s%s%s\n", number + 1, test.name, skip ? " # " : "", skip ? skip : "");
    return !failures;
}

static bool report(SRunner *runner)
{
    if (added_count > 0 && srunner_ntests_run(runner) == 0) {
        printf("Bail out! Check's variables left no test to run; choose one with ATTN_TEST_ONLY\n");
        return false;
    }
    TestResult **results = srunner_results(runner);
    bool passed = true;
    printf("1..%d\n", added_count);
    for (int number = 0, first = 0; number < added_count; first += added[number++].cases)
        passed &= report_test(number, results + first);
    free(results);
    fflush(stdout); /* A leak checker may end the process before it would be. */
    return passed;
}

static bool processor_lacks(const char *isa)
{
#ifdef EMULATE_AVX512
    isa = strstr(isa, "avx512") ? "avx2" : isa;
#endif
#ifdef __x86_64__
    if (strstr(isa, "avx2"))
        return !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma");
    if (strstr(isa, "avx512"))
        return !__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq");
#endif
    return strncmp(isa, "avx", 3) == 0;
}

int main(void)
{
    const char *isa = getenv("ATTN_ISA");
    if (isa && processor_lacks(isa)) {
        printf("1..0 # SKIP this processor lacks %s\n", isa);
        return EXIT_SUCCESS;
    }
    Suite *suite = suite_create("libattn");
    tests = tcase_create("all");
    tcase_set_timeout(tests, 0); /* Meson has the clock. */
    tcase_add_checked_fixture(tests, start_case_in_time, start_afresh);
    add_tests();
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    if (!getenv("CK_FORK"))
        srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_SILENT);
    bool passed = report(runner);
    srunner_free(runner);
    test_rewind(0);
    free(deferred);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
