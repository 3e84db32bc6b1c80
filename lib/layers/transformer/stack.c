#include "layers/transformer/stack.h"

#include "core/pool.h"
#include "layers/embedding.h"
#include "layers/tape.h"

/* In place, if the norm is there. Returns its input for the backward pass. */
static struct matrix normalize(struct worker *worker, const struct norm *norm, struct matrix x,
                               struct arena *keep)
{
    if (!norm->gain)
        return NO_MATRIX;
    struct matrix input = kept_copy(worker, keep, x);
    norm_forward(worker, norm, x, x);
    return input;
}

static void normalize_backward(struct worker *worker, const struct norm *norm, struct matrix input,
                               struct matrix d, attn_gradients *gradients)
{
    if (norm->gain)
        norm_backward(worker, norm, input, d, gradients);
}

static struct dropout dropout_in(struct dropout all, const struct stack *stack,
                                 const struct sublayer *s)
{
    return dropout_at(all.rate, all.key, (uint64_t)(s - stack->sublayers));
}

/* x += dropout(output(inner)) */
static void add_output(struct worker *worker, const struct sublayer *s, struct dropout dropout,
                       struct matrix inner, struct matrix x)
{
    struct matrix sum = dropout.rate > 0 ? scratch_zeros(worker, x.rows, x.columns) : x;
    linear_add_to(worker, &s->output, inner, sum);
    if (dropout.rate > 0) {
        drop(worker, dropout, sum);
        matrix_add(x, sum);
    }
}

static void expect_layer(struct worker *worker, const struct linear *layer)
{
    expect_reading(worker, layer->weight->words, storage_words(layer->weight));
}

static struct sublayer_trace run_sublayer(struct worker *worker, const struct stack *stack,
                                          const struct sublayer *s, const struct stack_pass *pass,
                                          struct matrix x, struct arena *keep)
{
    struct arena *arena = lasting(worker, keep);
    const struct sublayer *next = &stack->sublayers[(s - stack->sublayers + 1) % stack->count];
    struct sublayer_trace trace = {.input = kept_copy(worker, keep, x)};
    if (!stack->norms_after) {
        trace.norm_input = trace.input;
        trace.input = take_lined(worker, arena, x.rows, x.columns);
        norm_forward(worker, &s->norm, x, trace.input);
    }

    struct matrix projected = take_lined(worker, arena, x.rows, linear_output_dim(&s->input));
    /* Of weights that lie by input, only a few are read. */
    expect_layer(worker, forward_weight(s->output.weight).input_stride ? &next->input : &s->output);
    trace.kept = linear_forward(worker, &s->input, trace.input, projected, keep);
    trace.output_input = projected;
    if (s->kind == FEED_FORWARD) {
        drop(worker, dropout_in(pass->dropouts.activation, stack, s), projected);
    } else {
        trace.output_input = take_lined(worker, arena, x.rows, attention_width(stack));
        pass->attender->attend(worker, pass->attender, s, projected, trace.output_input);
    }
    expect_layer(worker, &next->input);
    add_output(worker, s, dropout_in(pass->dropouts.residual, stack, s), trace.output_input, x);

    if (stack->norms_after)
        trace.norm_input = normalize(worker, &s->norm, x, keep);
    return trace;
}

void embed_tokens(const struct stack *stack, const int32_t *tokens, struct matrix x)
{
    embed(stack->embedding, tokens, x);
    matrix_scale(x, stack->embedding_scale);
}

void embed_tokens_backward(const struct stack *stack, const int32_t *tokens, struct matrix d,
                           attn_gradients *gradients)
{
    matrix_scale(d, stack->embedding_scale);
    embed_backward(stack->embedding, tokens, d, gradients);
}

/* One sublayer, with what comes before the first and after the last. */
static struct sublayer_trace run_part(struct worker *worker, const struct stack *stack,
                                      struct stack_pass *pass, struct matrix x, int index,
                                      struct arena *keep)
{
    size_t mark = scratch_mark(worker);
    if (index == 0) {
        add_positions(worker, &stack->positions, pass->positions, x);
        pass->embedded = normalize(worker, &stack->embedding_norm, x, keep);
        drop(worker, pass->dropouts.embedding, x);
    }
    struct sublayer_trace trace =
        run_sublayer(worker, stack, &stack->sublayers[index], pass, x, keep);
    if (index == stack->count - 1) {
        pass->last = normalize(worker, &stack->last_norm, x, keep);
        drop(worker, pass->dropouts.output, x);
    }
    scratch_rewind(worker, mark);
    return trace;
}

void stack_run(struct worker *worker, const struct stack *stack, struct stack_pass *pass,
               struct matrix x, struct arena *keep)
{
    pass->traces = take(worker, lasting(worker, keep), stack->count, sizeof *pass->traces);
    for (int i = 0; i < stack->count; i++)
        pass->traces[i] = run_part(worker, stack, pass, x, i, keep);
}

void stack_run_part(struct worker *worker, const struct stack *stack, struct stack_pass *pass,
                    struct matrix x, int sublayer)
{
    (void)run_part(worker, stack, pass, x, sublayer, NULL);
}

/* Turns `d` from the gradient of the stream after the sublayer into that of the stream before. */
static void return_sublayer(struct worker *worker, const struct stack *stack,
                            const struct sublayer *s, const struct stack_pass *pass,
                            struct matrix d, attn_gradients *gradients)
{
    const struct sublayer_trace *trace = &pass->traces[s - stack->sublayers];
    if (stack->norms_after)
        norm_backward(worker, &s->norm, trace->norm_input, d, gradients);

    struct matrix d_output = d;
    if (pass->dropouts.residual.rate > 0) {
        d_output = kept_copy(worker, worker->arena, d);
        drop(worker, dropout_in(pass->dropouts.residual, stack, s), d_output);
    }
    struct matrix d_inner = scratch_lined(worker, d.rows, trace->output_input.columns);
    linear_backward(worker, &s->output, trace->output_input, NO_MATRIX, d_output, d_inner,
                    NO_MATRIX, gradients);
    struct matrix d_projected = d_inner;
    if (s->kind == FEED_FORWARD) {
        drop(worker, dropout_in(pass->dropouts.activation, stack, s), d_inner);
    } else {
        d_projected = scratch_lined(worker, d.rows, linear_output_dim(&s->input));
        pass->attender->attend_backward(worker, pass->attender, s, d_inner, d_projected);
    }
    struct matrix d_input = scratch_lined(worker, d.rows, d.columns);
    linear_backward(worker, &s->input, trace->input, trace->kept, d_projected, d_input, NO_MATRIX,
                    gradients);

    if (!stack->norms_after)
        norm_backward(worker, &s->norm, trace->norm_input, d_input, gradients);
    matrix_add(d, d_input);
}

static bool trains(const attn_gradients *gradients, const struct parameter *weight,
                   const struct parameter *bias)
{
    return gradient_of(gradients, weight).data || gradient_of(gradients, bias).data;
}

/* The lowest sublayer that has a parameter with a gradient; -1 if the embeddings have. */
static int lowest_trained(const struct stack *stack, const attn_gradients *g)
{
    if (trains(g, stack->embedding, stack->positions.table) ||
        trains(g, stack->embedding_norm.gain, stack->embedding_norm.bias))
        return -1;
    for (int i = 0; i < stack->count; i++) {
        const struct sublayer *s = &stack->sublayers[i];
        if (trains(g, s->norm.gain, s->norm.bias) || trains(g, s->input.weight, s->input.bias) ||
            trains(g, s->source.weight, s->source.bias) || trains(g, s->positions.table, NULL) ||
            trains(g, s->output.weight, s->output.bias))
            return i;
    }
    return stack->count;
}

bool stack_run_backward(struct worker *worker, const struct stack *stack,
                        const struct stack_pass *pass, struct matrix d, bool feeds_encoder,
                        attn_gradients *gradients)
{
    int lowest = feeds_encoder ? -1 : lowest_trained(stack, gradients);
    drop(worker, pass->dropouts.output, d);
    normalize_backward(worker, &stack->last_norm, pass->last, d, gradients);
    for (int i = stack->count - 1; i >= 0 && i >= lowest; i--) {
        size_t mark = scratch_mark(worker);
        return_sublayer(worker, stack, &stack->sublayers[i], pass, d, gradients);
        scratch_rewind(worker, mark);
    }
    if (lowest >= 0)
        return false;

    drop(worker, pass->dropouts.embedding, d);
    normalize_backward(worker, &stack->embedding_norm, pass->embedded, d, gradients);
    add_positions_backward(&stack->positions, pass->positions, d, gradients);
    return true;
}
