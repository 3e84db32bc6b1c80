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
                         int64_t output_dim, enum attn_activation activation, uint32_t flags)
{
    struct linear linear = {.activation = activation, .is_gated = flags & ATTN_LINEAR_GATED};
    int64_t units = units_per_output(&linear) * output_dim;
    struct parameter_spec spec = weight_spec(units, input_dim);
    spec.follows_relu = flags & LINEAR_FOLLOWS_RELU;
    linear.weight = parameter_add(table, prefix, "weight", spec);
    if (!(flags & ATTN_LINEAR_NO_BIAS))
        linear.bias = parameter_add(table, prefix, "bias", bias_spec(units, input_dim));
    return linear;
}

static bool is_affine(const struct linear *linear)
{
    return linear->activation == ATTN_ACTIVATION_NONE && !linear->is_gated;
}

/* Whether the backward pass needs the activation's input. The output is enough for the others. */
static bool needs_units(const struct linear *linear)
{
    return linear->is_gated || linear->activation >= ATTN_ACTIVATION_MAXOUT;
}

/* `kept` is the activation's input or output, as needs_units() says. */
struct activation_job {
    const struct linear *linear;
    struct matrix kept, outer, d_units;
};

static void activate_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct activation_job *job = context;
    enum attn_activation f = job->linear->activation;
    int64_t width = job->outer.columns;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        float *y = row_of(job->outer, i);
        if (f == ATTN_ACTIVATION_MAXOUT)
            kernels->maxout(y, row_of(job->kept, i), width);
        else if (needs_units(job->linear))
            kernels->activate(f, job->linear->is_gated, y, row_of(job->kept, i), width);
        else
            (f == ATTN_ACTIVATION_TANH ? kernels->tanh : kernels->relu)(y, y, width);
    }
}

static void activate(struct worker *worker, const struct linear *linear, struct matrix units,
                     struct matrix y)
{
    struct activation_job job = {.linear = linear, .kept = units, .outer = y};
    if (!is_affine(linear))
        parallel_rows(worker, y.rows, units.columns * ELEMENT_COST, activate_rows, &job);
}

struct matrix linear_forward(struct worker *worker, const struct linear *linear, struct matrix x,
                             struct matrix y, struct arena *keep)
{
    bool in_place = !needs_units(linear) || (!keep && units_per_output(linear) == 1);
    struct matrix units =
        in_place ? y : take_matrix(worker, lasting(worker, keep), y.rows, linear->weight->rows);
    gemm(worker, units, plain(x), forward_weight(linear->weight), bias_from(linear, 0),
         rounding_of(worker));
    activate(worker, linear, units, y);
    if (is_affine(linear))
        return NO_MATRIX;
    return in_place ? kept_copy(worker, keep, y) : units;
}

void linear_add_to(struct worker *worker, const struct linear *linear, struct matrix x,
                   struct matrix y)
{
    if (linear->bias)
        matrix_add(y, bias_from(linear, 0));
    gemm(worker, y, plain(x), forward_weight(linear->weight), y, rounding_of(worker));
}

void linear_complete(struct worker *worker, const struct linear *linear, struct matrix x,
                     struct matrix units, struct matrix y)
{
    if (linear->bias)
        matrix_add(units, bias_from(linear, 0));
    struct matrix sums = needs_units(linear) ? units : y;
    gemm(worker, sums, plain(x), operand_slice_rows(forward_weight(linear->weight), 0, x.columns),
         units, rounding_of(worker));
    activate(worker, linear, sums, y);
}

static void activate_backward(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct activation_job *job = context;
    enum attn_activation f = job->linear->activation;
    int64_t width = job->outer.columns;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        float *d_units = row_of(job->d_units, i);
        const float *dy = row_of(job->outer, i);
        const float *kept = row_of(job->kept, i);
        if (f == ATTN_ACTIVATION_MAXOUT) {
            kernels->maxout_backward(d_units, dy, kept, width);
        } else if (needs_units(job->linear)) {
            kernels->activate_backward(f, job->linear->is_gated, d_units, dy, kept, width);
        } else {
            floats_copy(d_units, dy, width);
            (f == ATTN_ACTIVATION_TANH ? kernels->tanh_backward
                                       : kernels->relu_backward)(d_units, kept, width);
        }
    }
}

void linear_backward(struct worker *worker, const struct linear *linear, struct matrix x,
                     struct matrix kept, struct matrix dy, struct matrix dx, struct matrix start,
                     attn_gradients *gradients)
{
    size_t mark = scratch_mark(worker);
    struct matrix d_units = dy;
    if (!is_affine(linear)) {
        d_units = scratch_matrix(worker, dy.rows, kept.columns);
        struct activation_job job = {linear, kept, dy, d_units};
        parallel_rows(worker, dy.rows, kept.columns * ELEMENT_COST, activate_backward, &job);
    }
    add_weight_gradient(worker, gradient_of(gradients, linear->weight), d_units, x);
    add_bias_gradient(worker, gradient_of(gradients, linear->bias), d_units);
    if (dx.data)
        gemm(worker, dx, plain(d_units), backward_weight(worker, linear->weight), start,
             rounding_of(worker));
    scratch_rewind(worker, mark);
}

void add_weight_gradient(struct worker *worker, struct matrix d_weight, struct matrix d_units,
                         struct matrix x)
{
    if (d_weight.data)
        gemm(worker, d_weight, transposed(d_units), plain(x), d_weight, rounding_of(worker));
}

void add_bias_gradient(struct worker *worker, struct matrix d_bias, struct matrix d_units)
{
    if (!d_bias.data)
        return;
    struct matrix ones = scratch_matrix(worker, 1, d_units.rows);
    for (int64_t i = 0; i < ones.columns; i++)
        ones.data[i] = 1;
    gemm(worker, d_bias, plain(ones), plain(d_units), d_bias, rounding_of(worker));
}

void matrix_scale(struct matrix m, float factor)
{
    for (int64_t i = 0; factor != 1 && i < m.rows; i++)
        kernels->scale(row_of(m, i), row_of(m, i), factor, m.columns);
}

void matrix_add(struct matrix to, struct matrix from)
{
    for (int64_t i = 0; i < to.rows; i++)
        kernels->add_scaled(row_of(to, i), row_of(from, i), 1, to.columns);
}
