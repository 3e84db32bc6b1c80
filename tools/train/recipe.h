/* Everything that decides what a training computes, but for its text. */
#ifndef TOOLS_TRAIN_RECIPE_H
#define TOOLS_TRAIN_RECIPE_H

#include <attn/attn.h>

#include "base/flags.h"

enum preset {
    PRESET_DEFAULT,
    PRESET_SMALL,
    PRESET_PAPER,
    PRESET_TRANSFORMER,
    PRESET_FINE_TUNING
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

enum holdout_unit {
    HOLDOUT_BY_PAIR,
    HOLDOUT_BY_SOURCE
};

/* The flags that the model was trained with, as lines NAME=VALUE. */
#define RECIPE_ASSET "training.recipe"

/* recipe_flags.c describes each field. An option of the library's needs only its row there. */
struct recipe {
    int32_t preset;

    int32_t tokenizer, source_tokenizer;
    int32_t vocabulary;
    float merges_per_pair;
    bool joint_vocabulary, text_rules;
    int32_t tokenizer_sample;
    int32_t max_length;
    bool truncates;
    int32_t holdout, holdout_unit;

    attn_model_options model;                    /* But for its vocabularies and flags. */
    bool unidirectional, tie_output, tie_source; /* Its flags. */
    int32_t initialization;

    attn_trainer_options trainer; /* Its seed is the whole training's. */
    int32_t batch, min_batches, sort_batches, accumulate, pass_tokens;

    int32_t schedule_epochs, min_updates, warmup, decay;
    float final_rate, plateau_factor;
};

/* When to stop. These change no update, so a resumed training may set them anew. */
struct limits {
    int32_t epochs;  /* 0 if not given. */
    int64_t updates; /* 0 if not given. */
    int32_t patience;
};

extern const char *const tokenizer_kinds[], *const architecture_names[];

/* Over a struct recipe, but for the last. */
extern const struct flag preset_flags[], vocabulary_flags[], data_flags[], architecture_flags[],
    model_flags[], recurrent_flags[], transformer_flags[], update_flags[], recurrent_update_flags[],
    transformer_update_flags[], schedule_flags[], limit_flags[];

/* clang-format off */
#define RECIPE_GROUPS(recipe)                                                                      \
    {"Recipe", preset_flags, (recipe)},                                                            \
    {"Vocabulary and data", vocabulary_flags, (recipe)},                                           \
    {NULL, data_flags, (recipe)},                                                                  \
    {"Model", architecture_flags, (recipe)},                                                       \
    {NULL, model_flags, (recipe)},                                                                 \
    {"Recurrent models", recurrent_flags, (recipe)},                                               \
    {NULL, recurrent_update_flags, (recipe)},                                                      \
    {"Transformers", transformer_flags, (recipe)},                                                 \
    {NULL, transformer_update_flags, (recipe)},                                                    \
    {"Updates", update_flags, (recipe)},                                                           \
    {"Learning rate", schedule_flags, (recipe)}
/* clang-format on */

void recipe_preset(int32_t preset, struct recipe *recipe, struct limits *limits);

/* Dies if the line has a flag of the other architecture. */
void recipe_require_own_flags(struct recipe *recipe, const struct command_line *line);

enum {
    LONGEST_VALUE = 32
};

struct difference {
    const char *name; /* NULL if there is none. */
    char asked[LONGEST_VALUE], found[LONGEST_VALUE];
};

/* The first flag of these groups that the line gives another value than `found`, a struct of the
 * type that they are all over. */
struct difference recipe_compare(const struct flag_group *asked, const void *found,
                                 const struct command_line *line);

/* Dies if there is such a flag, and `found` is from the checkpoint at `path`. */
void recipe_require_unchanged(const struct flag_group *asked, const void *found,
                              const struct command_line *line, const char *path);

/* Appends a line NAME=VALUE for each flag that has a part in this recipe. */
void recipe_write(struct recipe *recipe, struct buffer *text);

/* Makes the preset's values give way where they would contradict a flag that was given. */
void recipe_reconcile(struct recipe *recipe, const struct command_line *line);

attn_model_options recipe_model(const struct recipe *recipe, int32_t source_vocabulary,
                                int32_t target_vocabulary);

/* The inverse of recipe_model(). */
struct recipe recipe_of_model(const attn_model_options *options);

#endif
