/* Writing a pretrained model as the folder that Transformers saves. */
#include "io/atomic.h"
#include "io/python_json.h"
#include "io/staging.h"
#include "model/export/languages.h"
#include "model/export/weights.h"
#include "model/import/folder.h"
#include "model/import/settings.h"

#define WEIGHTS "model.safetensors"
#define CONFIG "config.json"
#define GENERATION "generation_config.json"

static bool has_tokenizer(const attn_model *model)
{
    bool has_any = attn_model_asset(model, pieces_assets[0], NULL);
    for (const char *const *name = tokenizer_files; *name; name++)
        has_any = has_any || attn_model_asset(model, full_name(CARRIED_PREFIX, *name).text, NULL);
    return has_any;
}

/* An asset can be set on any model, so the name proves nothing. */
static bool is_built_like(const struct family *family, const attn_model_options *o)
{
    const attn_model_options *usual = &family->defaults;
    bool is_like_t5 = family->lineage->kind == LIKE_T5;
    uint32_t free_flags =
        ATTN_MODEL_TIE_SOURCE | ATTN_MODEL_TIE_OUTPUT |
        (is_like_t5 ? ATTN_MODEL_GATED : ATTN_MODEL_SCALE_EMBEDDING) |
        (is_like_t5 && !family->never_scales_output ? ATTN_MODEL_SCALE_OUTPUT : 0);
    bool has_saved_sinusoids =
        usual->positions == ATTN_POSITIONS_SINUSOIDAL && o->positions == ATTN_POSITIONS_LEARNED;
    return o->architecture == ATTN_ARCHITECTURE_TRANSFORMER && o->score == usual->score &&
           !((o->flags ^ usual->flags) & ~free_flags) && activation_name(o->activation) &&
           (o->positions == usual->positions || has_saved_sinusoids) &&
           (o->decoder_layers > 0 || family->encoder);
}

static attn_status find_family(const attn_model *model, const struct family **family)
{
    size_t size;
    const char *name = attn_model_asset(model, FAMILY_ASSET, &size);
    *family = name ? family_named(name, size) : NULL;
    if (*family && !(*family)->model)
        return FAIL(ATTN_UNSUPPORTED,
                    "a %s model cannot be exported; use the folder that it came from",
                    (*family)->name);
    if (!*family || !is_built_like(*family, &model->options))
        return FAIL(ATTN_UNSUPPORTED, "only a model that came from a pretrained folder can be "
                                      "exported: Transformers has no class for this one");
    if (!attn_model_asset(model, CARRIED_PREFIX CONFIG, NULL) && !has_tokenizer(model))
        return FAIL(ATTN_UNSUPPORTED,
                    "the model lacks its tokenizer, which libattn 1.1 did not keep for it; store "
                    "the original folder's tokenizer.json as the asset " CARRIED_PREFIX
                    "tokenizer.json, or convert that folder again");
    return ATTN_OK;
}

static attn_status check_exported_name(void *unused, const char *name)
{
    (void)unused;
    bool is_ours = is_among(name, (const char *const[]){WEIGHTS, CONFIG, GENERATION, NULL}) ||
                   is_among(name, tokenizer_files);
    for (const struct family *family = families; family->name; family++)
        is_ours = is_ours ||
                  is_among(name, (const char *const[]){family->pieces[0], family->pieces[1], NULL});
    return is_ours ? ATTN_OK
                   : FAIL(ATTN_IO_ERROR,
                          "cannot write: the folder holds '%s', which would be "
                          "lost; choose a new or empty one",
                          name);
}

static attn_status check_replaceable(const char *path, const attn_model *model)
{
    attn_file *file = NULL;
    attn_status status =
        attn_file_open(file_path(&(struct folder){.path = path}, WEIGHTS).text, &file);
    if (status == ATTN_OUT_OF_MEMORY)
        return status;
    bool is_export = status == ATTN_OK && attn_file_metadata(file, EXPORT_KEY, NULL);
    attn_file_free(file);
    if (!is_export)
        return FAIL(ATTN_IO_ERROR,
                    "cannot write: the folder is not empty, and libattn did not "
                    "export it, so it will not be overwritten; choose a new or empty one");
    if (attn_parameters_precision(&model->table) != ATTN_PRECISION_FLOAT32)
        return FAIL(ATTN_IO_ERROR, "cannot write: rounded weights do not replace a folder's, which "
                                   "may be the ones they came from; choose a new or empty folder");
    return visit_folder(path, check_exported_name, NULL);
}

struct bytes {
    const void *data;
    size_t size;
};

static bool pour_bytes(const void *source, sink_function *put, void *sink)
{
    const struct bytes *bytes = source;
    return put(sink, bytes->data, (int64_t)bytes->size);
}

static attn_status write_bytes(const struct folder *folder, const char *name, struct bytes bytes)
{
    return blame(name, write_atomically(file_path(folder, name).text,
                                        (struct contents){pour_bytes, &bytes}));
}

static attn_status write_asset(const struct folder *folder, const char *name,
                               const attn_model *model, const char *asset)
{
    struct bytes bytes;
    bytes.data = attn_model_asset(model, asset, &bytes.size);
    return name && bytes.data && !folder_has(folder, name) ? write_bytes(folder, name, bytes)
                                                           : ATTN_OK;
}

static attn_status write_document(const struct folder *folder, const char *name,
                                  const json_t *document)
{
    char *text;
    size_t size;
    TRY(format_python_json(document, &text, &size));
    attn_status status = write_bytes(folder, name, (struct bytes){text, size});
    heap_free(text);
    return status;
}

static attn_status write_files(const struct folder *folder, const struct family *family,
                               const attn_model *model, const struct documents *documents)
{
    if (documents->tokenizer_config)
        TRY(write_document(folder, "tokenizer_config.json", documents->tokenizer_config));
    for (const char *const *name = tokenizer_files; *name; name++)
        TRY(write_asset(folder, *name, model, full_name(CARRIED_PREFIX, *name).text));
    for (int side = 0; side < 2; side++)
        TRY(write_asset(folder, family->pieces[side], model, pieces_assets[side]));
    TRY(export_weights(family, model, file_path(folder, WEIGHTS).text));
    if (model->options.decoder_layers > 0)
        TRY(write_document(folder, GENERATION, documents->generation));
    return write_document(folder, CONFIG, documents->config);
}

static attn_status export(const struct family *family, const attn_model *model, const char *path,
                          struct documents *documents, struct staging *staging)
{
    TRY(documents_make(documents, family, model));
    TRY(describe_languages(documents, family, model));
    if (documents->incomplete)
        return OUT_OF_MEMORY("the configuration");
    TRY(staging_locate(staging, path));
    if (staging->state == TARGET_FULL)
        TRY(check_replaceable(staging->target, model));
    TRY(staging_begin(staging));
    TRY(write_files(&(struct folder){.path = staging->folder}, family, model, documents));
    return staging_commit(staging, CONFIG);
}

attn_status attn_model_export(const attn_model *model, const char *path)
{
    REQUIRE_SET(model);
    REQUIRE_SET(path);
    REQUIRE(!is_ensemble(model), "model: an ensemble cannot be exported; export its members");
    const struct family *family;
    TRY(find_family(model, &family));
    struct documents documents = {0};
    struct staging staging = {0};
    attn_status status = blame(path, export(family, model, path, &documents, &staging));
    staging_end(&staging);
    documents_free(&documents);
    return status;
}
