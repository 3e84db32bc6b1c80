/* Trials of attention, for the tests that need more than the common interface. */
#ifndef ATTN_TESTS_TRIALS_ATTENTION_H
#define ATTN_TESTS_TRIALS_ATTENTION_H

#include "support/trials/trial.h"

struct attention_sizes {
    int32_t score;
    int32_t batch, heads, queries, keys;
    int32_t width, value_width; /* Of one head. */
};

/* Draws all that the sizes leave open: mode, projections, sharing, masks, lengths and memory. */
struct trial *attention_trial_of(attn_context *context, struct attention_sizes sizes);

/* Options with every default resolved, for a layer that splits `sizes.heads` itself. */
attn_attention_options draw_attention_options(struct attention_sizes sizes);

/* Makes the keys serve as the values, if the widths allow it. */
bool share_values(attn_attention_options *options);

#endif
