/** @file
 * Attention: scores of queries against keys, weights from the scores, and a weighted sum of values.
 */
#ifndef ATTN_ATTENTION_H
#define ATTN_ATTENTION_H

#include <attn/parameters.h>

ATTN_BEGIN_DECLS

/* A layer works in this order; a step whose parameters it lacks is skipped.
 *
 *   q = query.weight q + query.bias      [hidden_dim, query_dim]
 *   k = key.weight k + key.bias          [hidden_dim * key_heads / heads, key_dim]
 *   v = value.weight v + value.bias      [hidden_dim * key_heads / heads, value_dim]
 *   split the widths into heads, attend in each, and join the heads' contexts into c
 *   c = output.weight c + output.bias    [output_dim, width of c]
 *
 * The additive and location scores always project queries and keys, and have the vector `v`
 * [hidden_dim]. The general score always projects keys, by default to query_dim. The location
 * score also has `location.filters` [filters, 2 or 1, window] and `location.weight`
 * [hidden_dim, filters]. Neither groups heads, and the location score has one head; asking for more
 * gives ATTN_UNSUPPORTED. With all four projections, torch.nn.MultiheadAttention's names load too.
 */

enum attn_score {
    ATTN_SCORE_SCALED = 0,   /**< q . k / sqrt(width) */
    ATTN_SCORE_DOT = 1,      /**< q . k */
    ATTN_SCORE_ADDITIVE = 2, /**< v . tanh(W q + U k) */
    ATTN_SCORE_GENERAL = 3,  /**< q . W k */
    ATTN_SCORE_LOCATION = 4, /**< v . tanh(W q + U k + L f), f a convolution of earlier weights */
    ATTN_SCORE_NONE = 5      /**< For a model only: no attention. */
};

/** The hard modes train straight through: the values get the one-hot weights' gradient, and the
 * scores get the softmax's. */
enum attn_mode {
    ATTN_MODE_SOFT = 0,  /**< The softmax of the scores. */
    ATTN_MODE_HARD = 1,  /**< 1 at the best score; the first on a tie. */
    ATTN_MODE_SAMPLE = 2 /**< 1 at a key drawn from the softmax. */
};

enum attn_causal {
    ATTN_CAUSAL_NONE = 0,
    ATTN_CAUSAL_TOP_LEFT = 1,    /**< Query i sees keys 0 to i. */
    ATTN_CAUSAL_BOTTOM_RIGHT = 2 /**< The last query sees up to its item's last key. */
};

enum attn_projection {
    ATTN_PROJECT_QUERY = 1,
    ATTN_PROJECT_KEY = 2,
    ATTN_PROJECT_VALUE = 4,
    ATTN_PROJECT_OUTPUT = 8
};

enum attn_attention_flags {
    /** The location score convolves the previous weights alone, not their running sum too. */
    ATTN_LOCATION_NO_SUM = 1
};

typedef struct attn_attention_options {
    uint32_t size;
    uint32_t flags;       /**< A set of attn_attention_flags. */
    int32_t score;        /**< An attn_score; scaled by default. */
    int32_t mode;         /**< An attn_mode; soft by default. */
    uint32_t projections; /**< The attn_projection set to have, beside those the score needs. */
    uint32_t biases;      /**< The attn_projection set that has a bias; none by default. */
    /** 0 (the default) takes any width, and suits only a layer without parameters. */
    int32_t query_dim;
    int32_t key_dim;    /**< 0 (the default) is query_dim. */
    int32_t value_dim;  /**< 0 (the default) is key_dim if a projection needs it, else any. */
    int32_t hidden_dim; /**< The projected queries' width, over all heads; 0 is query_dim. */
    int32_t output_dim; /**< The output projection's width; 0 is query_dim. */
    int32_t heads;      /**< How many heads the widths are split into; 1 by default. */
    /** Heads of keys and values; 0 (the default) is `heads`. Query head h reads key head
     * h / (heads / key_heads). */
    int32_t key_heads;
    int32_t location_filters; /**< 32 by default. */
    int32_t location_window;  /**< Odd; 31 by default. */
    /** Multiplies the scores. NaN (the default) is 1 / sqrt(a head's width) for the scaled score,
     * and 1 for the others. */
    float scale;
    /** An attn_precision: float32 by default, or bfloat16 for a layer outside a decoder whose score
     * is a dot product. Queries, keys, values and weights may then be rounded to it for their
     * products, whose sums stay float32, as does the softmax. The layer's memories hold bfloat16,
     * and have no backward pass. Its parameters have a precision of their own. @since 1.1 */
    int32_t precision;
} attn_attention_options;

/** The arrays of a forward pass. Queries, keys, values and output share one rank: [length, width],
 * [batch, length, width], or, unless the layer splits heads itself, [batch, heads, length, width],
 * where keys and values may have fewer heads. The weights have the queries' shape with the number
 * of keys as width; a layer that splits heads adds their axis before the queries'. */
typedef struct attn_attention_args {
    uint32_t size;
    int32_t causal; /**< An attn_causal. */
    uint64_t seed;  /**< For ATTN_MODE_SAMPLE. */
    const attn_tensor *queries;
    const attn_tensor *keys;   /**< Optional: the queries without it. */
    const attn_tensor *values; /**< Optional: the keys without it. */
    const attn_memory *memory; /**< Optional: stands for keys, values and key_lengths. */
    /** Optional: integers [batch], the item of the keys that each item of the queries reads.
     * Without it the batches are equal, or the keys' is 1. */
    const attn_tensor *items;
    /** Optional: integers, one per item of the keys. Keys and values past a length are ignored. */
    const attn_tensor *key_lengths;
    /** Optional: bool (true may attend) or float32 (added to the scores), broadcast to the weights.
     */
    const attn_tensor *mask;
    /** Optional: integers [batch]. A draw depends on the seed, the head, the query's position and
     * its item's stream, which without this is the item's place in the batch. */
    const attn_tensor *streams;
    /** Optional, for the location score, which takes one query per item: [batch, 2, keys], the
     * previous weights and their running sum, or [batch, 1, keys]. Zero without it. */
    const attn_tensor *history;
    const attn_tensor *output;  /**< Receives the contexts. */
    const attn_tensor *weights; /**< Optional: receives the weights. */
    attn_tape *tape;            /**< Optional: records the pass. */
} attn_attention_args;

/** The gradients of those arrays, each of its array's shape; all but the first are optional. An
 * array that stood for another (the keys for the values, say) gets the sum of both gradients. After
 * a pass over a memory, the keys and values are those it was prepared from. */
typedef struct attn_attention_backward_args {
    uint32_t size;
    uint32_t flags;                      /**< None are defined. */
    const attn_tensor *output_gradient;  /**< Read. */
    const attn_tensor *weights_gradient; /**< Read. */
    const attn_tensor *queries_gradient; /**< Written. */
    const attn_tensor *keys_gradient;    /**< Written. */
    const attn_tensor *values_gradient;  /**< Written. */
    const attn_tensor *history_gradient; /**< Written. */
    attn_gradients *gradients;           /**< Added to. */
} attn_attention_backward_args;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_attention_options_init(attn_attention_options *options, size_t size);

/** Creates an attention layer. NULL `options` gives soft scaled dot-product attention.
 * @since 1.0 */
ATTN_API attn_status attn_attention_create(const attn_attention_options *options,
                                           attn_attention **attention);

/** Frees the layer. @since 1.0 */
ATTN_API void attn_attention_free(attn_attention *attention);

/** The layer's parameter table. @since 1.0 */
ATTN_API attn_parameters *attn_attention_parameters(attn_attention *attention);

/** Attends. A query that may see no key gets zero weights, a zero context and no gradient. Neither
 * pass builds an array of queries by keys, unless the weights are asked for. @since 1.0 */
ATTN_API attn_status attn_attention_forward(attn_context *context, const attn_attention *attention,
                                            const attn_attention_args *args);

/** The backward pass of the call recorded on `tape`. The tape holds no copy of that call's inputs,
 * which may be large, so pass them again, unchanged, in `forward`; its outputs are not used.
 * @since 1.0 */
ATTN_API attn_status attn_attention_backward(attn_context *context, const attn_attention *attention,
                                             const attn_tape *tape,
                                             const attn_attention_args *forward,
                                             const attn_attention_backward_args *args);

ATTN_END_DECLS

#endif
