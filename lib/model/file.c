#include "model/file.h"

#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "io/checksum.h"
#include "io/header.h"
#include "io/rows.h"
#include "model/import/import.h"

#define FORMAT_KEY "attn.format"
#define FORMAT_VERSION "1"
#define MODEL_PREFIX "model."
#define ASSET_PREFIX "asset."

/* In the order of the enums' values. */
static const char *const scores[] = {"scaled",   "dot",  "additive", "general",
                                     "location", "none", NULL};
static const char *const architectures[] = {"recurrent", "transformer", NULL};

/* The keys of every architecture. */
static const struct field shared_fields[] = {
    OPTIONAL_FIELD(attn_model_options, "architecture", architecture, FIELD_CHOICE, architectures),
    NUMBER_FIELD(attn_model_options, source_vocabulary, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, target_vocabulary, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, start_id, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, end_id, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, embedding_dim, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, encoder_layers, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, decoder_layers, FIELD_INT32),
    CHOICE_FIELD(attn_model_options, score, scores),
    NUMBER_FIELD(attn_model_options, attention_dim, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, heads, FIELD_INT32),
    FLAG_FIELD(attn_model_options, "tie_output", ATTN_MODEL_TIE_OUTPUT),
    FLAG_FIELD(attn_model_options, "tie_source", ATTN_MODEL_TIE_SOURCE),
    {0},
};

static const char *const precisions[] = {"float32", "bfloat16", "int8", NULL};
static const struct field precision_fields[] = {
    {.key = "precision", .kind = FIELD_CHOICE, .choices = precisions, .is_optional = true},
    {0},
};

static const struct field rule_fields[] = {
    OPTIONAL_FIELD(struct token_rules, "banned_ids", banned, FIELD_IDS, NULL),
    OPTIONAL_FIELD(struct token_rules, "forced_first_id", first, FIELD_IDS, NULL),
    OPTIONAL_FIELD(struct token_rules, "forced_last_id", last, FIELD_IDS, NULL),
    {0},
};

void model_write(struct writer *writer, const attn_model *model)
{
    writer_add_metadata(writer, "", FORMAT_KEY, FORMAT_VERSION);
    writer_add_metadata(writer, "", CHECKSUM_KEY, BLANK_CHECKSUM);
    fields_write(writer, MODEL_PREFIX, shared_fields, &model->options);
    fields_write(writer, MODEL_PREFIX, rule_fields, &model->rules);
    fields_write(writer, MODEL_PREFIX, model->architecture->fields, &model->options);
    fields_write(writer, MODEL_PREFIX, precision_fields,
                 &(int32_t){attn_parameters_precision(&model->table)});
    writer_add_weights(writer, &model->table);
    for (const struct asset *asset = model->assets; asset; asset = asset->next) {
        int64_t size = (int64_t)asset->size;
        writer_add_tensor(writer, ASSET_PREFIX, asset->name,
                          tensor_packed(ATTN_UINT8, asset->bytes, 1, &size));
    }
}

attn_status attn_model_save(const attn_model *model, const char *path)
{
    REQUIRE_SET(model);
    REQUIRE_SET(path);
    REQUIRE(!is_ensemble(model), "model: an ensemble cannot be saved; save its members");
    struct writer writer = {0};
    model_write(&writer, model);
    return writer_save(&writer, path);
}

static attn_status find_tensor(const attn_file *file, struct full_name name, attn_tensor wanted,
                               struct stored **found)
{
    *found = file_find(file, name.text);
    REQUIRE_SOUND(*found, "tensor '%s' is missing", name.text);
    const attn_tensor *stored = &(*found)->view;
    REQUIRE_SOUND(is_same_view(stored, &wanted), "tensor '%s' is %.20s %s, but must be %s %s",
                  name.text, (*found)->dtype, SHAPE_OF(stored), dtype_name(wanted.type),
                  SHAPE_OF(&wanted));
    return ATTN_OK;
}

attn_status table_read(const attn_file *file, const char *prefix, const attn_parameters *table,
                       float *values)
{
    for (const struct entry *entry = table->entries; entry < table->entries + table->count;
         entry++) {
        struct stored *tensor;
        TRY(find_tensor(file, full_name(prefix, entry->name),
                        parameter_view(entry->parameter, NULL), &tensor));
        TRY(checked_read(file, tensor, values + entry->offset));
    }
    return ATTN_OK;
}

/* A parameter's tensors in a file of some precision. `scales` is NULL unless that has them. */
struct stored_weights {
    struct stored *rows, *scales;
};

static attn_status find_weights(const attn_file *file, const struct entry *entry, int32_t precision,
                                struct stored_weights *found)
{
    const struct parameter *parameter = entry->parameter;
    const struct weight_format *format =
        can_narrow(parameter) ? &kernels->formats[precision] : FLOAT32_FORMAT;
    attn_tensor wanted = parameter_view(parameter, NULL);
    wanted.type = format->type;
    found->scales = NULL;
    if (format->has_scales)
        TRY(find_tensor(file, full_name(entry->name, SCALE_SUFFIX),
                        tensor_packed(ATTN_FLOAT32, NULL, 1, &parameter->rows), &found->scales));
    return find_tensor(file, full_name("", entry->name), wanted, &found->rows);
}

static attn_status read_weights(const attn_file *file, struct stored_weights stored,
                                struct parameter *parameter)
{
    float *scales = stored.scales ? heap_allocate(parameter->rows, sizeof *scales) : NULL;
    attn_status status = ATTN_OK;
    if (stored.scales)
        status = scales ? checked_read(file, stored.scales, scales) : OUT_OF_MEMORY("a tensor");
    if (status == ATTN_OK)
        status = read_rows(
            (struct rows_source){file, stored.rows, .parts = 1, .scales = scales, .sums = true},
            parameter);
    heap_free(scales);
    return status;
}

attn_status bytes_read(const attn_file *file, struct stored *tensor, void **bytes)
{
    REQUIRE_SOUND(tensor->view.type == ATTN_UINT8 && tensor->view.rank == 1,
                  "tensor '%.200s' must be a vector of U8", tensor->name);
    *bytes = heap_allocate(tensor->size, 1);
    return *bytes ? checked_read(file, tensor, *bytes) : OUT_OF_MEMORY("a tensor");
}

/* Last name first, so that each goes to the head of the model's sorted list. */
static attn_status read_assets(const attn_file *file, attn_model *model)
{
    for (int32_t i = file->count - 1; i >= 0; i--) {
        struct stored *tensor = &file->tensors[i];
        const char *name = after_prefix(tensor->name, ASSET_PREFIX);
        if (!name)
            continue;
        void *bytes = NULL;
        attn_status status = bytes_read(file, tensor, &bytes);
        if (status == ATTN_OK)
            status = attn_model_set_asset(model, name, bytes, (size_t)tensor->size);
        heap_free(bytes);
        TRY(status);
    }
    return ATTN_OK;
}

attn_status model_read(const attn_file *file, int32_t precision, attn_model **model)
{
    const char *format;
    TRY(file_setting(file, FORMAT_KEY, &format));
    REQUIRE_SOUND(format, "a safetensors file, but not a libattn model: it has no '%s'",
                  FORMAT_KEY);
    if (strcmp(format, FORMAT_VERSION) != 0)
        return FAIL(ATTN_UNSUPPORTED, "the format version is %.20s, but libattn %s reads only %s",
                    format, attn_version(), FORMAT_VERSION);
    attn_model_options options = {.size = sizeof options};
    struct token_rules rules = {0};
    TRY(fields_read(file, MODEL_PREFIX, shared_fields, &options));
    const struct field *own_fields = architecture_of(options.architecture)->fields;
    TRY(FIELDS_CHECK_KEYS(file, MODEL_PREFIX, shared_fields, rule_fields, precision_fields,
                          own_fields));
    TRY(fields_read(file, MODEL_PREFIX, own_fields, &options));
    TRY(fields_read(file, MODEL_PREFIX, rule_fields, &rules));
    int32_t stored_precision = ATTN_PRECISION_FLOAT32;
    TRY(fields_read(file, MODEL_PREFIX, precision_fields, &stored_precision));
    TRY(model_build(&options, &rules, model));

    /* Only tensors that the file really has are given memory. */
    attn_parameters *table = &(*model)->table;
    struct stored_weights stored;
    for (int32_t i = 0; i < table->count; i++)
        TRY(find_weights(file, &table->entries[i], stored_precision, &stored));
    parameters_choose(table, precision == OWN_PRECISION ? stored_precision : precision);
    TRY(parameters_allocate(table));
    for (int32_t i = 0; i < table->count; i++) {
        TRY(find_weights(file, &table->entries[i], stored_precision, &stored));
        TRY(read_weights(file, stored, table->entries[i].parameter));
    }
    return read_assets(file, *model);
}

static attn_status check_all_read(const attn_file *file, const char *ignored)
{
    for (int32_t i = 0; i < file->count; i++) {
        const struct stored *tensor = &file->tensors[i];
        REQUIRE_SOUND(tensor->is_summed || (ignored && after_prefix(tensor->name, ignored)),
                      "tensor '%.200s' has no place in the model", tensor->name);
    }
    return ATTN_OK;
}

attn_status model_file_verdict(const attn_file *file, const char *ignored, attn_status status)
{
    if (status == ATTN_OK)
        status = check_all_read(file, ignored);
    /* Options and names that the library refuses came from the file, not from the caller. */
    if (status == ATTN_INVALID_ARGUMENT)
        status = ATTN_BAD_FILE;
    bool could_be_damage = status == ATTN_BAD_FILE || status == ATTN_UNSUPPORTED;
    if (status == ATTN_OK || (could_be_damage && attn_file_metadata(file, CHECKSUM_KEY, NULL)))
        TRY(blame(file->path, checksum_verify(file)));
    return blame(file->path, status);
}

/* Closes the file. */
static attn_status load(attn_file *file, int32_t precision, attn_model **model)
{
    attn_model *loaded = NULL;
    attn_status status =
        model_file_verdict(file, TRAINER_PREFIX, model_read(file, precision, &loaded));
    attn_file_free(file);
    if (status == ATTN_OK)
        *model = loaded;
    else
        attn_model_free(loaded);
    return status;
}

attn_status attn_model_load_with(const char *path, const attn_load_args *args, attn_model **model)
{
    REQUIRE_SET(path);
    REQUIRE_SET(model);
    attn_load_args known = {.size = sizeof known};
    if (args)
        TRY(OPTIONS_READ(&known, args));
    REQUIRE_FLAGS(&known, flags, 0);
    REQUIRE(!known.adapter || known.adapter[0], "adapter: must not be empty");
    if (known.precision)
        TRY(check_precision(*known.precision));
    if (is_folder(path))
        return import_folder(path, known.adapter,
                             known.precision ? *known.precision : ATTN_PRECISION_FLOAT32, model);
    attn_file *file = NULL;
    TRY(attn_file_open(path, &file));
    if (!known.adapter)
        return load(file, known.precision ? *known.precision : OWN_PRECISION, model);
    attn_file_free(file);
    return blame(path, FAIL(ATTN_UNSUPPORTED, "it is a file, but an adapter is merged into the "
                                              "pretrained folder that it was trained on"));
}

attn_status attn_model_load(const char *path, attn_model **model)
{
    return attn_model_load_with(path, NULL, model);
}

attn_status attn_model_load_as(const char *path, int32_t precision, attn_model **model)
{
    attn_load_args args = {.size = sizeof args, .precision = &precision};
    return attn_model_load_with(path, &args, model);
}

attn_status attn_model_load_memory(const void *bytes, size_t size, attn_model **model)
{
    REQUIRE_SET(model);
    attn_file *file = NULL;
    TRY(file_borrow(bytes, size, safetensors_parse, &file));
    return load(file, OWN_PRECISION, model);
}
