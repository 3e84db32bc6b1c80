/* A decoding that the caller holds. */
#ifndef ATTN_DECODER_STATE_H
#define ATTN_DECODER_STATE_H

#include <attn/state.h>

#include "layers/attention/memory.h"
#include "layers/recurrent/decoder/decoder.h"

struct attn_state {
    struct object object;
    const attn_decoder *decoder;
    const attn_memory *memory; /* Or NULL. */
    uint64_t version;          /* Of the decoder's parameters. */
    uint64_t edits;            /* Of the memory. */
    struct decoding decoding;  /* In the first block. */
    /* Reordering copies into the second block and swaps them, so it soon stops allocating. */
    struct block {
        void *bytes;
        int64_t size;
    } blocks[2];
};

/* The state is this decoder's, and neither its parameters nor the memory changed since. */
attn_status check_state(const attn_state *state, const attn_decoder *decoder);

/* A hidden or cell state: [layers, rows, width], or [rows, width] for one layer. */
attn_status check_stack(const attn_decoder *decoder, const attn_tensor *stack, const char *name,
                        int64_t rows);

#endif
