#include "layers/linear.h"

#include "core/pool.h"
#include "kernels/kernels.h"
#include "layers/tape.h"

struct parameter_spec weight_spec(int64_t rows, int64_t columns)
{
    return (struct parameter_spec){.role = ROLE_MATRIX,
                                   .rank = 2,
                                   .shape = {rows, columns},
                                   .fan_in = columns,
                                   .packed = true};
}

struct parameter_spec bias_spec(int64_t units, int64_t fan_in)
{
    return (struct parameter_spec){
        .role = ROLE_BIAS, .rank = 1, .shape = {units}, .fan_in = fan_in};
}

struct linear linear_add(attn_parameters *table, const char *prefix, int64_t input_dim,
                         int64_t output_dim, enum attn_activation activation, bool biased)
{
    int64_t units = activation == ATTN_ACTIVATION_MAXOUT ? 2 * output_dim : output_dim;
    struct linear linear = {.activation = activation};
    linear.weight = parameter_add(table, prefix, "weight", weight_spec(units, input_dim));
    if (biased)
        linear.bias = parameter_add(table, prefix, "bias", bias_spec(units, input_dim));
    return linear;
}

/* `kept` is maxout's input, or the other activations' output. */
struct activation_job {
    enum attn_activation activation;
    struct matrix kept, outer, d_units;
};

static void activate(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct activation_job *job = context;
    int64_t width = job->outer.columns;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        float *y = row_of(job->outer, i);
        if (job->activation == ATTN_ACTIVATION_MAXOUT)
            kernels->maxout(y, row_of(job->kept, i), width);
        else
            (job->activation == ATTN_ACTIVATION_TANH ? kernels->tanh : kernels->relu)(y, y, width);
    }
}

struct matrix linear_forward(struct worker *worker, const struct linear *linear, struct matrix x,
                             struct matrix y, struct arena *keep)
{
    bool maxout = linear->activation == ATTN_ACTIVATION_MAXOUT;
    struct matrix units =
        maxout ? take_matrix(worker, lasting(worker, keep), y.rows, 2 * y.columns) : y;
    gemm(worker, units, plain(x), forward_weight(linear->weight), bias_from(linear, 0));
    if (linear->activation == ATTN_ACTIVATION_NONE)
        return NO_MATRIX;
    struct activation_job job = {.activation = linear->activation, .kept = units, .outer = y};
    parallel_rows(worker, y.rows, units.columns * ELEMENT_COST, activate, &job);
    return maxout ? units : kept_copy(worker, keep, y);
}

void linear_complete(struct worker *worker, const struct linear *linear, struct matrix x,
                     struct matrix units, struct matrix y)
{
    if (linear->bias)
        matrix_add(units, bias_from(linear, 0));
    struct matrix sums = linear->activation == ATTN_ACTIVATION_MAXOUT ? units : y;
    gemm(worker, sums, plain(x), operand_slice_rows(forward_weight(linear->weight), 0, x.columns),
         units);
    struct activation_job job = {.activation = linear->activation, .kept = sums, .outer = y};
    if (linear->activation != ATTN_ACTIVATION_NONE)
        parallel_rows(worker, y.rows, units.columns * ELEMENT_COST, activate, &job);
}

static void activate_backward(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct activation_job *job = context;
    int64_t width = job->outer.columns;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        float *d_units = row_of(job->d_units, i);
        if (job->activation == ATTN_ACTIVATION_MAXOUT) {
            kernels->maxout_backward(d_units, row_of(job->outer, i), row_of(job->kept, i), width);
            continue;
        }
        floats_copy(d_units, row_of(job->outer, i), width);
        (job->activation == ATTN_ACTIVATION_TANH ? kernels->tanh_backward : kernels->relu_backward)(
            d_units, row_of(job->kept, i), width);
    }
}

void linear_backward(struct worker *worker, const struct linear *linear, struct matrix x,
                     struct matrix kept, struct matrix dy, struct matrix dx, struct matrix start,
                     attn_gradients *gradients)
{
    size_t mark = scratch_mark(worker);
    struct matrix d_units = dy;
    if (linear->activation != ATTN_ACTIVATION_NONE) {
        d_units = scratch_matrix(worker, dy.rows, kept.columns);
        struct activation_job job = {linear->activation, kept, dy, d_units};
        parallel_rows(worker, dy.rows, kept.columns * ELEMENT_COST, activate_backward, &job);
    }
    add_weight_gradient(worker, gradient_of(gradients, linear->weight), d_units, x);
    add_bias_gradient(worker, gradient_of(gradients, linear->bias), d_units);
    if (dx.data)
        gemm(worker, dx, plain(d_units), backward_weight(worker, linear->weight), start);
    scratch_rewind(worker, mark);
}

void add_weight_gradient(struct worker *worker, struct matrix d_weight, struct matrix d_units,
                         struct matrix x)
{
    if (d_weight.data)
        gemm(worker, d_weight, transposed(d_units), plain(x), d_weight);
}

void add_bias_gradient(struct worker *worker, struct matrix d_bias, struct matrix d_units)
{
    if (!d_bias.data)
        return;
    struct matrix ones = scratch_matrix(worker, 1, d_units.rows);
    for (int64_t i = 0; i < ones.columns; i++)
        ones.data[i] = 1;
    gemm(worker, d_bias, plain(ones), plain(d_units), d_bias);
}

void matrix_add(struct matrix to, struct matrix from)
{
    for (int64_t i = 0; i < to.rows; i++)
        kernels->add_scaled(row_of(to, i), row_of(from, i), 1, to.columns);
}
