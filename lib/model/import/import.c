#include "model/import/import.h"

#include <sys/stat.h>

#include "model/import/configure.h"
#include "model/import/generation.h"
#include "model/import/tensors.h"

enum {
    MAX_TOKENIZER_BYTES = 64 << 20
};

static const char *const weight_files[WEIGHT_FORMS] = {
    "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
    "pytorch_model.bin.index.json"};

bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static attn_status check_front_end(const struct folder *folder, const attn_model_options *options)
{
    static const char name[] = "preprocessor_config.json";
    if (!folder_has(folder, name))
        return ATTN_OK;
    json_t *object = NULL;
    attn_status status = read_json(folder, name, &object);
    if (status == ATTN_OK) {
        struct settings config = {object, ATTN_OK};
        check_preprocessor(&config, options);
        status = blame_file(folder, name, config.status);
    }
    json_decref(object);
    return status;
}

static attn_status configure(struct pretrained *self, attn_model_options *options,
                             struct token_rules *rules)
{
    const struct folder *folder = &self->folder;
    struct settings config = {folder->config, ATTN_OK};
    self->family = configure_family(&config, options, rules);
    TRY(blame_file(folder, "config.json", config.status));
    TRY(read_special_tokens(folder, options, rules));
    if (options->mel_bins == 0)
        return ATTN_OK;
    *rules = (struct token_rules){0}; /* A transcription's prompt and masks take their place. */
    return check_front_end(folder, options);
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
static attn_status carry_tokenizer(const struct folder *folder, const struct family *family,
                                   attn_model *model)
{
    for (int side = 0; side < 2; side++)
        TRY(carry_file(folder, family->pieces[side], pieces_assets[side], model));
    for (const char *const *name = tokenizer_files; *name; name++)
        TRY(carry_file(folder, *name, full_name(CARRIED_PREFIX, *name).text, model));
    return ATTN_OK;
}

/* An adapter that was trained with added tokens is saved with its tokenizer. */
static attn_status carry_files(const struct pretrained *self, attn_model *model)
{
    const struct family *family = self->family;
    const struct folder *adapter = &self->adapter.folder;
    TRY(carry_tokenizer(&self->folder, family, model));
    if (adapter->path && adapter->path != self->folder.path &&
        folder_has(adapter, "tokenizer_config.json"))
        TRY(carry_tokenizer(adapter, family, model));
    TRY(carry_file(&self->folder, "config.json", CARRIED_PREFIX "config.json", model));
    return attn_model_set_asset(model, FAMILY_ASSET, family->name, strlen(family->name));
}

static attn_status restore_own_assets(const attn_file *weights, attn_model *model)
{
    for (const char *const *name = own_assets; *name; name++) {
        size_t size;
        const char *text =
            attn_file_metadata(weights, full_name(OWN_ASSET_PREFIX, *name).text, &size);
        if (text)
            TRY(attn_model_set_asset(model, *name, text, size));
    }
    return ATTN_OK;
}

static bool has_weights(const struct folder *folder)
{
    bool has_any = false;
    for (int form = 0; form < WEIGHT_FORMS; form++)
        has_any = has_any || folder_has(folder, weight_files[form]);
    return has_any;
}

static attn_status open_adapter(struct pretrained *self)
{
    struct folder *folder = &self->folder;
    bool is_beside = folder_has(folder, ADAPTER_CONFIG);
    if (is_beside && !has_weights(folder))
        return refuse_lone_adapter(folder);
    if (is_beside && !self->adapter.folder.path)
        self->adapter.folder.path = folder->path;
    return self->adapter.folder.path ? adapter_open(&self->adapter) : ATTN_OK;
}

/* Free `*model` on failure too. */
static attn_status import(struct pretrained *self, enum attn_precision precision,
                          attn_model **model)
{
    attn_model_options options = {.size = sizeof options};
    struct token_rules rules = {0};
    TRY(open_adapter(self));
    TRY(read_configurations(&self->folder));
    TRY(configure(self, &options, &rules));
    TRY(open_weights(&self->folder, weight_files));
    TRY(survey_tensors(self, &options));
    attn_status status = model_build(&options, &rules, model);
    if (status == ATTN_INVALID_ARGUMENT) /* The values came from the files, not from the caller. */
        return blame_file(&self->folder,
                          self->folder.generation ? "config.json, or generation_config.json"
                                                  : "config.json",
                          ATTN_BAD_FILE);
    TRY(status);
    parameters_choose(&(*model)->table, precision);
    TRY(read_tensors(self, *model));
    TRY(store_search_settings(&self->folder, *model));
    TRY(restore_own_assets(self->folder.shards[0].file, *model));
    return carry_files(self, *model);
}

attn_status import_folder(const char *path, const char *adapter, enum attn_precision precision,
                          attn_model **model)
{
    struct pretrained self = {.folder.path = path, .adapter.folder.path = adapter};
    attn_model *loaded = NULL;
    attn_status status = import(&self, precision, &loaded);
    folder_close(&self.folder);
    folder_close(&self.adapter.folder);
    if (status == ATTN_OK)
        *model = loaded;
    else
        attn_model_free(loaded);
    return status;
}
