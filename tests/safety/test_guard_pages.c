/* Every test's arrays lie against a guard page. These tests show that the guards work, and add many
 * more shapes than the reference has time for. */
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/trials/trial.h"

START_TEST(a_read_past_a_tensor_faults)
{
    const volatile float *data =
        _i ? (float *)ZEROS(5)->data + 5 : (float *)test_allocate_guarded(20, false) - 1;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        (void)*data;
        _exit(0);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}
END_TEST

/* The gaps of strided arrays and the padding hold NaN, so a read there shows too. */
START_TEST(no_pass_reads_outside_its_arrays)
{
    attn_context *context = start_case(_i);
    for (int round = 0; round < 60; round++) {
        size_t mark = test_mark();
        struct trial *trial = trial_makers[_i / GEMM_MODES](context, SMALL);
        ASSERT_OK(run_trial(trial, context));
        const attn_tensor *results = results_of(trial);
        for (int64_t i = 0; i < results->shape[0]; i++)
            ASSERT_NEAR(isfinite(element(results, i)) != 0, true, 0);
        test_rewind(mark);
    }
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_read_past_a_tensor_faults, 2);
    add_loop_test(no_pass_reads_outside_its_arrays, TRIAL_KINDS * GEMM_MODES);
}
