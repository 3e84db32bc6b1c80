/* The recipes, as values of their flags. What they leave out is zero, or the library's default.
 * The models and updates of `small` and `paper` never change; the others' may improve. */
#include "train/recipe.h"

static const char common[] = "seed=1 tokenizer-sample=200000 holdout=1000 holdout-by=source "
                             "sort-batches=20 accumulate=1 pass-tokens=32768 plateau-factor=1";

/* Recipes with this learn the same tokenizers from a text, so their models can form an ensemble. */
#define DEFAULT_TEXT "tokenizer=bpe vocab=5000 merges-per-pair=0.25 text-rules=yes "

static const char *const presets[] = {
    [PRESET_DEFAULT] = DEFAULT_TEXT
    "max-length=200 embedding-dim=256 encoder-dim=256 cell=gru wiring=conditional "
    "readout=tanh first-state=mean tie-output=yes batch=64 min-batches=100 optimizer=adam "
    "learning-rate=0.002 label-smoothing=0.1 embedding-dropout=0.3 annotation-dropout=0.2 "
    "readout-dropout=0.3 average-decay=0.998 schedule-epochs=16 min-updates=3000 warmup=200 "
    "decay=linear final-rate=0.05 patience=5",

    /* RNNsearch at a quarter of the paper's width, on subwords, with Adam and dropout. */
    [PRESET_SMALL] = DEFAULT_TEXT
    "max-length=250 embedding-dim=256 encoder-dim=256 cell=gru "
    "wiring=bahdanau readout=maxout first-state=bridge fixed-context=both batch=64 "
    "optimizer=adam learning-rate=0.001 label-smoothing=0.1 embedding-dropout=0.3 "
    "readout-dropout=0.3 schedule-epochs=10",

    /* RNNsearch-50 of Bahdanau, Cho and Bengio 2015. */
    [PRESET_PAPER] =
        "tokenizer=word vocab=30000 max-length=50 embedding-dim=620 encoder-dim=1000 "
        "readout-dim=500 cell=gru_reset_before wiring=bahdanau readout=maxout first-state=bridge "
        "fixed-context=forward initialization=paper batch=80 optimizer=adadelta learning-rate=1 "
        "schedule-epochs=5",

    [PRESET_TRANSFORMER] = DEFAULT_TEXT
    "max-length=200 architecture=transformer embedding-dim=192 encoder-layers=3 decoder-layers=3 "
    "heads=4 "
    "attention=scaled tie-output=yes batch=64 min-batches=100 optimizer=adam beta2=0.98 "
    "learning-rate=0.0015 label-smoothing=0.1 embedding-dropout=0.1 residual-dropout=0.2 "
    "activation-dropout=0.1 "
    "average-decay=0.998 schedule-epochs=16 min-updates=3000 warmup=600 "
    "decay=linear final-rate=0.05 patience=5",

    /* init.c adds what depends on the model. */
    [PRESET_FINE_TUNING] =
        "max-length=1024 batch=16 pass-tokens=2048 optimizer=adam learning-rate=0.0005 "
        "embedding-dropout=0.1 residual-dropout=0.1 activation-dropout=0.1 schedule-epochs=3 "
        "min-updates=200 warmup=10 decay=linear final-rate=0.05 patience=3",
};

void recipe_preset(int32_t preset, struct recipe *recipe, struct limits *limits)
{
    *recipe = (struct recipe){.preset = preset, .source_tokenizer = UNSET};
    *limits = (struct limits){0};
    check(attn_model_options_init(&recipe->model, sizeof recipe->model));
    check(attn_trainer_options_init(&recipe->trainer, sizeof recipe->trainer));
    recipe->model.readout_dim = UNSET;
    const struct flag_group groups[] = {RECIPE_GROUPS(recipe), {NULL, limit_flags, limits}, {0}};
    if (!flags_read(groups, text_of(common)) || !flags_read(groups, text_of(presets[preset])))
        die("a preset has a value that is no flag's");
}
