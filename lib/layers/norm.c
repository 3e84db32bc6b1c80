#include "layers/norm.h"

#include "core/pool.h"
#include "layers/linear.h"

struct norm norm_add(attn_parameters *table, const char *prefix, const attn_norm_options *options)
{
    struct parameter_spec spec = {.role = ROLE_GAIN, .rank = 1, .shape = {options->dim}};
    struct norm norm = {.gain = parameter_add(table, prefix, "weight", spec),
                        .epsilon = options->epsilon,
                        .centers = !(options->flags & ATTN_NORM_RMS)};
    spec.role = ROLE_SHIFT;
    if (!(options->flags & ATTN_NORM_NO_BIAS))
        norm.bias = parameter_add(table, prefix, "bias", spec);
    return norm;
}

struct norm_job {
    struct normalization row;
    struct matrix x, y, d_gains;
};

static struct normalization row_of_norm(const struct norm *norm)
{
    return (struct normalization){norm->gain->columns, norm->gain->words,
                                  norm->bias ? norm->bias->words : NULL, norm->epsilon,
                                  norm->centers};
}

static void normalize_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct norm_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++)
        kernels->normalize(&job->row, row_of(job->y, i), row_of(job->x, i));
}

void norm_forward(struct worker *worker, const struct norm *norm, struct matrix x, struct matrix y)
{
    parallel_rows(worker, x.rows, x.columns * ELEMENT_COST, normalize_rows,
                  &(struct norm_job){.row = row_of_norm(norm), .x = x, .y = y});
}

static void return_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct norm_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++)
        kernels->normalize_backward(&job->row, row_of(job->y, i), row_of(job->d_gains, i),
                                    row_of(job->x, i));
}

void norm_backward(struct worker *worker, const struct norm *norm, struct matrix x, struct matrix d,
                   attn_gradients *gradients)
{
    size_t mark = scratch_mark(worker);
    struct norm_job job = {row_of_norm(norm), x, d, scratch_lined(worker, x.rows, x.columns)};
    add_bias_gradient(worker, gradient_of(gradients, norm->bias), d);
    parallel_rows(worker, x.rows, x.columns * 2 * ELEMENT_COST, return_rows, &job);
    add_bias_gradient(worker, gradient_of(gradients, norm->gain), job.d_gains);
    scratch_rewind(worker, mark);
}
