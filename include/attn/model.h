/** @file
 * A whole encoder-decoder over token ids, in one file.
 */
#ifndef ATTN_MODEL_H
#define ATTN_MODEL_H

#include <attn/attention.h>
#include <attn/decoder.h>

ATTN_BEGIN_DECLS

/* A recurrent model's parameters: `source_embedding.weight`; the encoder's under `encoder.`;
 * `bridge.weight` and `.bias`, which give the first state; the decoder's under `decoder.`.
 *
 * A Transformer's are under `encoder.` and `decoder.`: `embedding`, `positions`, `embedding_norm`,
 * `layers.N.SUBLAYER.` and `norm`, then `decoder.output`; each has a `.weight`, and may have a
 * `.bias`. A SUBLAYER is `self_attention`, `cross_attention` or `feed_forward`, and has a `norm`,
 * an `input` and an `output`. Self-attention's input stacks the queries', keys' and values' rows.
 * Cross-attention's gives the queries, and its `source` stacks the keys' and values'. Its attention
 * weights are those of the last layer but one, averaged over the heads. */

/** @since 1.1 */
enum attn_architecture {
    ATTN_ARCHITECTURE_RECURRENT = 0,
    ATTN_ARCHITECTURE_TRANSFORMER = 1,
    ATTN_ARCHITECTURE_ENSEMBLE = 2 /**< Only from attn_model_create_ensemble(). */
};

/** How a Transformer tells positions apart. @since 1.1 */
enum attn_positions {
    /** Added to the embeddings: sines, then cosines, at the rates 10000^(-2 i / embedding_dim). */
    ATTN_POSITIONS_SINUSOIDAL = 0,
    ATTN_POSITIONS_LEARNED =
        1, /**< Added to the embeddings, from [max_positions, embedding_dim]. */
    /** As T5: added to self-attention's scores, from [position_buckets, heads], by distance. */
    ATTN_POSITIONS_RELATIVE = 2,
    /** As UMT5: likewise, but each layer's self-attention has `positions.weight` of its own.
     * @since 1.2 */
    ATTN_POSITIONS_RELATIVE_BY_LAYER = 3,
    /** As M2M100: sines, then cosines, of the position + 2, at the rates 10000^(-i / (n - 1)) for
     * n = embedding_dim / 2. An odd width ends with a zero. @since 1.2 */
    ATTN_POSITIONS_FAIRSEQ = 4
};

/** How the decoder's first state is made. The bridge has rows of its own for each layer. Last
 * states, an LSTM's cell states too, go from layer to layer with the stacks lined up at their tops;
 * a decoder layer below the encoder's lowest takes that one's. */
enum attn_first_state {
    ATTN_FIRST_BRIDGE = 0, /**< tanh(W reverse h_1); in one direction, of the last state. */
    ATTN_FIRST_LAST = 1,   /**< The encoder's last states, its directions joined. */
    ATTN_FIRST_ZERO = 2,
    ATTN_FIRST_MEAN = 3 /**< tanh(W times the mean of the annotations). */
};

/** The context of a model without attention. */
enum attn_fixed_context {
    ATTN_FIXED_BOTH = 0,    /**< The last states of both directions, joined. */
    ATTN_FIXED_FORWARD = 1, /**< The forward direction's last state, as in the paper. */
    ATTN_FIXED_NONE = 2
};

enum attn_model_flags {
    ATTN_MODEL_UNIDIRECTIONAL = 1, /**< The encoder reads forward only. */
    ATTN_MODEL_TIE_OUTPUT = 2,     /**< The target embedding is the output matrix too. */
    ATTN_MODEL_TIE_SOURCE = 4,     /**< The target embedding serves the source too. */
    /** This and the later ones are a Transformer's. Each norm follows its residual sum, in place of
     * coming before its sublayer and at the end of a stack. @since 1.1 */
    ATTN_MODEL_POST_NORM = 8,
    ATTN_MODEL_RMS_NORM = 16,         /**< As ATTN_NORM_RMS. @since 1.1 */
    ATTN_MODEL_EMBEDDING_NORM = 32,   /**< A norm follows the embeddings. @since 1.1 */
    ATTN_MODEL_GATED = 64,            /**< As ATTN_LINEAR_GATED, in the feed-forward. @since 1.1 */
    ATTN_MODEL_NO_BIAS = 128,         /**< No layer has a bias. @since 1.1 */
    ATTN_MODEL_SCALE_EMBEDDING = 256, /**< Times sqrt(embedding_dim). @since 1.1 */
    ATTN_MODEL_SCALE_OUTPUT = 512,    /**< The last states are divided by that. @since 1.1 */
    ATTN_MODEL_NO_OUTPUT_BIAS = 1024  /**< The output projection has no bias. @since 1.2 */
};

/** The defaults, with two vocabularies, give a small RNNsearch.
 *
 * A Transformer is embedding_dim wide, and its heads together attention_dim, which by default is
 * the same. Set its score to scaled or dot. It ignores encoder_dim, decoder_dim, cell, wiring,
 * readout_dim, readout_activation, first_state and fixed_context, and reports them as 0. */
typedef struct attn_model_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_model_flags. */
    int32_t source_vocabulary;
    int32_t target_vocabulary;
    int32_t start_id;      /**< 2 by default. */
    int32_t end_id;        /**< 3 by default. */
    int32_t embedding_dim; /**< 256 by default. */
    int32_t encoder_dim;   /**< The width of one direction; 256 by default. */
    /** 0 (the default) is encoder_dim, or the annotations' width where the score or the first state
     * needs that. */
    int32_t decoder_dim;
    int32_t encoder_layers; /**< 1 by default. */
    /** 1 by default. A Transformer with 0 is an encoder alone, for attn_model_encode(). */
    int32_t decoder_layers;
    int32_t cell;          /**< An attn_cell_kind; ATTN_CELL_GRU by default. */
    int32_t wiring;        /**< An attn_wiring; Bahdanau's by default. */
    int32_t score;         /**< An attn_score; additive by default. */
    int32_t mode;          /**< An attn_mode; soft by default. */
    int32_t attention_dim; /**< The attention's hidden_dim; 0 (the default) is decoder_dim. */
    /** 1 by default. With more, queries, keys, values and contexts are all projected. */
    int32_t heads;
    int32_t readout_dim;        /**< 256 by default; 0 for a linear readout. */
    int32_t readout_activation; /**< An attn_activation; maxout by default. */
    int32_t first_state;        /**< An attn_first_state; the bridge by default. */
    int32_t fixed_context;      /**< An attn_fixed_context; both directions by default. */
    /** An attn_architecture; recurrent by default. The later fields are a Transformer's, and are 0
     * in a recurrent model. @since 1.1 */
    int32_t architecture;
    int32_t feed_forward_dim; /**< 0 (the default) is 4 embedding_dim. @since 1.1 */
    int32_t
        activation; /**< An attn_activation, but not maxout; 0 (the default) is ReLU. @since 1.1 */
    int32_t decoder_heads;            /**< 0 (the default) is `heads`. @since 1.1 */
    int32_t decoder_feed_forward_dim; /**< 0 (the default) is feed_forward_dim. @since 1.1 */
    int32_t positions;                /**< An attn_positions; sinusoidal by default. @since 1.1 */
    /** A longer source or target is refused, and a search ends here. 0 (the default) is no limit.
     * @since 1.1 */
    int32_t max_positions;
    int32_t position_buckets; /**< For relative positions; 0 (the default) is 32. @since 1.1 */
    /** From this distance on, all share a bucket; 0 (the default) is 128. @since 1.1 */
    int32_t position_distance;
    float norm_epsilon; /**< 0 (the default) is 1e-5. @since 1.1 */
    /** Above 0 for a speech model, which cannot be trained or join an ensemble. Its encoder has
     * `convolutions.0` and `convolutions.1` in place of `embedding`. Its sources are float32
     * samples at 16 kHz, from -1 to 1. Each is padded with silence to 30 s, the most it may have,
     * and becomes 1500 states. In a search, its attention weights are those of each head in its
     * setting `alignment_heads`, side by side, or else of the upper half of the layers.
     * @since 1.2 */
    int32_t mel_bins;
} attn_model_options;

/** Sentences as integer token ids, padded with anything. The ids are used as they are given, so
 * end each source and each target with the end token; the start token is supplied. */
typedef struct attn_batch {
    uint32_t size;
    uint32_t flags;                    /**< None are defined. */
    const attn_tensor *source;         /**< [batch, longest source] */
    const attn_tensor *source_lengths; /**< Optional: [batch]. */
    const attn_tensor *target;         /**< [batch, longest target]; not used to translate. */
    const attn_tensor *target_lengths; /**< Optional: [batch]. */
    /** Optional: [batch], each target's start token in place of the model's. @since 1.2 */
    const attn_tensor *starts;
} attn_batch;

/** How to load a model. Every default is zero. @since 1.2 */
typedef struct attn_load_args {
    uint32_t size;
    uint32_t flags; /**< None are defined. */
    /** Optional: an attn_precision, as for attn_model_load_as(). */
    const int32_t *precision;
    /** Optional: the folder of a LoRA adapter as PEFT saves it, to merge into a pretrained folder's
     * weights before they are rounded. Without it, one that lies beside those weights is merged. */
    const char *adapter;
} attn_load_args;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_model_options_init(attn_model_options *options, size_t size);

/** Creates a model. Call attn_parameters_initialize() on its table before training it.
 * @since 1.0 */
ATTN_API attn_status attn_model_create(const attn_model_options *options, attn_model **model);

/** attn_model_create(), with the assets and the forced and banned tokens of another model, such as
 * one whose vocabulary is to grow. No parameter is copied. @since 1.2 */
ATTN_API attn_status attn_model_create_like(const attn_model *like,
                                            const attn_model_options *options, attn_model **model);

/** Creates a model that averages the probabilities, and the attention weights, of `count` others,
 * which it shares with the caller. They may differ in architecture and precision, but not in their
 * vocabularies, start and end tokens, tokenizer assets or `source.prefix`. It has the first one's
 * options, assets and forced and banned tokens, and the least of their max_positions. It translates
 * and scores; having no parameters of its own, it cannot be saved or trained. @since 1.1 */
ATTN_API attn_status attn_model_create_ensemble(int32_t count, attn_model *const *models,
                                                attn_model **ensemble);

/** Loads a model file, a checkpoint, or the folder of a pretrained model as Transformers saves it.
 * A wrong checksum, an unknown configuration or a weight that is not finite is refused. A folder's
 * tokenizer files and search settings become assets. Its forced and banned tokens apply in every
 * search; a prompt or a prefix replaces a forced first token. @since 1.0 */
ATTN_API attn_status attn_model_load(const char *path, attn_model **model);

/** attn_model_load() into an attn_precision, with no copy in another on the way. Without this, a
 * model file keeps its own precision, and a folder gives float32. @since 1.1 */
ATTN_API attn_status attn_model_load_as(const char *path, int32_t precision, attn_model **model);

/** attn_model_load() with further arguments, which may be NULL. @since 1.2 */
ATTN_API attn_status attn_model_load_with(const char *path, const attn_load_args *args,
                                          attn_model **model);

/** Loads a model from the bytes of its file. @since 1.0 */
ATTN_API attn_status attn_model_load_memory(const void *bytes, size_t size, attn_model **model);

/** Saves the model as a safetensors file, atomically: on failure, what `path` held survives.
 * @since 1.0 */
ATTN_API attn_status attn_model_save(const attn_model *model, const char *path);

/** Writes a model that came from a pretrained folder as such a folder again, in float32, with its
 * tokenizer and its search settings. Loading it brings back the source prefix, the languages and
 * the text rules too. M2M100, NLLB and mBART with the asset `target.language` need that token's id,
 * in decimal, as the asset `language.CODE`; the command and Python store it. On failure, what
 * `path` held survives. @since 1.2 */
ATTN_API attn_status attn_model_export(const attn_model *model, const char *path);

/** Takes a further reference to the model, for one more attn_model_free(). Returns `model`.
 * @since 1.1 */
ATTN_API attn_model *attn_model_retain(const attn_model *model);

/** Frees the model. @since 1.0 */
ATTN_API void attn_model_free(attn_model *model);

/** Writes the model's options, with every default resolved. Set options->size first. @since 1.0 */
ATTN_API attn_status attn_model_get_options(const attn_model *model, attn_model_options *options);

/** The model's parameter table. @since 1.0 */
ATTN_API attn_parameters *attn_model_parameters(attn_model *model);

/** Stores a copy of some bytes with the model, or with NULL `bytes` removes them. The library
 * runs a model by none but `search.settings` and those that start with `pretrained.`. By convention
 * `source.tokenizer` and `target.tokenizer` are SentencePiece models, and `source.vocabulary` and
 * `target.vocabulary` are the tokens in order, each ending in a newline. A name has 1 to 64 ASCII
 * letters, digits, dots, dashes and underscores. @since 1.0 */
ATTN_API attn_status attn_model_set_asset(attn_model *model, const char *name, const void *bytes,
                                          size_t size);

/** The bytes stored under `name` and their size, or NULL; valid until they are set again.
 * @since 1.0 */
ATTN_API const void *attn_model_asset(const attn_model *model, const char *name, size_t *size);

/** The name of the asset at `index`, or NULL past the last. @since 1.0 */
ATTN_API const char *attn_model_asset_name(const attn_model *model, int32_t index);

/** Fills in those of `options` that are unset and that the model has a setting for.
 *
 * The settings are the asset `search.settings`: a JSON object with the keys of Transformers'
 * generation_config.json. An entry of its `task_specific_params` comes first if its `prefix` is
 * `prefix`, which may be NULL. @since 1.2 */
ATTN_API attn_status attn_model_search_options(const attn_model *model, const char *prefix,
                                               attn_search_options *options);

/** Stores those of `options` that could be unset but are not as the model's settings, for any
 * prefix. @since 1.2 */
ATTN_API attn_status attn_model_set_search(attn_model *model, const attn_search_options *options);

/** Writes the encoder's last states to float32 `states` [batch, longest source, width], with zeros
 * past each source's length. The width is a Transformer's embedding_dim, or a recurrent encoder's
 * encoder_dim for each direction. @since 1.2 */
ATTN_API attn_status attn_model_encode(attn_context *context, const attn_model *model,
                                       const attn_batch *batch, const attn_tensor *states);

/** Translates the batch's sources, on an engine of its own. With NULL `options`, all are unset. A
 * source with no tokens has one hypothesis, which is empty. @since 1.0 */
ATTN_API attn_status attn_model_translate(attn_context *context, const attn_model *model,
                                          const attn_batch *batch,
                                          const attn_search_options *options,
                                          attn_hypotheses **hypotheses);

/** Scores the batch's targets given its sources: one hypothesis for each pair, with its attention
 * weights. Its score is its log-probability. @since 1.0 */
ATTN_API attn_status attn_model_score(attn_context *context, const attn_model *model,
                                      const attn_batch *batch, attn_hypotheses **hypotheses);

ATTN_END_DECLS

#endif
