#include "kernels/blas_gemm.h"

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/blas.h"

enum {
    /* The BLAS packs both factors for each call, which pays from this many multiply-adds on, if no
     * axis is shorter than this. */
    CROSSOVER_COST = 1 << 25,
    CROSSOVER_AXIS = 128,
    /* A block of c is at most so long and so wide, which bounds the wait for a cancellation. */
    BLOCK = 2048,
    /* Packed weights are unpacked about this many floats at a time. */
    UNPACKED_FLOATS = 256 << 10,
};

static int64_t cost_of(struct matrix c, struct operand b)
{
    return times(times(c.rows, c.columns), operand_rows(b));
}

bool belongs_to_blas(const struct worker *worker, struct matrix c, struct operand b)
{
    if (worker->context->gemm_mode != ATTN_GEMM_AUTO)
        return always_blas(worker);
    if (lesser(lesser(c.rows, c.columns), operand_rows(b)) < CROSSOVER_AXIS ||
        cost_of(c, b) < CROSSOVER_COST || (b.panels && !kernels->is_generic) || is_narrow(b))
        return false;
    int threads = blas_safe_threads();
    return threads == 1 || threads == worker->threads;
}

static struct matrix accepted(struct worker *worker, struct matrix m)
{
    if (blas_accepts(m))
        return m;
    struct matrix copy = scratch_matrix(worker, m.rows, m.columns);
    matrix_copy(copy, m);
    return copy;
}

struct blas_job {
    struct matrix c, start;
    struct operand a, b;
    int64_t height, width; /* Of a block. */
};

static void run_block(struct worker *worker, void *context, int64_t index)
{
    const struct blas_job *job = context;
    int64_t across = divide_up(job->c.columns, job->width);
    int64_t row = index / across * job->height;
    int64_t column = index % across * job->width;
    int64_t rows = lesser(job->height, job->c.rows - row);
    int64_t columns = lesser(job->width, job->c.columns - column);
    struct matrix c = slice_columns(slice_rows(job->c, row, rows), column, columns);
    struct matrix start = slice_columns(slice_rows(job->start, row, rows), column, columns);
    struct operand a = operand_slice_rows(job->a, row, rows);
    struct operand b = unpack_operand(worker, operand_slice_columns(job->b, column, columns));

    struct matrix sum = blas_accepts(c) ? c : scratch_matrix(worker, rows, columns);
    if (start.data && start.data != sum.data)
        matrix_copy(sum, start);
    blas_multiply(sum, accepted(worker, a.stored), a.transposed, accepted(worker, b.stored),
                  b.transposed, start.data != NULL);
    if (sum.data != c.data)
        matrix_copy(c, sum);
}

/* A BLAS on one thread is tiled over the pool. Any other gets the blocks in turn, for its own. */
void blas_gemm(struct worker *worker, struct matrix c, struct operand a, struct operand b,
               struct matrix start)
{
    int64_t cost = blas_safe_threads() == 1 ? cost_of(c, b) : 0;
    int64_t threads = threads_for(worker, cost);
    int64_t widest = b.stored.data ? BLOCK : divide_up(UNPACKED_FLOATS, operand_rows(b));
    int64_t down = divide_up(c.rows, BLOCK);
    int64_t across = divide_up(c.columns, widest);
    /* Each block packs its factors anew, so the longer side is the one to cut further. */
    while (down * across % threads != 0 && down * across < 8 * threads)
        ++*(c.rows / down > c.columns / across ? &down : &across);
    struct blas_job job = {c,
                           start,
                           a,
                           b,
                           divide_up(c.rows, down),
                           round_up(divide_up(c.columns, across), kernels->panel)};
    parallel(worker, divide_up(c.rows, job.height) * divide_up(c.columns, job.width), cost,
             run_block, &job);
}
