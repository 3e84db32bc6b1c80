/* A stack's pass over whole sentences, which lie end to end with no padding. */
#ifndef ATTN_TRANSFORMER_SENTENCES_H
#define ATTN_TRANSFORMER_SENTENCES_H

#include "layers/transformer/stack.h"

struct sentences {
    int64_t count, rows, longest;
    const int64_t *starts;             /* [count + 1]: each one's first row. */
    const int32_t *tokens, *positions; /* [rows] */
};

static inline int64_t length_of(const struct sentences *sentences, int64_t item)
{
    return sentences->starts[item + 1] - sentences->starts[item];
}

static inline struct matrix sentence_rows(const struct sentences *sentences, struct matrix m,
                                          int64_t item)
{
    return slice_rows(m, sentences->starts[item], length_of(sentences, item));
}

struct attention_arrays;

struct sentence_pass {
    struct attender attender;
    struct stack_pass pass; /* The caller may set its dropouts. */
    const struct stack *stack;
    struct sentences sentences;
    struct arena *keep;
    const struct sentence_pass *source; /* A decoder's: its encoder's pass. */
    struct matrix weights; /* Optional [rows, longest source]: receives the aligning weights. */
    struct matrix states;  /* The result. */

    struct attention_arrays *arrays; /* [sublayers] */
    struct matrix d_source;
    attn_gradients *gradients;
};

/* Sentences of these lengths, in scratch memory, as yet without their tokens. */
struct sentences lay_sentences(struct worker *worker, const int32_t *lengths, int64_t count);

/* Runs a pass whose fields up to `weights` are set: from its tokens, or else from another front
 * end's rows in `states`. */
void run_sentences(struct worker *worker, struct sentence_pass *self);

/* Runs one sublayer of such a pass on `states`, for inference; see stack_run_part(). */
void run_sentences_part(struct worker *worker, struct sentence_pass *self, int sublayer);

/* From the gradient of the states, which is overwritten. Returns that of the source's states,
 * which is absent if the source's pass kept nothing for a backward pass. */
struct matrix run_sentences_backward(struct worker *worker, struct sentence_pass *self,
                                     struct matrix d_states, attn_gradients *gradients);

#endif
