/* A flag for each field of a recipe. Lists of names are in the order of their enum's values. */
#include "base/common.h"
#include "train/recipe.h"

#define R struct recipe

enum {
    MAX_WIDTH = 16384,
    MAX_LAYERS = 16
};

const char *const tokenizer_kinds[] = {"bpe", "unigram", "word", "char", NULL};
const char *const architecture_names[] = {"recurrent", "transformer", NULL};
static const char *const presets[] = {"default",     "small",       "paper",
                                      "transformer", "fine-tuning", NULL};
static const char *const holdout_units[] = {"pair", "source", NULL};
static const char *const cells[] = {"rnn", "rnn_relu", "gru", "gru_reset_before", "lstm", NULL};
static const char *const wirings[] = {"bahdanau", "luong", "conditional", NULL};
static const char *const scores[] = {"scaled",   "dot",  "additive", "general",
                                     "location", "none", NULL};
static const char *const modes[] = {"soft", "hard", "sample", NULL};
static const char *const activations[] = {"none", "tanh", "relu", "maxout", NULL};
static const char *const first_states[] = {"bridge", "last", "zero", "mean", NULL};
static const char *const fixed_contexts[] = {"both", "forward", "none", NULL};
static const char *const initializations[] = {"uniform", "paper", NULL};
static const char *const optimizers[] = {"adam", "adadelta", "sgd", NULL};
static const char *const estimators[] = {"straight_through", "reinforce", NULL};
static const char *const decays[] = {"none", "linear", "cosine", "inverse_sqrt", NULL};

const struct flag preset_flags[] = {
    CHOICE(R, preset, "preset", presets, "the values that the options below start from"),
    SEED(R, trainer.seed, "seed", "decides the first weights, the order of the pairs and dropout"),
    {0},
};

const struct flag vocabulary_flags[] = {
    CHOICE(R, tokenizer, "tokenizer", tokenizer_kinds, "what a token is"),
    CHOICE(R, source_tokenizer, "source-tokenizer", tokenizer_kinds, "another kind for the source"),
    NUMBER(R, vocabulary, "vocab", 8, MAX_VOCABULARY, "the most tokens in a vocabulary"),
    NUMBER(R, merges_per_pair, "merges-per-pair", 0, 1000,
           "for a small corpus, at most this many subwords per pair beside the characters; 0 for "
           "no such bound, as when --vocab is given"),
    SWITCH(R, joint_vocabulary, "joint-vocab", "learn one vocabulary for both languages"),
    SWITCH(R, text_rules, "text-rules",
           "keep the text as it is written, and learn when to split, lower and carry over"),
    NUMBER(R, tokenizer_sample, "tokenizer-sample", 1, 1e8, "the most pairs to learn tokens from"),
    {0},
};

const struct flag data_flags[] = {
    NUMBER(R, max_length, "max-length", 1, MAX_SENTENCE_TOKENS,
           "skip pairs with more tokens than this on a side; unless it is given, to skip over a "
           "tenth is an error"),
    SWITCH(R, truncates, "truncate", "cut off the end of a longer source, in place of skipping it"),
    NUMBER(R, holdout, "holdout", 0, 1e6,
           "with no validation files, validate on this many pairs, or a twentieth if that is less"),
    CHOICE(R, holdout_unit, "holdout-by", holdout_units, "what is held out as a whole"),
    {0},
};

const struct flag architecture_flags[] = {
    CHOICE(R, model.architecture, "architecture", architecture_names,
           "the kind of model, which also chooses the preset if none is given"),
    {0},
};

const struct flag model_flags[] = {
    NUMBER(R, model.embedding_dim, "embedding-dim", 1, MAX_WIDTH,
           "the width of a token's vector, and of a Transformer"),
    NUMBER(R, model.attention_dim, "attention-dim", 0, MAX_WIDTH,
           "the score's width, over all heads; 0 for the decoder's"),
    NUMBER(R, model.encoder_layers, "encoder-layers", 1, MAX_LAYERS,
           "stacked layers in the encoder"),
    NUMBER(R, model.decoder_layers, "decoder-layers", 1, MAX_LAYERS,
           "stacked layers in the decoder"),
    CHOICE(R, model.score, "attention", scores, "the score"),
    NUMBER(R, model.heads, "heads", 1, 256, "attention heads"),
    SWITCH(R, tie_output, "tie-output", "the target embedding is the output matrix too"),
    SWITCH(R, tie_source, "tie-source", "one embedding for both languages; implies --joint-vocab"),
    {0},
};

const struct flag recurrent_flags[] = {
    NUMBER(R, model.encoder_dim, "encoder-dim", 1, MAX_WIDTH,
           "the encoder's state, in one direction"),
    NUMBER(R, model.decoder_dim, "decoder-dim", 0, MAX_WIDTH,
           "the decoder's state; 0 for the encoder's, or twice that where the score needs it"),
    NUMBER(R, model.readout_dim, "readout-dim", 0, MAX_WIDTH,
           "the layer before the output, as wide as the embeddings if not set; 0 for none"),
    CHOICE(R, model.cell, "cell", cells, "the recurrent cell"),
    CHOICE(R, model.wiring, "wiring", wirings, "the decoder's step"),
    CHOICE(R, model.mode, "attention-mode", modes, "how scores become weights"),
    CONSTANT(R, model.mode, "hard", ATTN_MODE_HARD, "short for --attention-mode hard"),
    CHOICE(R, model.readout_activation, "readout", activations, "the readout layer's activation"),
    CHOICE(R, model.first_state, "first-state", first_states, "the decoder's first state"),
    CHOICE(R, model.fixed_context, "fixed-context", fixed_contexts,
           "without attention, the encoder's last states that the decoder sees"),
    SWITCH(R, unidirectional, "unidirectional", "the encoder reads forward only"),
    {0},
};

const struct flag recurrent_update_flags[] = {
    CHOICE(R, initialization, "initialization", initializations, "the first weights"),
    CHOICE(R, trainer.estimator, "estimator", estimators, "the gradient of hard attention"),
    {0},
};

const struct flag transformer_flags[] = {
    NUMBER(R, model.feed_forward_dim, "feed-forward-dim", 0, 4 * MAX_WIDTH,
           "the width inside each feed-forward layer; 0 for four times --embedding-dim"),
    {0},
};

const struct flag transformer_update_flags[] = {
    NUMBER(R, trainer.residual_dropout, "residual-dropout", 0, 0.99,
           "dropout on each sublayer's output"),
    NUMBER(R, trainer.activation_dropout, "activation-dropout", 0, 0.99,
           "dropout inside each feed-forward layer"),
    {0},
};

const struct flag update_flags[] = {
    NUMBER(R, batch, "batch", 1, MAX_BATCH, "pairs in a batch, over all processes"),
    NUMBER(R, min_batches, "min-batches", 0, 1e6,
           "for a small corpus, shrink the batch (to 8 at least) until an epoch has this many; 0 "
           "when --batch is given"),
    NUMBER(R, sort_batches, "sort-batches", 1, 1000, "batches that are sorted by length together"),
    NUMBER(R, accumulate, "accumulate", 1, 65536, "batches in an update"),
    NUMBER(R, pass_tokens, "pass-tokens", 0, 1e9,
           "to bound memory, run a batch in parts of at most this many tokens; 0 for any"),
    CHOICE(R, trainer.optimizer, "optimizer", optimizers, "the rule of an update"),
    NUMBER(R, trainer.beta1, "beta1", 0, 0.999999,
           "Adam's decay of the mean (0.9), or SGD's momentum (0)"),
    NUMBER(R, trainer.beta2, "beta2", 0, 0.999999,
           "the decay of the squares (Adam 0.999, Adadelta 0.95)"),
    NUMBER(R, trainer.epsilon, "epsilon", 1e-30, 1,
           "keeps divisors from 0 (Adam 1e-8, Adadelta 1e-6)"),
    NUMBER(R, trainer.weight_decay, "weight-decay", 0, 100, "as in AdamW"),
    NUMBER(R, trainer.clip_norm, "clip-norm", 0, 1e6, "the gradient's greatest norm; 0 for any"),
    NUMBER(R, trainer.label_smoothing, "label-smoothing", 0, 0.99,
           "probability spread over all tokens"),
    NUMBER(R, trainer.embedding_dropout, "embedding-dropout", 0, 0.99,
           "dropout on both embeddings"),
    NUMBER(R, trainer.annotation_dropout, "annotation-dropout", 0, 0.99,
           "dropout on the encoder's output"),
    NUMBER(R, trainer.readout_dropout, "readout-dropout", 0, 0.99,
           "dropout before the output matrix"),
    NUMBER(
        R, trainer.average_decay, "average-decay", 0, 0.999999,
        "keep a moving average of the weights, and save it when it validates better; 0 for none"),
    {0},
};

const struct flag schedule_flags[] = {
    NUMBER(R, trainer.learning_rate, "learning-rate", 0, 1e30, "the rate at its peak"),
    NUMBER(R, warmup, "warmup", 0, 1e9, "updates over which it rises to that"),
    CHOICE(R, decay, "decay", decays, "how it then falls"),
    NUMBER(R, final_rate, "final-rate", 0, 1, "the share of the peak below which it never falls"),
    NUMBER(R, schedule_epochs, "schedule-epochs", 1, 1e6,
           "the epochs that the fall takes, and the default of --epochs"),
    NUMBER(R, min_updates, "min-updates", 0, 1e9,
           "for a small corpus, lengthen that schedule to this many updates; 0 when "
           "--schedule-epochs is given"),
    NUMBER(R, plateau_factor, "plateau-factor", 0, 1,
           "multiplies the rate after each epoch that brings no better model"),
    {0},
};

const struct flag limit_flags[] = {
    NUMBER(struct limits, epochs, "epochs", 1, 1e9, "stop after this many epochs in all"),
    NUMBER(struct limits, updates, "updates", 1, 1e15, "stop after this many updates in all"),
    NUMBER(struct limits, patience, "patience", 0, 1e6,
           "stop after this many epochs, of 50 updates at least, with no better model; 0 never to"),
    {0},
};
