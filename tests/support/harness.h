/* What every C test program shares: its main(), assertions, and memory that lasts for one test.
 *
 * A program defines add_tests() and reports in TAP. Tests run in one process, because a forked
 * child leaves the BLAS alone and so would miss a path; CK_FORK=yes isolates a crash.
 * ATTN_TEST_ONLY=name runs a single test. */
#ifndef ATTN_TESTS_HARNESS_H
#define ATTN_TESTS_HARNESS_H

#include <attn/attn.h>
#include <check.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Defined by each program, as calls of add_test() and add_loop_test(). */
void add_tests(void);
void add_test(const TTest *test);
/* Runs the test `count` times, with `_i` from 0. */
void add_loop_test(const TTest *test, int count);

/* Ends the test, and reports it as skipped. */
#define SKIP_PREFIX "SKIP "
#define SKIP(reason) ck_abort_msg(SKIP_PREFIX "%s", reason)

/* Says what the test is doing, for the report of a failure. */
__attribute__((format(printf, 1, 2))) void describe_case(const char *format, ...);

/* As ck_assert_msg(), which writes to a file even when it passes; this one suits inner loops. */
#define ASSERT_THAT(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

#define ASSERT_OK(call) ASSERT_STATUS(call, ATTN_OK, "")

/* The call gives this status, and a message that contains `text`. */
#define ASSERT_STATUS(call, status, text)                                                          \
    assert_status(__FILE__, __LINE__, #call, call, status, text)
void assert_status(const char *file, int line, const char *call, attn_status actual,
                   attn_status expected, const char *text);

/* Within an absolute tolerance. NaN is near nothing. */
#define ASSERT_NEAR(actual, expected, tolerance)                                                   \
    assert_near(__FILE__, __LINE__, #actual, actual, expected, tolerance)
void assert_near(const char *file, int line, const char *name, double actual, double expected,
                 double tolerance);

/* Fails the test, on behalf of a line of the caller's. */
__attribute__((format(printf, 3, 4))) _Noreturn void fail_at(const char *file, int line,
                                                             const char *format, ...);

/* Zeroed memory that is freed when the test ends. None of these is thread-safe. */
void *test_allocate(int64_t count, size_t size);

/* The same, but touching the page after its last byte (or else before its first) is a fault. */
void *test_allocate_guarded(size_t bytes, bool guard_after);

/* Calls `release` on the pointer when the test ends, the latest first. */
void at_test_end(void (*release)(void *), void *pointer);

/* Ends early the life of all that was allocated or deferred since the mark. */
size_t test_mark(void);
void test_rewind(size_t mark);

#endif
