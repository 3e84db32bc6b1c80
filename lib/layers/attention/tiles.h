/* The heart of attention: from projected queries, keys and values to contexts, and back.
 *
 * Scores exist only as tiles, a block of queries by a block of keys, that stay in the cache. The
 * forward pass runs a softmax along each query's tiles (Milakov and Gimelshein 2018; Dao et al.
 * 2022), and the backward pass computes them again. */
#ifndef ATTN_ATTENTION_TILES_H
#define ATTN_ATTENTION_TILES_H

#include <attn/attention.h>

#include "kernels/gemm.h"
#include "layers/attention/heads.h"

/* Broadcast to [batch, heads, queries, keys]. NULL data is no mask. */
struct mask {
    const void *data;
    bool is_bool;
    int64_t strides[4];
};

/* What a query's softmax came to: weight j is e^(score j - shift) * scale. */
struct softmax_row {
    float shift, scale;
    int32_t pick; /* The key that a hard mode chose, or -1. */
};

/* How the queries see the keys, apart from the layer's own settings. */
struct selection {
    const int32_t *items;   /* [batch], or NULL for each item's own place. */
    const int64_t *streams; /* Likewise. */
    uint64_t seed;
    enum attn_mode mode;
    enum attn_causal causal;
    struct mask mask;
};

struct attend {
    struct selection selection;
    struct heads queries, keys, values;
    const int32_t *key_lengths; /* For each item of the values, or NULL. */
    bool keys_per_query;        /* The keys have the queries' batch, and `items` skips them. */
    bool is_narrow;             /* The keys and values are bfloat16. Forward only. */
    bool rounds; /* Packed keys, and the forward pass's packed values, are bfloat16. */
    float scale;
    const float *v;        /* The additive score's vector; NULL for dot products. */
    int64_t v_stride;      /* From head to head. */
    struct heads keys_exp; /* Optional, for the additive score. */
    struct heads output;
    struct heads weights;     /* Optional. */
    struct softmax_row *rows; /* [batch, heads, queries]; needed for a backward pass only. */
};

/* The score-function estimator, in place of the straight-through one. */
struct reinforce {
    const float *advantages; /* [batch]: how much each item's log-probability of its pick counts. */
    float entropy_bonus;
};

struct attend_gradients {
    struct heads output, weights;       /* Read; `weights` is optional. */
    struct heads queries, keys, values; /* Added to. In self-attention they may be one array. */
    float *v;                           /* Added to, unless NULL. */
    /* Optional, for dot products with a key head for each head: [heads, queries + keys - 1]. The
     * scores' gradients are added to it by key - query + queries - 1. */
    struct matrix distances;
    struct reinforce reinforce; /* Optional. */
};

void attend(struct worker *worker, const struct attend *a);
void attend_backward(struct worker *worker, const struct attend *a,
                     const struct attend_gradients *d);

/* What the two passes share. */

struct query {
    int32_t head, position;
    int32_t limit; /* It sees no key from here on. */
};

/* Queries of one item that read one key head. Those of a group of heads are numbered through. */
struct query_block {
    int64_t item, source, key_head; /* `source` is the item of the values. */
    int64_t count;
    struct query *queries;
    struct matrix vectors;
    float *scales; /* The scores' scale, once for each query; NULL if the vectors carry it. */
    struct matrix vectors_exp;
    struct matrix keys, keys_exp, values; /* Absent if they are narrow. */
    bool packs; /* There are enough queries to pay for packing each block of keys. */
};

struct key_block {
    int64_t first, count;
    struct operand keys_transposed;
};

static inline int64_t queries_per_key_head(const struct attend *a)
{
    return a->queries.heads / a->values.heads * a->queries.length;
}

static inline float *query_row(const struct heads *x, const struct query_block *block, int64_t i)
{
    return x->data + block->item * x->batch_stride + block->queries[i].head * x->head_stride +
           block->queries[i].position * x->stride;
}

static inline int64_t query_index(const struct attend *a, const struct query_block *block,
                                  int64_t i)
{
    return (block->item * a->queries.heads + block->queries[i].head) * a->queries.length +
           block->queries[i].position;
}

static inline bool is_rounded(const struct worker *worker, const struct attend *a,
                              const struct query_block *block)
{
    return a->rounds && block->packs && !always_blas(worker);
}

/* The cost of one pass over all the tiles. */
int64_t attend_cost(const struct attend *a);

/* How many keys make a block, at most `most`. It depends on the widths alone. */
int64_t key_block_size(const struct attend *a, int64_t most);

/* With `may_borrow`, the block's vectors may be the caller's own, which must not be written. */
struct query_block load_queries(struct worker *worker, const struct attend *a, int64_t item,
                                int64_t key_head, int64_t first, int64_t count, bool may_borrow);

/* The block's rows of `x` if they lie in one head, and else an absent matrix. */
struct matrix block_rows(const struct heads *x, const struct query_block *block);

/* The greatest limit among `count` of a block's queries. */
int64_t limit_of(const struct query_block *block, int64_t first, int64_t count);

/* Rows of the block's head of a->keys or a->values, as floats: in place, or in scratch memory. */
struct matrix key_rows(struct worker *worker, const struct attend *a,
                       const struct query_block *block, bool of_values, int64_t first,
                       int64_t count);

/* A right factor, packed in scratch memory if the block packs. */
struct operand block_operand(struct worker *worker, const struct query_block *block,
                             struct operand b);

struct key_block load_keys(struct worker *worker, const struct attend *a,
                           const struct query_block *block, int64_t first, int64_t count);

/* The scores of the block's queries from `first` against the first keys of `keys`, with -inf where
 * a key is hidden. The rows have room for whole vectors. */
void score_tile(struct worker *worker, const struct attend *a, const struct query_block *block,
                int64_t first, const struct key_block *keys, struct matrix scores);

struct additive;
struct additive additive_of(const struct attend *a, const struct query_block *block, int64_t query,
                            int64_t first_key, int64_t keys);

#endif
