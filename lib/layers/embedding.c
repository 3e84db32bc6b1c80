#include "layers/embedding.h"

#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "kernels/kernels.h"

struct attn_embedding {
    struct object object;
    attn_parameters table;
    const struct parameter *weight;
};

struct parameter_spec embedding_spec(int64_t vocabulary, int64_t dim)
{
    return (struct parameter_spec){.role = ROLE_EMBEDDING, .rank = 2, .shape = {vocabulary, dim}};
}

void embed(const struct parameter *weight, const int32_t *tokens, struct matrix vectors)
{
    if (!weight)
        matrix_clear(vectors);
    for (int64_t i = 0; i < vectors.rows; i++) {
        if (weight)
            parameter_read(weight, tokens[i], slice_rows(vectors, i, 1));
        else
            row_of(vectors, i)[tokens[i]] = 1;
    }
}

void embed_backward(const struct parameter *weight, const int32_t *tokens, struct matrix d_vectors,
                    attn_gradients *gradients)
{
    struct matrix d_weight = gradient_of(gradients, weight);
    for (int64_t i = 0; d_weight.data && i < d_vectors.rows; i++)
        kernels->add_scaled(row_of(d_weight, tokens[i]), row_of(d_vectors, i), 1,
                            d_vectors.columns);
}

int32_t *integers_of(struct worker *worker, struct arena *arena, const attn_tensor *tensor)
{
    if (!tensor)
        return NULL;
    int64_t width = width_of(tensor);
    int64_t rows = width ? rows_of(tensor) : 0;
    int32_t *integers = take(worker, arena, rows * width, sizeof *integers);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < width; i++)
            integers[row * width + i] = (int32_t)integer_in_row(tensor, row, i);
    }
    return integers;
}

static const attn_embedding_options defaults = {.size = sizeof defaults};

attn_status attn_embedding_options_init(attn_embedding_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static void destroy(void *self)
{
    parameters_destroy(&((attn_embedding *)self)->table);
}

attn_status attn_embedding_create(const attn_embedding_options *options, attn_embedding **embedding)
{
    REQUIRE_SET(embedding);
    attn_embedding_options known = defaults;
    TRY(OPTIONS_READ(&known, options));
    REQUIRE_RANGE(&known, vocabulary, 1, MAX_WIDTH);
    REQUIRE_RANGE(&known, dim, 1, MAX_WIDTH);

    attn_embedding *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the layer");
    self->table.owner = self;
    self->weight =
        parameter_add(&self->table, "", "weight", embedding_spec(known.vocabulary, known.dim));
    TRY(layer_complete(&self->table));
    *embedding = self;
    return ATTN_OK;
}

void attn_embedding_free(attn_embedding *embedding)
{
    object_release(embedding);
}

attn_parameters *attn_embedding_parameters(attn_embedding *embedding)
{
    return embedding ? &embedding->table : NULL;
}

static attn_status check_lookup(const attn_embedding *embedding, const attn_tensor *tokens,
                                const attn_tensor *vectors, const char *name)
{
    REQUIRE_SET(embedding);
    TRY(check_tensor(tokens, "tokens", INTEGERS, 0, ATTN_MAX_RANK - 1));
    attn_tensor like = with_axis(tokens, tokens->rank);
    TRY(check_like(vectors, name, &like, embedding->weight->columns));
    return check_tokens(tokens, "tokens", NULL, embedding->weight->rows);
}

attn_status attn_embedding_forward(attn_context *context, const attn_embedding *embedding,
                                   const attn_tensor *tokens, const attn_tensor *output)
{
    TRY(check_lookup(embedding, tokens, output, "output"));
    TRY(CHECK_DISJOINT(1, {.name = "output", .tensor = output},
                       {.name = "tokens", .tensor = tokens}));

    CALL_BEGIN(context, worker);
    struct matrix vectors = output_rows(worker, output);
    embed(embedding->weight, integers_of(worker, worker->arena, tokens), vectors);
    rows_write(output, vectors);
    return call_end(context);
}

attn_status attn_embedding_backward(attn_context *context, const attn_embedding *embedding,
                                    const attn_tensor *tokens, const attn_tensor *output_gradient,
                                    attn_gradients *gradients)
{
    TRY(check_lookup(embedding, tokens, output_gradient, "output_gradient"));
    REQUIRE_SET(gradients);
    TRY(check_gradients(gradients, &embedding->table));

    CALL_BEGIN(context, worker);
    embed_backward(embedding->weight, integers_of(worker, worker->arena, tokens),
                   input_rows(worker, output_gradient), gradients);
    return call_end(context);
}
