/* The attention layer: projections around the tiles. */
#ifndef ATTN_ATTENTION_ATTENTION_H
#define ATTN_ATTENTION_ATTENTION_H

#include "layers/attention/tiles.h"
#include "layers/linear.h"

struct attn_attention {
    struct object object;
    attn_attention_options options; /* Resolved; a width of 0 takes any. */
    attn_parameters table;
    struct linear query, key, value, output;
    const struct parameter *v;
    struct linear filters, location;
};

/* Checks the options and builds the layer, without its parameters' storage. */
attn_status attention_build(const attn_attention_options *options, attn_attention **attention);

/* The width of the layer's output, for values of a given width. */
int64_t attention_output_dim(const attn_attention *layer, int64_t value_dim);

/* 0 unless the score is the location one. */
static inline int64_t history_channels(const attn_attention *layer)
{
    return layer->filters.weight ? layer->filters.weight->spec.shape[1] : 0;
}

/* Keys and values as the tiles want them, but for the split into heads. Where there is no
 * projection, `keys` and `values` are the given arrays themselves. */
struct keyset {
    struct heads given_keys, given_values;
    struct heads keys, keys_exp, values;
    const int32_t *lengths; /* For each item, or NULL. */
    bool
        is_narrow; /* The elements are bfloat16, and projected arrays have lost their given ones. */
};

/* Projects into an arena. The given arrays' padding is never read. */
struct keyset keyset_create(struct worker *worker, struct arena *arena, const attn_attention *layer,
                            struct heads keys, struct heads values, const int32_t *lengths);

/* Sums for the gradients of a keyset's `keys` and `values`, over those of its given arrays. Those
 * have evenly spaced rows, may be one array, and are added to. */
struct keyset_gradients {
    struct heads given_keys, given_values, keys, values;
};
struct keyset_gradients keyset_backward_start(struct worker *worker, const attn_attention *layer,
                                              struct heads d_keys, struct heads d_values);
void keyset_backward_finish(struct worker *worker, const attn_attention *layer,
                            const struct keyset *keyset, const struct keyset_gradients *d,
                            attn_gradients *gradients);

/* What the backward pass needs beside the call's inputs. */
struct attention_trace {
    struct heads projected_queries; /* Absent without a projection. */
    struct heads contexts;          /* Before the output projection. */
    struct softmax_row *rows;
};

/* What one item attends to, where the items do not share an array. */
struct own_keys {
    const struct keyset *keyset; /* Of one item. */
    uint64_t seed;
};

struct attention_call {
    struct selection selection;
    struct heads queries;
    const struct keyset *keyset;
    /* Optional [batch], for inference: in place of the keyset, and the selection's items and seed.
     */
    const struct own_keys *own;
    struct matrix history; /* [batch, channels * keys], for the location score; absent is zero. */
};

/* `weights` is optional, and has an axis for the layer's heads. */
struct attention_trace attention_apply(struct worker *worker, const attn_attention *layer,
                                       const struct attention_call *call, struct heads output,
                                       struct heads weights, struct arena *keep);

struct attention_gradients {
    struct heads output, weights; /* Read; `weights` is optional. */
    struct heads queries;         /* Added to; its rows are evenly spaced. */
    const struct keyset_gradients *keyset;
    struct matrix history; /* Added to; optional. */
    struct reinforce reinforce;
    attn_gradients *parameters;
};

void attention_apply_backward(struct worker *worker, const attn_attention *layer,
                              const struct attention_call *call,
                              const struct attention_trace *trace,
                              const struct attention_gradients *d);

/* The location score's keys for each query, U k + L f, and what their backward pass needs. */
struct located {
    struct heads keys;
    struct matrix windows, features;
};
struct located locate(struct worker *worker, const attn_attention *layer,
                      const struct attention_call *call);
void locate_backward(struct worker *worker, const attn_attention *layer,
                     const struct attention_call *call, const struct located *located,
                     const struct heads *d_keys, const struct attention_gradients *d);

#endif
