#include "kernels/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>

#include "core/arithmetic.h"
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

/* Counts the library's threads that are inside the BLAS, over all contexts. */
static struct {
    pthread_mutex_t door, lock; /* Holding the door keeps new callers out. */
    pthread_cond_t left;
    int inside, capacity;
} gate = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0,
          INT_MAX};

/* Returns with the gate closed, once fewer than `count` are inside. */
static void close_gate_below(int count)
{
    (void)pthread_mutex_lock(&gate.door);
    (void)pthread_mutex_lock(&gate.lock);
    while (gate.inside >= count)
        (void)pthread_cond_wait(&gate.left, &gate.lock);
}

static void open_gate(void)
{
    (void)pthread_mutex_unlock(&gate.lock);
    (void)pthread_mutex_unlock(&gate.door);
}

/* OpenBLAS stops its threads for a fork, under any product that is running. Its handler is older
 * than this one, and so runs later. */
static void before_fork(void)
{
    close_gate_below(1);
}

static void enter_gate(void)
{
    close_gate_below(gate.capacity);
    gate.inside++;
    open_gate();
}

static void leave_gate(void)
{
    (void)pthread_mutex_lock(&gate.lock);
    gate.inside--;
    (void)pthread_cond_signal(&gate.left);
    (void)pthread_mutex_unlock(&gate.lock);
}

/* OpenBLAS has max(50, 2 MAX_THREADS) buffers, and before 0.3.25 crashes with more users than that.
 * Half are left to its own threads and to the host. Its serial build may have no locks at all. */
static int most_callers(const char *configuration, enum threading threading)
{
    static const char key[] = "MAX_THREADS=";
    const char *found = strstr(configuration, key);
    long threads = found ? strtol(found + strlen(key), NULL, 10) : 0;
    return threading == SERIAL ? 1 : (int)greater(25, lesser(threads, INT_MAX));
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
        gate.capacity = most_callers(description, blas.threading);
    }
    (void)pthread_atfork(before_fork, open_gate, open_gate);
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

/* OpenBLAS maps large buffers on demand, and hangs or ends the process if it cannot. */
static bool is_memory_capped(void)
{
    struct rlimit space;
    struct rlimit data;
    return getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY ||
           getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur != RLIM_INFINITY;
}

int blas_safe_threads(void)
{
    identify_once();
    bool suits = blas.threading == PTHREADS && blas.lanes >= kernels->lanes && fork_depth() == 0 &&
                 !is_memory_capped();
    return suits ? blas.thread_count() : 0;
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

void blas_multiply(struct matrix c, struct matrix a, bool a_transposed, struct matrix b,
                   bool b_transposed, bool accumulate)
{
    identify_once();
    enter_gate();
    cblas_sgemm(CblasRowMajor, a_transposed ? CblasTrans : CblasNoTrans,
                b_transposed ? CblasTrans : CblasNoTrans, (int)c.rows, (int)c.columns,
                (int)(a_transposed ? a.rows : a.columns), 1, a.data, leading_dimension(a), b.data,
                leading_dimension(b), accumulate ? 1 : 0, c.data, leading_dimension(c));
    leave_gate();
}
