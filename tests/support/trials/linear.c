/* Trials of the layers that map rows to rows: linear, norm and embedding. */
#include "support/trials/trial.h"

struct linear_trial {
    struct trial base;
    attn_linear_options options;
    attn_linear *layer;
};

struct embedding_trial {
    struct trial base;
    attn_embedding_options options;
    attn_embedding *layer;
};

/* Draws up to three leading axes, and returns how many. */
static int draw_rows(enum scale scale, int64_t *shape)
{
    int rank = scale == LARGE ? 2 : draw_integer(0, 3);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = draw_integer(1, scale == LARGE ? 20 : 4);
    return rank;
}

static attn_status linear_forward(struct trial *trial, attn_context *context)
{
    return attn_linear_forward(context, ((struct linear_trial *)trial)->layer,
                               trial->inputs[0].tensor, trial->outputs[0].tensor, trial->tape);
}

static attn_status linear_backward(struct trial *trial, attn_context *context)
{
    return attn_linear_backward(context, ((struct linear_trial *)trial)->layer, trial->tape,
                                trial->outputs[0].gradient, trial->inputs[0].gradient,
                                trial->gradients);
}

static void linear_reference(struct trial *trial)
{
    attn_linear_options options = ((struct linear_trial *)trial)->options;
    int64_t rows = element_count(trial->inputs[0].tensor) / options.input_dim;
    copy_doubles(trial->outputs[0].values,
                 reference_linear(trial->scope, options, trial->inputs[0].values, rows),
                 rows * options.output_dim);
}

struct trial *linear_trial(attn_context *context, enum scale scale)
{
    (void)context;
    struct linear_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){
        .forward = linear_forward, .backward = linear_backward, .reference = linear_reference};
    DEFAULTS(linear, options);
    options.flags = draw_one_in(3) ? ATTN_LINEAR_NO_BIAS : 0;
    options.input_dim = draw_width(scale);
    options.output_dim = draw_width(scale);
    options.activation = draw_integer(ATTN_ACTIVATION_NONE, ATTN_ACTIVATION_SILU);
    if (options.activation != ATTN_ACTIVATION_MAXOUT && draw_one_in(3))
        options.flags |= ATTN_LINEAR_GATED;
    describe_case("linear %d to %d, activation %d", options.input_dim, options.output_dim,
                  options.activation);
    self->options = options;
    self->layer = new_linear(&options);
    start_trial(&self->base, attn_linear_parameters(self->layer));

    int64_t shape[ATTN_MAX_RANK];
    int last = draw_rows(scale, shape);
    shape[last] = options.input_dim;
    add_input(&self->base, "input", randomize(new_tensor(ATTN_FLOAT32, last + 1, shape), 1));
    shape[last] = options.output_dim;
    add_output(&self->base, "output", new_tensor(ATTN_FLOAT32, last + 1, shape));
    return &self->base;
}

struct norm_trial {
    struct trial base;
    attn_norm_options options;
    attn_norm *layer;
};

static attn_status norm_forward(struct trial *trial, attn_context *context)
{
    return attn_norm_forward(context, ((struct norm_trial *)trial)->layer, trial->inputs[0].tensor,
                             trial->outputs[0].tensor, trial->tape);
}

static attn_status norm_backward(struct trial *trial, attn_context *context)
{
    return attn_norm_backward(context, ((struct norm_trial *)trial)->layer, trial->tape,
                              trial->outputs[0].gradient, trial->inputs[0].gradient,
                              trial->gradients);
}

static void norm_reference(struct trial *trial)
{
    attn_norm_options options = ((struct norm_trial *)trial)->options;
    int64_t count = element_count(trial->inputs[0].tensor);
    copy_doubles(
        trial->outputs[0].values,
        reference_norm(trial->scope, options, trial->inputs[0].values, count / options.dim), count);
}

struct trial *norm_trial(attn_context *context, enum scale scale)
{
    (void)context;
    struct norm_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){
        .forward = norm_forward, .backward = norm_backward, .reference = norm_reference};
    self->options =
        (attn_norm_options){sizeof self->options, (uint32_t)draw_integer(0, 3), 0, 0.01F};
    self->options.dim = draw_width(scale);
    describe_case("norm of %d, flags %u", self->options.dim, self->options.flags);
    self->layer = new_norm(&self->options);
    start_trial(&self->base, attn_norm_parameters(self->layer));

    int64_t shape[ATTN_MAX_RANK];
    int last = draw_rows(scale, shape);
    shape[last] = self->options.dim;
    add_input(&self->base, "input", randomize(new_tensor(ATTN_FLOAT32, last + 1, shape), 1));
    add_output(&self->base, "output", new_tensor(ATTN_FLOAT32, last + 1, shape));
    return &self->base;
}

static attn_status embedding_forward(struct trial *trial, attn_context *context)
{
    return attn_embedding_forward(context, ((struct embedding_trial *)trial)->layer,
                                  trial->inputs[0].tensor, trial->outputs[0].tensor);
}

static attn_status embedding_backward(struct trial *trial, attn_context *context)
{
    return attn_embedding_backward(context, ((struct embedding_trial *)trial)->layer,
                                   trial->inputs[0].tensor, trial->outputs[0].gradient,
                                   trial->gradients);
}

static void embedding_reference(struct trial *trial)
{
    attn_embedding_options options = ((struct embedding_trial *)trial)->options;
    int64_t dim = options.dim;
    const double *weight = parameter(trial->scope, "weight", options.vocabulary * dim);
    for (int64_t i = 0; i < element_count(trial->inputs[0].tensor); i++)
        copy_doubles(trial->outputs[0].values + i * dim,
                     weight + entry_or(&trial->inputs[0], i, 0) * dim, dim);
}

struct trial *embedding_trial(attn_context *context, enum scale scale)
{
    (void)context;
    struct embedding_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){.forward = embedding_forward,
                                .backward = embedding_backward,
                                .reference = embedding_reference};
    DEFAULTS(embedding, options);
    options.vocabulary = draw_width(scale);
    options.dim = draw_width(scale);
    describe_case("embedding of %d by %d", options.vocabulary, options.dim);
    self->options = options;
    self->layer = new_embedding(&options);
    start_trial(&self->base, attn_embedding_parameters(self->layer));
    self->base.tape = NULL;

    int64_t shape[ATTN_MAX_RANK];
    int last = draw_rows(scale, shape);
    attn_tensor *tokens = new_tensor(DRAW_FROM(ATTN_INT32, ATTN_INT64), last, shape);
    add_input(&self->base, "tokens", randomize_integers(tokens, 0, options.vocabulary - 1));
    shape[last] = options.dim;
    add_output(&self->base, "output", new_tensor(ATTN_FLOAT32, last + 1, shape));
    return &self->base;
}
