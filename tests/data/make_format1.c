/* Made the format1-* files beside this one, in the current folder: a tiny model that reverses
 * strings of four letters, its checkpoint, and the outputs of each. They stand for files that users
 * have, so they are never made again; a new format gets new files. */
#include <stdio.h>
#include <stdlib.h>

#include "outputs.h"

static void check(attn_status status)
{
    if (status != ATTN_OK) {
        fprintf(stderr, "%s\n", attn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void write_text(const char *path, char *text)
{
    FILE *file = text ? fopen(path, "w") : NULL;
    if (!file || fputs(text, file) < 0 || fclose(file) != 0) {
        fprintf(stderr, "cannot make %s\n", path);
        exit(EXIT_FAILURE);
    }
    free(text);
}

static attn_model *untrained_model(void)
{
    static const char vocabulary[] = "<pad>\n<unk>\n<s>\n</s>\na\nb\nc\nd\n";
    attn_model_options options;
    check(attn_model_options_init(&options, sizeof options));
    options.source_vocabulary = options.target_vocabulary = 8;
    options.embedding_dim = 4;
    options.encoder_dim = options.readout_dim = 6;
    attn_model *model = NULL;
    check(attn_model_create(&options, &model));
    check(attn_parameters_initialize(attn_model_parameters(model), ATTN_INITIALIZE_UNIFORM, 1));
    check(attn_model_set_asset(model, "source.vocabulary", vocabulary, sizeof vocabulary - 1));
    check(attn_model_set_asset(model, "target.vocabulary", vocabulary, sizeof vocabulary - 1));
    return model;
}

int main(void)
{
    attn_context *context = NULL;
    attn_context_options settings = {sizeof settings, 1, ATTN_GEMM_DETERMINISTIC};
    check(attn_context_create(&settings, &context));
    attn_model *model = untrained_model();

    /* No dropout: its masks are not part of the format. */
    attn_trainer_options options;
    check(attn_trainer_options_init(&options, sizeof options));
    options.learning_rate = 0.01F;
    options.label_smoothing = 0.1F;
    options.average_decay = 0.9F;
    attn_trainer *trainer = NULL;
    check(attn_trainer_create(model, &options, &trainer));
    while (attn_trainer_updates(trainer) < 600)
        check(train_reversal(context, trainer, NULL));

    check(attn_model_save(model, "format1-model.safetensors"));
    write_text("format1-model.txt", model_outputs(context, model));
    check(attn_trainer_save(trainer, "format1-checkpoint.safetensors", "epoch 1", 7));
    attn_trainer_free(trainer);
    attn_model_free(model);

    check(attn_trainer_load("format1-checkpoint.safetensors", &model, &trainer));
    write_text("format1-checkpoint.txt", trainer_outputs(context, trainer));
    attn_trainer_free(trainer);
    attn_model_free(model);
    attn_context_free(context);
    return EXIT_SUCCESS;
}
