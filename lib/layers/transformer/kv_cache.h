/* The keys and values of one source, and of the hypotheses that translate it.
 *
 * Each token of a hypothesis has a block, which points to the block before it. So reordering a beam
 * copies nothing, hypotheses share the memory of their common beginning, and a block goes back to
 * the pool with the last hypothesis that has it. */
#ifndef ATTN_TRANSFORMER_KV_CACHE_H
#define ATTN_TRANSFORMER_KV_CACHE_H

#include "layers/row_tokens.h"
#include "layers/transformer/stack.h"

struct kv_block {
    struct kv_block *previous; /* Or, in the pool, the next one there. */
    int32_t holders;
    alignas(CACHE_LINE) float floats[]; /* [layers, layer_floats] */
};

/* Several caches may share it. */
struct kv_source {
    struct object object;
    /* For each layer and head: the keys, then the values, packed for products. */
    alignas(CACHE_LINE) float floats[];
};

struct kv_cache {
    const struct stack *decoder;
    int32_t source_length;
    struct kv_source *source;
    const struct weight_format *format; /* Of the source's. */
    int64_t head_floats;
    bool is_paired; /* The blocks' keys and values are, as `struct scattered` describes. */
    int64_t layer_floats;
    int32_t rows, length;
    struct kv_block **lasts, **next_lasts; /* [beam]: each row's; NULL before the first step. */
    struct kv_block *pool;
    void *storage;
};

/* Roughly what a cache takes when its hypotheses have so many tokens between them. */
int64_t kv_cache_bytes(const struct stack *decoder, int64_t source_length, int64_t tokens);

/* With `like`, it shares that one's source. Returns false when out of memory; destroy it either
 * way. */
bool kv_cache_start(struct kv_cache *self, const struct stack *decoder, int32_t source_length,
                    int32_t beam, const struct kv_cache *like);
void kv_cache_destroy(struct kv_cache *self);

/* A head's factors in cross-attention: scores = queries keys, and contexts = weights values. */
struct operand source_keys(const struct kv_cache *self, int layer, int64_t head);
struct operand source_values(const struct kv_cache *self, int layer, int64_t head);

/* Fills those from a layer's projection of the source, [source_length, keys and values]. */
void store_source(struct worker *worker, const struct kv_cache *self, int layer, int64_t head,
                  struct matrix projected);

/* For each of a step's tokens, writes the list of the floats of its hypothesis's blocks up to its
 * own. The lists are in scratch memory. The cache is as it was until kv_cache_commit(). */
void kv_cache_list(struct worker *worker, struct kv_cache *self, const struct row_tokens *step,
                   float ***lists);
void kv_cache_commit(struct kv_cache *self, const struct row_tokens *step);

#endif
