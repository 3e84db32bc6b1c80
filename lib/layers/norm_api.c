#include <float.h>

#include "core/options.h"
#include "layers/norm.h"
#include "layers/rowwise.h"
#include "layers/tape.h"

struct attn_norm {
    struct object object;
    attn_parameters table;
    struct norm norm;
};

struct record {
    attn_tensor input; /* For its shape alone. */
    struct matrix x;
};

static const attn_norm_options defaults = {.size = sizeof defaults, .epsilon = 1e-5F};

attn_status attn_norm_options_init(attn_norm_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static void destroy(void *self)
{
    parameters_destroy(&((attn_norm *)self)->table);
}

attn_status attn_norm_create(const attn_norm_options *options, attn_norm **norm)
{
    REQUIRE_SET(norm);
    attn_norm_options known = defaults;
    TRY(OPTIONS_READ(&known, options));
    REQUIRE_FLAGS(&known, flags, ATTN_NORM_NO_BIAS | ATTN_NORM_RMS);
    REQUIRE_RANGE(&known, dim, 1, MAX_WIDTH);
    REQUIRE_REAL(&known, epsilon, FLT_MIN, FLT_MAX);

    attn_norm *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the layer");
    self->table.owner = self;
    self->norm = norm_add(&self->table, "", &known);
    TRY(layer_complete(&self->table));
    *norm = self;
    return ATTN_OK;
}

void attn_norm_free(attn_norm *norm)
{
    object_release(norm);
}

attn_parameters *attn_norm_parameters(attn_norm *norm)
{
    return norm ? &norm->table : NULL;
}

attn_status attn_norm_forward(attn_context *context, const attn_norm *norm,
                              const attn_tensor *input, const attn_tensor *output, attn_tape *tape)
{
    REQUIRE_SET(norm);
    TRY(check_rowwise(input, norm->norm.gain->columns, output, norm->norm.gain->columns));

    CALL_BEGIN(context, worker);
    struct arena *keep = tape_start(tape, &norm->table);
    struct record record = {*input, kept_copy(worker, keep, input_rows(worker, input))};
    struct matrix y = output_rows(worker, output);
    norm_forward(worker, &norm->norm, record.x, y);
    rows_write(output, y);
    tape_finish(worker, tape, &record, sizeof record, NULL);
    return call_end(context);
}

attn_status attn_norm_backward(attn_context *context, const attn_norm *norm, const attn_tape *tape,
                               const attn_tensor *output_gradient,
                               const attn_tensor *input_gradient, attn_gradients *gradients)
{
    REQUIRE_SET(norm);
    TRY(check_tape(tape, &norm->table, gradients));
    const struct record *record = tape->record;
    TRY(check_rowwise_backward(&record->input, record->x.columns, output_gradient, input_gradient));

    CALL_BEGIN(context, worker);
    struct matrix d = scratch_matrix(worker, record->x.rows, record->x.columns);
    rows_read(d, output_gradient);
    norm_backward(worker, &norm->norm, record->x, d, gradients);
    rows_write(input_gradient, d);
    return call_end(context);
}
