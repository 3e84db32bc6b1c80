#include "base/compute.h"

#include <dlfcn.h>
#include <string.h>

static const char *const gemm_names[] = {"auto", "blas", "deterministic", NULL};

const struct flag compute_flags[] = {
    NUMBER(attn_context_options, threads, "threads", 0, ATTN_MAX_THREADS,
           "threads to use; 0 for one on each CPU"),
    CHOICE(attn_context_options, gemm_mode, "gemm", gemm_names, "how matrices are multiplied"),
    CONSTANT(attn_context_options, gemm_mode, "deterministic", ATTN_GEMM_DETERMINISTIC,
             "the same bits whatever the threads; short for --gemm deterministic"),
    {0},
};

/* The count is process-wide, so the library leaves it alone; the command owns its process. */
static void set_openblas_threads(int threads)
{
    void *symbol = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
    void (*set_threads)(int) = NULL;
    memcpy((void *)&set_threads, (const void *)&symbol, sizeof set_threads);
    if (set_threads)
        set_threads(threads);
}

attn_context *compute_start(const attn_context_options *options)
{
    set_openblas_threads(1); /* The context's pool then tiles the large products. */
    attn_context *context = NULL;
    check(attn_context_create(options, &context));
    if (options->gemm_mode == ATTN_GEMM_BLAS)
        set_openblas_threads(attn_context_threads(context));
    return context;
}
