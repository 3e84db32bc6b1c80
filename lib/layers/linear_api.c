#include "core/options.h"
#include "layers/linear.h"
#include "layers/rowwise.h"
#include "layers/tape.h"

struct attn_linear {
    struct object object;
    attn_parameters table;
    struct linear linear;
};

struct record {
    attn_tensor input; /* For its shape alone. */
    struct matrix x, kept;
};

static const attn_linear_options defaults = {.size = sizeof defaults};

attn_status attn_linear_options_init(attn_linear_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static void destroy(void *self)
{
    parameters_destroy(&((attn_linear *)self)->table);
}

attn_status attn_linear_create(const attn_linear_options *options, attn_linear **linear)
{
    REQUIRE_SET(linear);
    attn_linear_options known = defaults;
    TRY(OPTIONS_READ(&known, options));
    REQUIRE_FLAGS(&known, flags, ATTN_LINEAR_NO_BIAS | ATTN_LINEAR_GATED);
    REQUIRE_RANGE(&known, input_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(&known, output_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(&known, activation, ATTN_ACTIVATION_NONE, ATTN_ACTIVATION_SILU);
    REQUIRE(known.activation != ATTN_ACTIVATION_MAXOUT || !(known.flags & ATTN_LINEAR_GATED),
            "flags: maxout cannot be gated");

    attn_linear *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the layer");
    self->table.owner = self;
    self->linear = linear_add(&self->table, "", known.input_dim, known.output_dim, known.activation,
                              known.flags);
    TRY(layer_complete(&self->table));
    *linear = self;
    return ATTN_OK;
}

void attn_linear_free(attn_linear *linear)
{
    object_release(linear);
}

attn_parameters *attn_linear_parameters(attn_linear *linear)
{
    return linear ? &linear->table : NULL;
}

attn_status attn_linear_forward(attn_context *context, const attn_linear *linear,
                                const attn_tensor *input, const attn_tensor *output,
                                attn_tape *tape)
{
    REQUIRE_SET(linear);
    TRY(check_rowwise(input, linear_input_dim(&linear->linear), output,
                      linear_output_dim(&linear->linear)));

    CALL_BEGIN(context, worker);
    struct arena *keep = tape_start(tape, &linear->table);
    struct record record = {.input = *input,
                            .x = kept_copy(worker, keep, input_rows(worker, input))};
    struct matrix y = output_rows(worker, output);
    record.kept = linear_forward(worker, &linear->linear, record.x, y, keep);
    rows_write(output, y);
    tape_finish(worker, tape, &record, sizeof record, NULL);
    return call_end(context);
}

attn_status attn_linear_backward(attn_context *context, const attn_linear *linear,
                                 const attn_tape *tape, const attn_tensor *output_gradient,
                                 const attn_tensor *input_gradient, attn_gradients *gradients)
{
    REQUIRE_SET(linear);
    TRY(check_tape(tape, &linear->table, gradients));
    const struct record *record = tape->record;
    TRY(check_rowwise_backward(&record->input, linear_output_dim(&linear->linear), output_gradient,
                               input_gradient));

    CALL_BEGIN(context, worker);
    struct matrix dx = output_rows(worker, input_gradient);
    linear_backward(worker, &linear->linear, record->x, record->kept,
                    input_rows(worker, output_gradient), dx, NO_MATRIX, gradients);
    rows_write(input_gradient, dx);
    return call_end(context);
}
