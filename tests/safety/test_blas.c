/* Threads and fork() on the BLAS at hand. With ATTN_TEST_OPENBLAS set to serial, pthread or openmp,
 * that build of OpenBLAS must be the one loaded. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "support/trials/model.h"

static void require_the_build(void)
{
    static const char *const builds[] = {"serial", "pthread", "openmp"};
    const char *wanted = getenv("ATTN_TEST_OPENBLAS");
    if (!wanted)
        return;
    int (*threading)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_parallel");
    if (!threading || strcmp(builds[threading()], wanted) != 0)
        SKIP("that build of OpenBLAS is not installed, or the library does not link OpenBLAS");
}

struct scorer {
    attn_context *context;
    const attn_model *model;
    attn_batch batch;
    const attn_hypotheses *expected;
    int rounds, wrong;
};

static void *keep_scoring(void *job)
{
    struct scorer *s = job;
    for (int round = 0; round < s->rounds; round++) {
        attn_hypotheses *scored = NULL;
        s->wrong += attn_model_score(s->context, s->model, &s->batch, &scored) != ATTN_OK;
        for (int32_t item = 0; item < attn_hypotheses_items(scored); item++) {
            attn_hypothesis actual = {.size = sizeof actual}, expected = actual;
            attn_hypotheses_get(scored, item, 0, &actual);
            attn_hypotheses_get(s->expected, item, 0, &expected);
            s->wrong += actual.score != expected.score;
        }
        attn_hypotheses_free(scored);
    }
    return NULL;
}

/* Its products are large enough for OpenBLAS to use its buffers and its threads. */
static struct scorer new_scorer(const attn_model *model, int gemm_mode, int rounds)
{
    attn_model_options options = {.size = sizeof options};
    ASSERT_OK(attn_model_get_options(model, &options));
    struct scorer s = {new_context(gemm_mode, 2), model, draw_batch(&options, 48, 3),
                       .rounds = rounds};
    s.expected = score_pairs(s.context, model, &s.batch);
    return s;
}

static attn_model *wide_model(void)
{
    attn_model_options options = plain_model_options(96, 500);
    return new_model(&options);
}

START_TEST(two_threads_share_a_model)
{
    require_the_build();
    attn_model *model = wide_model();
    struct scorer scorers[] = {new_scorer(model, _i, 12), new_scorer(model, _i, 12)};
    run_threads(2, keep_scoring, scorers, sizeof *scorers);
    ck_assert_int_eq(scorers[0].wrong + scorers[1].wrong, 0);
}
END_TEST

struct forked {
    struct scorer scorer;
    const attn_tensor *ones,
        *product; /* Large enough for the automatic mode to consider the BLAS. */
};

static bool works(void *job)
{
    struct forked *f = job;
    keep_scoring(&f->scorer);
    memset(f->product->data, 0, sizeof(float));
    return !f->scorer.wrong &&
           attn_gemm(f->scorer.context, 1, f->ones, f->ones, 0, f->product) == ATTN_OK &&
           element(f->product, 0) == (double)f->ones->shape[0];
}

static bool frees_the_context(void *context)
{
    attn_context_free(context);
    return true;
}

START_TEST(a_threaded_call_works_on_both_sides_of_a_fork)
{
    require_the_build();
    if (getenv("ATTN_TEST_QEMU"))
        SKIP("qemu-user 7.2 aborts when the child of a threaded process starts a thread");
    int gemm_mode = _i ? ATTN_GEMM_DETERMINISTIC : ATTN_GEMM_AUTO;
    struct forked f = {new_scorer(wide_model(), gemm_mode, 2), fill(ZEROS(1024, 1024), 1),
                       ZEROS(1024, 1024)};
    /* The host has used the BLAS too, so whatever threads that has are running. */
    ASSERT_OK(attn_gemm(new_context(ATTN_GEMM_BLAS, 1), 1, f.ones, f.ones, 0, f.product));
    ck_assert(works(&f));
    assert_in_both_processes(works, &f);

    attn_context *unused;
    ASSERT_OK(attn_context_create(
        &(attn_context_options){sizeof(attn_context_options), 3, gemm_mode}, &unused));
    assert_in_both_processes(frees_the_context, unused);
}
END_TEST

START_TEST(the_library_leaves_the_blas_thread_count_alone)
{
    require_the_build();
    int (*thread_count)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    if (!thread_count)
        SKIP("the BLAS is not OpenBLAS");
    int before = thread_count();
    for (int mode = 0; mode < GEMM_MODES; mode++)
        ASSERT_OK(attn_gemm(new_context(mode, before == 1 ? 2 : 1), 1, RANDOM(99, 99),
                            RANDOM(99, 99), 0, ZEROS(99, 99)));
    ck_assert_int_eq(thread_count(), before);
}
END_TEST

void add_tests(void)
{
    add_test(the_library_leaves_the_blas_thread_count_alone);
    add_loop_test(two_threads_share_a_model, GEMM_MODES);
    add_loop_test(a_threaded_call_works_on_both_sides_of_a_fork, 2);
}
