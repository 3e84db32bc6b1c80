#include "io/variants.h"

attn_model_options model_variant(int index)
{
    static const uint32_t flags[VARIANTS] = {
        0,
        ATTN_MODEL_UNIDIRECTIONAL,
        ATTN_MODEL_TIE_OUTPUT,
        0,
        ATTN_MODEL_TIE_OUTPUT | ATTN_MODEL_TIE_SOURCE,
        0,
    };
    attn_model_options options;
    (void)attn_model_options_init(&options, sizeof options);
    options.flags = flags[index];
    options.source_vocabulary = index == 4 ? 5 : 6;
    options.target_vocabulary = 5;
    options.start_id = index % 2;
    options.end_id = 2 + index % 3;
    options.embedding_dim = options.readout_dim = 3;
    options.encoder_dim = 2;
    options.encoder_layers = 1 + (index == 1);
    options.decoder_layers = 1 + (index == 3);
    options.heads = 1 + (index == 0);
    options.cell = index % 5;
    options.score = index;
    options.mode = index == 5 ? ATTN_MODE_SOFT : index % 3;
    options.wiring = index == 5 ? ATTN_WIRING_BAHDANAU : (index + 1) % 3;
    options.readout_activation = index % 4;
    options.first_state = (index + 3) % 4;
    options.fixed_context = (index + 2) % 3;
    return options;
}

attn_trainer_options trainer_variant(int index)
{
    attn_trainer_options options;
    (void)attn_trainer_options_init(&options, sizeof options);
    options.optimizer = index % 3;
    options.seed = UINT64_MAX - (uint64_t)index;
    options.learning_rate = 0.1F / 3;
    options.weight_decay = 1e-5F;
    options.clip_norm = 2.5F;
    options.label_smoothing = 0.05F;
    options.embedding_dropout = 0.1F;
    options.annotation_dropout = 0.2F;
    options.readout_dropout = 0.3F;
    options.average_decay = index % 2 ? 0.75F : 0;
    options.estimator = index == 2 ? ATTN_ESTIMATOR_REINFORCE : ATTN_ESTIMATOR_STRAIGHT_THROUGH;
    if (index == 5)
        options.beta1 = 0.5F;
    return options;
}
