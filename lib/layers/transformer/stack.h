/* A Transformer's encoder or decoder: sublayers on a residual stream, which a front end starts.
 *
 * Every sublayer is   x + output(f(input(norm x)))   or   norm(x + output(f(input x))),
 * where f is self-attention, cross-attention, or the activation that `input` carries. */
#ifndef ATTN_TRANSFORMER_STACK_H
#define ATTN_TRANSFORMER_STACK_H

#include "layers/dropout.h"
#include "layers/linear.h"
#include "layers/norm.h"
#include "layers/transformer/positions.h"

enum sublayer_kind {
    SELF_ATTENTION,
    CROSS_ATTENTION,
    FEED_FORWARD
};

struct sublayer {
    enum sublayer_kind kind;
    int layer;
    struct norm norm;
    struct linear input, output; /* Self-attention's input gives [queries; keys; values]. */
    struct positions positions;  /* Self-attention's, if they are relative. */
    struct linear source;        /* Cross-attention's [keys; values]. */
};

struct stack {
    int64_t width, heads, head_width;
    float embedding_scale, score_scale;
    bool is_decoder, norms_after;
    const struct parameter *embedding;
    struct positions positions;
    struct norm embedding_norm, last_norm; /* Either may be absent. */
    int layers, count;
    struct sublayer *sublayers; /* [count] */
};

/* In int8, the attention over a source of more positions than this is rounded further. */
enum {
    LONG_SOURCE = 128
};

static inline bool is_int8(const struct stack *stack)
{
    return stack->sublayers->input.weight->format->has_scales;
}

/* The heads together. */
static inline int64_t attention_width(const struct stack *stack)
{
    return stack->heads * stack->head_width;
}

static inline const struct sublayer *sublayer_at(const struct stack *decoder, int layer,
                                                 enum sublayer_kind kind)
{
    return &decoder->sublayers[(FEED_FORWARD + 1) * layer + (int)kind];
}

/* Whether a sublayer's weights are the ones that a model reports. Those of the last layer but one
 * follow word alignments best (Garg et al. 2019). */
static inline bool is_aligning(const struct stack *stack, const struct sublayer *sublayer)
{
    return sublayer->kind == CROSS_ATTENTION &&
           sublayer->layer == (stack->layers > 1 ? stack->layers - 2 : 0);
}

/* What the rows of a pass attend to: whole sentences, or the caches of a search. */
struct attender {
    /* From the rows of the sublayer's `input` to those that its `output` reads. */
    void (*attend)(struct worker *worker, struct attender *self, const struct sublayer *sublayer,
                   struct matrix projected, struct matrix contexts);
    /* Its backward pass, which sets `d_projected`. */
    void (*attend_backward)(struct worker *worker, struct attender *self,
                            const struct sublayer *sublayer, struct matrix d_contexts,
                            struct matrix d_projected);
};

/* What a sublayer's backward pass needs. */
struct sublayer_trace {
    struct matrix norm_input, input, kept, output_input;
};

/* Each sublayer draws its own masks from `residual` and `activation`. */
struct stack_dropouts {
    struct dropout embedding, residual, activation, output;
};

struct stack_pass {
    const int32_t *positions; /* [rows] */
    struct attender *attender;
    struct stack_dropouts dropouts;
    /* In `keep`. */
    struct matrix embedded, last;
    struct sublayer_trace *traces;
};

/* The front end for text: the tokens' scaled embeddings, in the rows of x. */
void embed_tokens(const struct stack *stack, const int32_t *tokens, struct matrix x);
void embed_tokens_backward(const struct stack *stack, const int32_t *tokens, struct matrix d,
                           attn_gradients *gradients);

/* Turns a front end's rows into the last states, in place. */
void stack_run(struct worker *worker, const struct stack *stack, struct stack_pass *pass,
               struct matrix x, struct arena *keep);

/* The same a sublayer at a time, for inference. They must come in order. */
void stack_run_part(struct worker *worker, const struct stack *stack, struct stack_pass *pass,
                    struct matrix x, int sublayer);

/* Turns `d` from the gradient of the last states into that of the front end's rows. Unless
 * cross-attention must pass one on to the encoder, it goes no lower than the lowest parameter that
 * has a gradient. Returns whether it went all the way. */
bool stack_run_backward(struct worker *worker, const struct stack *stack,
                        const struct stack_pass *pass, struct matrix d, bool feeds_encoder,
                        attn_gradients *gradients);

#endif
