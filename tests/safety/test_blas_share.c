/* Which products reach the BLAS. The linker routes cblas_sgemm() here, and the table of kernels is
 * swapped for one that counts. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host.h"
#include "kernels/kernels.h"
#include "support/trials/model.h"

static _Atomic int64_t blas_work, blas_calls, own_work; /* Work is in multiply-adds. */
static atomic_int callers_inside, most_inside;
static atomic_bool lingers;

/* The linker chooses these names. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
void __real_cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int,
                        float, float *, int);

void __wrap_cblas_sgemm(int order, int a_turned, int b_turned, int m, int n, int k, float alpha,
                        const float *a, int lda, const float *b, int ldb, float beta, float *c,
                        int ldc)
{
    blas_work += (int64_t)m * n * k;
    blas_calls++;
    int now = ++callers_inside;
    for (int most = most_inside; now > most;)
        atomic_compare_exchange_weak(&most_inside, &most, now);
    if (lingers)
        usleep(200000);
    __real_cblas_sgemm(order, a_turned, b_turned, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    callers_inside--;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static const struct kernels *real;

static void counted_multiply(const struct product *product)
{
    own_work += product->c.rows * product->c.columns * product->depth;
    real->formats[ATTN_PRECISION_FLOAT32].multiply(product);
}

static void counted_dots(struct matrix c, struct matrix a, struct matrix b)
{
    own_work += c.rows * c.columns * a.columns;
    real->dots(c, a, b);
}

/* Returns the BLAS's thread count. */
static int start_counting(bool is_generic)
{
    static struct kernels counting;
    real = real ? real : kernels;
    counting = *real;
    counting.formats[ATTN_PRECISION_FLOAT32].multiply = counted_multiply;
    counting.dots = counted_dots;
    counting.is_generic = is_generic;
    kernels = &counting;
    blas_work = blas_calls = own_work = 0;
    int (*threading)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_parallel");
    char *(*core)(void) = (char *(*)(void))dlsym(RTLD_DEFAULT, "openblas_get_corename");
    if (!threading || threading() != 1 ||
        (real->lanes > 4 && !strstr("Haswell Zen SkylakeX Cooperlake", core())))
        SKIP("the BLAS is not OpenBLAS's pthread build, or does not know the processor");
    return ((int (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_num_threads"))();
}

static void multiply(attn_context *context, int64_t m, int64_t n, int64_t k)
{
    attn_tensor *c = ZEROS(m, n);
    ASSERT_OK(attn_gemm(context, 1, fill(ZEROS(m, k), 1), fill(ZEROS(k, n), 1), 0, c));
    ASSERT_IDENTICAL(c, fill(ZEROS(m, n), (double)k));
}

START_TEST(a_large_product_runs_wholly_on_the_blas)
{
    int threads = start_counting(false);
    multiply(new_context(ATTN_GEMM_AUTO, threads == 1 ? 3 : threads), 2100, 300, 200);
    ck_assert_int_eq(blas_work, 2100L * 300 * 200);
    ck_assert_int_le(blas_calls, 3);
    ck_assert_int_eq(own_work, 0);
}
END_TEST

START_TEST(small_thin_and_deterministic_products_do_not)
{
    int threads = start_counting(false);
    multiply(new_context(ATTN_GEMM_AUTO, threads), 130, 130, 130);
    multiply(new_context(ATTN_GEMM_AUTO, threads), 20, 2000, 1000);
    multiply(new_context(ATTN_GEMM_DETERMINISTIC, threads), 400, 400, 400);
    ck_assert_int_eq(blas_calls, 0);
}
END_TEST

START_TEST(the_blas_never_brings_more_threads_than_the_context_has)
{
    int threads = start_counting(false);
    if (threads == 1)
        SKIP("the BLAS has one thread");
    multiply(new_context(ATTN_GEMM_AUTO, threads - 1), 400, 400, 400);
    ck_assert_int_eq(blas_calls, 0);
}
END_TEST

START_TEST(a_cap_on_memory_keeps_the_blas_out)
{
    int threads = start_counting(false);
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY / 2, before.rlim_max});
    multiply(new_context(ATTN_GEMM_AUTO, threads), 400, 400, 400);
    setrlimit(RLIMIT_AS, &before);
    ck_assert_int_eq(blas_calls, 0);
}
END_TEST

/* The command's default recipe, on a batch of captions' lengths. */
START_TEST(training_gives_the_blas_three_tenths_of_its_work)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, start_counting(false));
    attn_model_options options = plain_model_options(256, 5000);
    options.flags = ATTN_MODEL_TIE_OUTPUT;
    options.wiring = ATTN_WIRING_CONDITIONAL;
    options.readout_activation = ATTN_ACTIVATION_TANH;
    options.first_state = ATTN_FIRST_MEAN;
    attn_batch batch = draw_batch(&options, 64, 20);
    ASSERT_OK(attn_trainer_step(context, new_trainer(new_model(&options), NULL), &batch, NULL));
    ck_assert_int_gt(own_work, 0);
    ck_assert_int_ge(10 * blas_work, 3 * (blas_work + own_work));
}
END_TEST

START_TEST(packed_weights_go_to_the_blas_only_in_place_of_generic_kernels)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, start_counting(_i));
    attn_linear *layer =
        new_linear(&(attn_linear_options){sizeof(attn_linear_options), 0, 300, 1100, 0});
    attn_tensor *x = RANDOM(130, 300), *y = ZEROS(130, 1100), *expected = ZEROS(130, 1100);
    ASSERT_OK(attn_linear_forward(context, layer, x, y, NULL));
    ck_assert_int_eq(blas_work, _i * 130L * 300 * 1100);
    ASSERT_OK(
        attn_linear_forward(new_context(ATTN_GEMM_DETERMINISTIC, 1), layer, x, expected, NULL));
    ASSERT_CLOSE(y, doubles_of(expected), 1e-5);
}
END_TEST

struct caller {
    attn_context *context;
    const attn_tensor *a, *c;
    attn_status status;
};

static void *call_blas(void *job)
{
    struct caller *caller = job;
    caller->status = attn_gemm(caller->context, 1, caller->a, caller->a, 0, caller->c);
    return NULL;
}

/* Debian 12's OpenBLAS has 128 buffers, and others as few as 50. */
START_TEST(callers_never_outnumber_the_buffers)
{
    enum {
        CALLERS = 150
    };
    char *(*configuration)(void) = (char *(*)(void))dlsym(RTLD_DEFAULT, "openblas_get_config");
    const char *key = configuration ? strstr(configuration(), "MAX_THREADS=") : NULL;
    long buffers = key ? 2 * strtol(strchr(key, '=') + 1, NULL, 10) : CALLERS;
    if (buffers >= CALLERS)
        SKIP("the BLAS has buffers for all, or is not a threaded OpenBLAS");
    struct caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        callers[i] = (struct caller){new_context(ATTN_GEMM_BLAS, 1), RANDOM(4, 4), ZEROS(4, 4), -1};
    lingers = true;
    run_threads(CALLERS, call_blas, callers, sizeof *callers);
    lingers = false;
    for (int i = 0; i < CALLERS; i++)
        ck_assert_int_eq(callers[i].status, ATTN_OK);
    ck_assert_int_gt(most_inside, 1);
    ck_assert_int_le(most_inside, (buffers > 50 ? buffers : 50) / 2);
}
END_TEST

static bool nobody_is_inside(void *unused)
{
    (void)unused;
    return callers_inside == 0;
}

static void *call_or_fork(void *job)
{
    if (((struct caller *)job)->context)
        return call_blas(job);
    while (blas_calls == 0)
        usleep(100);
    assert_in_both_processes(nobody_is_inside, NULL);
    return NULL;
}

START_TEST(a_fork_waits_for_the_products_inside_the_blas)
{
    struct caller callers[] = {
        {new_context(ATTN_GEMM_AUTO, start_counting(false)), RANDOM(400, 400), ZEROS(400, 400), -1},
        {0}};
    lingers = true;
    run_threads(2, call_or_fork, callers, sizeof *callers);
    lingers = false;
    ck_assert_int_eq(callers[0].status, ATTN_OK);
}
END_TEST

void add_tests(void)
{
    add_test(a_large_product_runs_wholly_on_the_blas);
    add_test(small_thin_and_deterministic_products_do_not);
    add_test(the_blas_never_brings_more_threads_than_the_context_has);
    add_test(a_cap_on_memory_keeps_the_blas_out);
    add_test(training_gives_the_blas_three_tenths_of_its_work);
    add_loop_test(packed_weights_go_to_the_blas_only_in_place_of_generic_kernels, 2);
    add_test(callers_never_outnumber_the_buffers);
    add_test(a_fork_waits_for_the_products_inside_the_blas);
}
