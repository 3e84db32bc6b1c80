/* Everything that decides what a training computes, but for its text. */
#ifndef TOOLS_TRAIN_RECIPE_H
#define TOOLS_TRAIN_RECIPE_H

#include <attn/attn.h>

#include "base/flags.h"

enum preset {
    PRESET_DEFAULT,
    PRESET_SMALL,
    PRESET_PAPER
};

enum tokenizer_kind {
    TOKENIZER_BPE,
    TOKENIZER_UNIGRAM,
    TOKENIZER_WORD,
    TOKENIZER_CHAR
};

enum decay {
    DECAY_NONE,
    DECAY_LINEAR,
    DECAY_COSINE,
    DECAY_INVERSE_SQRT
};

/* An integer that follows from other settings. A float uses NaN. */
enum {
    UNSET = -1
};

/* recipe_flags.c describes each field. */
struct recipe {
    int32_t preset;
    uint64_t seed;

    int32_t tokenizer, source_tokenizer;
    int32_t vocabulary;
    float merges_per_pair;
    bool joint_vocabulary;
    int32_t tokenizer_sample;
    int32_t max_length;
    int32_t holdout;

    int32_t embedding_dim, encoder_dim, decoder_dim, attention_dim, readout_dim;
    int32_t encoder_layers, decoder_layers;
    int32_t cell, wiring, score, mode, heads, readout, first_state, fixed_context;
    bool unidirectional, tie_output, tie_source;
    int32_t initialization;

    int32_t batch, min_batches, sort_batches, accumulate;
    int32_t optimizer, estimator;
    float learning_rate, beta1, beta2, epsilon, weight_decay, clip_norm;
    float label_smoothing, embedding_dropout, annotation_dropout, readout_dropout, average_decay;

    int32_t schedule_epochs, min_updates, warmup, decay;
    float final_rate, plateau_factor;
};

/* When to stop. These change no update, so a resumed training may set them anew. */
struct limits {
    int32_t epochs;  /* 0 if not given. */
    int64_t updates; /* 0 if not given. */
    int32_t patience;
};

extern const char *const tokenizer_kinds[];

/* Over a struct recipe, but for the last. */
extern const struct flag preset_flags[], vocabulary_flags[], model_flags[], update_flags[],
    schedule_flags[], limit_flags[];

#define RECIPE_GROUPS(recipe)                                                                      \
    {"Recipe", preset_flags, (recipe)}, {"Vocabulary and data", vocabulary_flags, (recipe)},       \
        {"Model", model_flags, (recipe)}, {"Updates", update_flags, (recipe)},                     \
    {                                                                                              \
        "Learning rate", schedule_flags, (recipe)                                                  \
    }

void recipe_preset(int32_t preset, struct recipe *recipe, struct limits *limits);

/* Makes the preset's values give way where they would contradict a flag that was given. */
void recipe_reconcile(struct recipe *recipe, const struct command_line *line);

attn_model_options recipe_model(const struct recipe *recipe, int32_t source_vocabulary,
                                int32_t target_vocabulary);
attn_trainer_options recipe_trainer(const struct recipe *recipe);

/* The inverse of recipe_model(), for the fields of model_flags that a model's options hold. */
struct recipe recipe_of_model(const attn_model_options *options);

#endif
