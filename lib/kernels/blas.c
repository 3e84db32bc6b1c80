#include "kernels/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <strings.h>

#include "core/cpu.h"
#include "kernels/kernels.h"

/* The values of openblas_get_parallel(). */
enum threading {
    UNKNOWN = -1,
    SERIAL,
    PTHREADS,
    OPENMP
};

/* Distributions swap BLAS builds behind one soname, so all of this is asked at run time. */
static struct {
    const char *description;
    enum threading threading;
    int (*thread_count)(void);
    int lanes;
} blas = {.description = "a BLAS other than OpenBLAS", .threading = UNKNOWN};

/* OpenBLAS's serial build may have no locks around its buffers. */
static pthread_mutex_t serial_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_serial(void)
{
    (void)pthread_mutex_lock(&serial_lock);
}

static void unlock_serial(void)
{
    (void)pthread_mutex_unlock(&serial_lock);
}

/* An old OpenBLAS takes a new processor for an old one, and falls back to narrow kernels. */
static int lanes_of_core(const char *core)
{
    static const struct {
        const char *core;
        int lanes;
    } known[] = {
        {"Haswell", 8}, {"Zen", 8}, {"SkylakeX", 16}, {"Cooperlake", 16}, {"SapphireRapids", 16}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcasecmp(core, known[i].core) == 0)
            return known[i].lanes;
    }
    return 4;
}

static void identify(void)
{
    /* Looks in the very library that serves cblas_sgemm: the process may hold other copies. */
    Dl_info info;
    void *library =
        dladdr((void *)cblas_sgemm, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *scope = library ? library : RTLD_DEFAULT;
    int (*threading)(void) = (int (*)(void))dlsym(scope, "openblas_get_parallel");
    char *(*configuration)(void) = (char *(*)(void))dlsym(scope, "openblas_get_config");
    char *(*core)(void) = (char *(*)(void))dlsym(scope, "openblas_get_corename");
    blas.thread_count = (int (*)(void))dlsym(scope, "openblas_get_num_threads");
    if (threading && configuration && core && blas.thread_count) {
        static char description[256];
        blas.description = strncpy(description, configuration(), sizeof description - 1);
        blas.threading = threading();
        blas.lanes = lanes_of_core(core());
    }
    if (blas.threading == SERIAL)
        (void)pthread_atfork(lock_serial, unlock_serial, unlock_serial);
    if (library)
        (void)dlclose(library);
}

static void identify_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, identify);
}

const char *attn_context_blas(const attn_context *context)
{
    identify_once();
    return context ? blas.description : NULL;
}

bool blas_suits_tiles(void)
{
    identify_once();
    return blas.threading == PTHREADS && blas.thread_count() == 1 && blas.lanes >= kernels->lanes &&
           fork_depth() == 0;
}

static int leading_dimension(struct matrix m)
{
    return (int)(m.rows > 1 ? m.stride : m.columns);
}

bool blas_accepts(struct matrix m)
{
    return m.rows <= INT_MAX && m.columns <= INT_MAX &&
           (m.rows <= 1 || (m.stride >= m.columns && m.stride <= INT_MAX));
}

void blas_multiply(struct matrix c, struct operand a, struct operand b, bool accumulate)
{
    identify_once();
    if (blas.threading == SERIAL)
        lock_serial();
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, (int)c.rows, (int)c.columns,
                (int)operand_columns(a), 1, a.stored.data, leading_dimension(a.stored),
                b.stored.data, leading_dimension(b.stored), accumulate ? 1 : 0, c.data,
                leading_dimension(c));
    if (blas.threading == SERIAL)
        unlock_serial();
}
