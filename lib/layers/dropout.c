#include "layers/dropout.h"

#include "core/pool.h"
#include "kernels/kernels.h"

struct dropout_job {
    struct dropout dropout;
    struct matrix x;
};

static void drop_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct dropout_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++)
        kernels->dropout(row_of(job->x, i), job->dropout.rate,
                         random_mix(job->dropout.key, (uint64_t)i), job->x.columns);
}

void drop(struct worker *worker, struct dropout dropout, struct matrix x)
{
    if (dropout.rate > 0)
        parallel_rows(worker, x.rows, x.columns * ELEMENT_COST, drop_rows,
                      &(struct dropout_job){dropout, x});
}
