#include "model/import/import.h"

#include "model/import/configure.h"
#include "model/import/generation.h"
#include "model/import/tensors.h"

enum {
    MAX_TOKENIZER_BYTES = 64 << 20
};

static attn_status configure(struct pretrained *self, attn_model_options *options,
                             struct token_rules *rules)
{
    const struct folder *folder = &self->folder;
    struct settings config = {folder->config, ATTN_OK};
    self->family = configure_family(&config, options, rules);
    TRY(blame_file(folder, "config.json", config.status));
    return read_special_tokens(folder, options, rules);
}

static attn_status carry_file(const struct folder *folder, const char *name, const char *asset,
                              attn_model *model)
{
    if (!name || !folder_has(folder, name))
        return ATTN_OK;
    char *bytes = NULL;
    size_t size;
    attn_status status =
        read_whole_file(file_path(folder, name).text, MAX_TOKENIZER_BYTES, &bytes, &size);
    if (status == ATTN_OK)
        status = attn_model_set_asset(model, asset, bytes, size);
    heap_free(bytes);
    return blame_file(folder, name, status);
}

/* The library reads no tokenizer: the text library takes these from the model. */
static attn_status carry_files(const struct pretrained *self, attn_model *model)
{
    const struct folder *folder = &self->folder;
    const struct family *family = self->family;
    for (int side = 0; side < 2; side++)
        TRY(carry_file(folder, family->pieces[side], pieces_assets[side], model));
    for (const char *const *name = tokenizer_files; *name; name++)
        TRY(carry_file(folder, *name, full_name(CARRIED_PREFIX, *name).text, model));
    TRY(carry_file(folder, "config.json", CARRIED_PREFIX "config.json", model));
    return attn_model_set_asset(model, FAMILY_ASSET, family->name, strlen(family->name));
}

/* Free `*model` on failure too. */
static attn_status import(struct pretrained *self, enum attn_precision precision,
                          attn_model **model)
{
    attn_model_options options = {.size = sizeof options};
    struct token_rules rules = {0};
    TRY(read_configurations(&self->folder));
    TRY(configure(self, &options, &rules));
    TRY(open_weights(&self->folder));
    TRY(survey_tensors(self, &options));
    attn_status status = model_describe(&options, &rules, model);
    if (status == ATTN_INVALID_ARGUMENT) /* The values came from the files, not from the caller. */
        return blame_file(&self->folder,
                          self->folder.generation ? "config.json, or generation_config.json"
                                                  : "config.json",
                          ATTN_BAD_FILE);
    TRY(status);
    parameters_choose(&(*model)->table, precision);
    TRY(read_tensors(self, *model));
    TRY(store_search_settings(&self->folder, *model));
    return carry_files(self, *model);
}

attn_status import_folder(const char *path, enum attn_precision precision, attn_model **model)
{
    struct pretrained self = {.folder.path = path};
    attn_model *loaded = NULL;
    attn_status status = import(&self, precision, &loaded);
    folder_close(&self.folder);
    if (status == ATTN_OK)
        *model = loaded;
    else
        attn_model_free(loaded);
    return status;
}
