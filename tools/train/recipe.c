#include "train/recipe.h"

#include <math.h>

#include "text/tokenizer.h"

void recipe_reconcile(struct recipe *recipe, const struct command_line *line)
{
    if (flag_given(line, "batch") && !flag_given(line, "min-batches"))
        recipe->min_batches = 0;
    if (flag_given(line, "vocab") && !flag_given(line, "merges-per-pair"))
        recipe->merges_per_pair = 0;
    if (recipe->score == ATTN_SCORE_NONE && !flag_given(line, "wiring"))
        recipe->wiring = ATTN_WIRING_BAHDANAU;
    if (recipe->readout_dim != UNSET && recipe->readout_dim != recipe->embedding_dim &&
        !flag_given(line, "tie-output"))
        recipe->tie_output = false;
    if (recipe->tie_source)
        recipe->joint_vocabulary = true;

    struct recipe preset;
    struct limits limits;
    recipe_preset(recipe->preset, &preset, &limits);
    if (recipe->optimizer != preset.optimizer && !flag_given(line, "learning-rate"))
        recipe->learning_rate = NAN; /* The library knows one that suits the optimizer. */

    if (recipe->joint_vocabulary && recipe->source_tokenizer != UNSET)
        die_of_usage("a joint vocabulary has one tokenizer, so --source-tokenizer cannot apply");
    if (recipe->mode == ATTN_MODE_SOFT && recipe->estimator != preset.estimator)
        die_of_usage("--estimator applies to hard attention only; add --hard");
    if (recipe->mode != ATTN_MODE_SOFT && recipe->score == ATTN_SCORE_NONE)
        die_of_usage("--attention none cannot be hard or sampled");
}

attn_model_options recipe_model(const struct recipe *recipe, int32_t source_vocabulary,
                                int32_t target_vocabulary)
{
    attn_model_options options;
    check(attn_model_options_init(&options, sizeof options));
    options.flags = (recipe->unidirectional ? ATTN_MODEL_UNIDIRECTIONAL : 0) |
                    (recipe->tie_output ? ATTN_MODEL_TIE_OUTPUT : 0) |
                    (recipe->tie_source ? ATTN_MODEL_TIE_SOURCE : 0);
    options.source_vocabulary = source_vocabulary;
    options.target_vocabulary = target_vocabulary;
    options.start_id = START_ID;
    options.end_id = END_ID;
    options.embedding_dim = recipe->embedding_dim;
    options.encoder_dim = recipe->encoder_dim;
    options.decoder_dim = recipe->decoder_dim;
    options.encoder_layers = recipe->encoder_layers;
    options.decoder_layers = recipe->decoder_layers;
    options.cell = recipe->cell;
    options.wiring = recipe->wiring;
    options.score = recipe->score;
    options.mode = recipe->mode;
    options.attention_dim = recipe->attention_dim;
    options.heads = recipe->heads;
    options.readout_dim =
        recipe->readout_dim == UNSET ? recipe->embedding_dim : recipe->readout_dim;
    options.readout_activation = recipe->readout;
    options.first_state = recipe->first_state;
    options.fixed_context = recipe->fixed_context;
    return options;
}

struct recipe recipe_of_model(const attn_model_options *options)
{
    return (struct recipe){
        .unidirectional = options->flags & ATTN_MODEL_UNIDIRECTIONAL,
        .tie_output = options->flags & ATTN_MODEL_TIE_OUTPUT,
        .tie_source = options->flags & ATTN_MODEL_TIE_SOURCE,
        .embedding_dim = options->embedding_dim,
        .encoder_dim = options->encoder_dim,
        .decoder_dim = options->decoder_dim,
        .encoder_layers = options->encoder_layers,
        .decoder_layers = options->decoder_layers,
        .cell = options->cell,
        .wiring = options->wiring,
        .score = options->score,
        .mode = options->mode,
        .attention_dim = options->attention_dim,
        .heads = options->heads,
        .readout_dim = options->readout_dim,
        .readout = options->readout_activation,
        .first_state = options->first_state,
        .fixed_context = options->fixed_context,
    };
}

attn_trainer_options recipe_trainer(const struct recipe *recipe)
{
    attn_trainer_options options;
    check(attn_trainer_options_init(&options, sizeof options));
    options.optimizer = recipe->optimizer;
    options.seed = recipe->seed;
    options.learning_rate = recipe->learning_rate;
    options.beta1 = recipe->beta1;
    options.beta2 = recipe->beta2;
    options.epsilon = recipe->epsilon;
    options.weight_decay = recipe->weight_decay;
    options.clip_norm = recipe->clip_norm;
    options.label_smoothing = recipe->label_smoothing;
    options.embedding_dropout = recipe->embedding_dropout;
    options.annotation_dropout = recipe->annotation_dropout;
    options.readout_dropout = recipe->readout_dropout;
    options.average_decay = recipe->average_decay;
    options.estimator = recipe->estimator;
    return options;
}
