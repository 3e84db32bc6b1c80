/* A keyset that owns its arrays and can grow. */
#ifndef ATTN_ATTENTION_MEMORY_H
#define ATTN_ATTENTION_MEMORY_H

#include <attn/memory.h>

#include "layers/attention/attention.h"

struct attn_memory {
    struct object object;
    const attn_attention *attention;
    uint64_t version;  /* Of the layer's parameters. */
    uint64_t reorders; /* How often it was changed, in each way. */
    uint64_t appends;
    int rank;             /* Of the tensors it was made from. */
    bool shares;          /* The keys serve as the values. */
    struct keyset keyset; /* Each head has room for `capacity` rows, zero past its length. */
    int64_t capacity;
    int32_t *lengths;
    char *storage;
};

static inline uint64_t edits_of(const attn_memory *memory)
{
    return memory ? memory->appends + memory->reorders : 0;
}

/* The memory was prepared by this layer, from its present parameters. */
attn_status check_memory(const attn_memory *memory, const attn_attention *layer);

/* Keys and values (NULL: the keys) suit the layer and each other. */
attn_status check_keys(const attn_attention *layer, const attn_tensor *keys,
                       const attn_tensor *values, const char *keys_name);

/* The keyset of checked tensors, in scratch memory; it may refer to theirs. */
struct keyset keyset_of_tensors(struct worker *worker, const attn_attention *layer,
                                const attn_tensor *keys, const attn_tensor *values,
                                const attn_tensor *lengths);

#endif
