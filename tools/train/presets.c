/* The recipes. `small` and `paper` never change; the default may improve between releases. */
#include <math.h>

#include "train/recipe.h"

/* What all recipes start from: zero, but for these. */
#define COMMON                                                                                     \
    .seed = 1, .source_tokenizer = UNSET, .tokenizer_sample = 200000, .holdout = 1000,             \
    .encoder_layers = 1, .decoder_layers = 1, .score = ATTN_SCORE_ADDITIVE, .heads = 1,            \
    .sort_batches = 20, .accumulate = 1, .beta1 = NAN, .beta2 = NAN, .epsilon = NAN,               \
    .clip_norm = 1, .plateau_factor = 1

static const struct {
    struct recipe recipe;
    struct limits limits;
} presets[] = {
    [PRESET_DEFAULT].recipe =
        {
            COMMON,
            .tokenizer = TOKENIZER_BPE,
            .vocabulary = 5000,
            .merges_per_pair = 0.25F,
            .max_length = 200,
            .embedding_dim = 256,
            .encoder_dim = 256,
            .readout_dim = UNSET,
            .cell = ATTN_CELL_GRU,
            .wiring = ATTN_WIRING_CONDITIONAL,
            .readout = ATTN_ACTIVATION_TANH,
            .first_state = ATTN_FIRST_MEAN,
            .tie_output = true,
            .batch = 64,
            .min_batches = 100,
            .optimizer = ATTN_OPTIMIZER_ADAM,
            .learning_rate = 0.002F,
            .label_smoothing = 0.1F,
            .embedding_dropout = 0.3F,
            .annotation_dropout = 0.2F,
            .readout_dropout = 0.3F,
            .average_decay = 0.998F,
            .schedule_epochs = 16,
            .min_updates = 3000,
            .warmup = 200,
            .decay = DECAY_LINEAR,
            .final_rate = 0.05F,
        },
    [PRESET_DEFAULT].limits = {.patience = 5},

    /* RNNsearch at a quarter of the paper's width, on subwords, with Adam and dropout. */
    [PRESET_SMALL].recipe =
        {
            COMMON,
            .tokenizer = TOKENIZER_BPE,
            .vocabulary = 5000,
            .max_length = 250,
            .embedding_dim = 256,
            .encoder_dim = 256,
            .readout_dim = UNSET,
            .cell = ATTN_CELL_GRU,
            .wiring = ATTN_WIRING_BAHDANAU,
            .readout = ATTN_ACTIVATION_MAXOUT,
            .first_state = ATTN_FIRST_BRIDGE,
            .fixed_context = ATTN_FIXED_BOTH,
            .batch = 64,
            .optimizer = ATTN_OPTIMIZER_ADAM,
            .learning_rate = 0.001F,
            .label_smoothing = 0.1F,
            .embedding_dropout = 0.3F,
            .readout_dropout = 0.3F,
            .schedule_epochs = 10,
        },

    /* RNNsearch-50 of Bahdanau, Cho and Bengio 2015. */
    [PRESET_PAPER].recipe =
        {
            COMMON,
            .tokenizer = TOKENIZER_WORD,
            .vocabulary = 30000,
            .max_length = 50,
            .embedding_dim = 620,
            .encoder_dim = 1000,
            .readout_dim = 500,
            .cell = ATTN_CELL_GRU_RESET_BEFORE,
            .wiring = ATTN_WIRING_BAHDANAU,
            .readout = ATTN_ACTIVATION_MAXOUT,
            .first_state = ATTN_FIRST_BRIDGE,
            .fixed_context = ATTN_FIXED_FORWARD,
            .initialization = ATTN_INITIALIZE_PAPER,
            .batch = 80,
            .optimizer = ATTN_OPTIMIZER_ADADELTA,
            .learning_rate = 1,
            .schedule_epochs = 5,
        },
};

void recipe_preset(int32_t preset, struct recipe *recipe, struct limits *limits)
{
    *recipe = presets[preset].recipe;
    *limits = presets[preset].limits;
    recipe->preset = preset;
}
