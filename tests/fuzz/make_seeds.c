/* Writes a model and a checkpoint of each variant into the folders model/ and checkpoint/. Tensors
 * must fit the configuration, so mutation alone would hardly get from one variant to another. Each
 * pretrained family goes into folder/, and in one of the precisions into model/. */
#include <stdio.h>

#include "fuzz/target.h"
#include "io/folders.h"
#include "io/variants.h"

static void write_file(const char *path, const char *text, const char *weights, size_t size)
{
    FILE *file = fopen(path, "wb");
    PROMISE(file);
    for (; *text; text++)
        (void)fputc(*text == '|' ? 0 : *text, file);
    PROMISE(fwrite(weights, 1, size, file) == size && fclose(file) == 0);
}

static void write_family(enum family family)
{
    static char weights[FOLDER_BYTES], text[FOLDER_BYTES];
    size_t size = folder_weights(family, weights);
    attn_file *file = NULL;
    PROMISE(attn_file_open_memory(weights, size, &file) == ATTN_OK);
    char path[32];
    int used = sprintf(text, "%s|%s|", folder_config(family),
                       family == T5 ? "{\"suppress_tokens\":[3],\"forced_eos_token_id\":1}" : "");
    for (int32_t i = 0; family == BART && i < attn_file_count(file); i++)
        used += sprintf(text + used, "%s\"%s\":\"shard\"", i ? "," : "{\"weight_map\":{",
                        attn_file_name(file, i));
    (void)sprintf(text + used, family == BART ? "}}|" : "|");
    attn_file_free(file);
    (void)snprintf(path, sizeof path, "folder/family-%d", family);
    write_file(path, text, weights, size);

    write_file("config.json", folder_config(family), "", 0);
    write_file("model.safetensors", "", weights, size);
    attn_model *model = NULL;
    PROMISE(attn_model_load_as(".", family, &model) == ATTN_OK);
    (void)snprintf(path, sizeof path, "model/family-%d", family);
    PROMISE(attn_model_save(model, path) == ATTN_OK);
    attn_model_free(model);
}

int main(void)
{
    for (int family = 0; family < FAMILIES; family++)
        write_family(family);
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
