/* Writes a model and a checkpoint of each variant into the folders model/ and checkpoint/. Tensors
 * must fit the configuration, so mutation alone would hardly get from one variant to another. */
#include <stdio.h>

#include "fuzz/target.h"
#include "io/variants.h"

int main(void)
{
    for (int index = 0; index < VARIANTS; index++) {
        attn_model_options model_options = model_variant(index);
        attn_trainer_options trainer_options = trainer_variant(index);
        attn_model *model = NULL;
        attn_trainer *trainer = NULL;
        PROMISE(attn_model_create(&model_options, &model) == ATTN_OK);
        PROMISE(attn_parameters_initialize(attn_model_parameters(model), 0, 1) == ATTN_OK);
        PROMISE(attn_model_set_asset(model, "note", "seed", 4) == ATTN_OK);
        PROMISE(attn_trainer_create(model, &trainer_options, &trainer) == ATTN_OK);
        exercise(model, trainer);

        char path[32];
        (void)snprintf(path, sizeof path, "model/variant-%d", index);
        PROMISE(attn_model_save(model, path) == ATTN_OK);
        (void)snprintf(path, sizeof path, "checkpoint/variant-%d", index);
        PROMISE(attn_trainer_save(trainer, path, "here", 4) == ATTN_OK);
        attn_trainer_free(trainer);
        attn_model_free(model);
    }
    return 0;
}
