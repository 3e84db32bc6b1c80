#include "model/export/weights.h"

#include "core/tensor.h"
#include "model/export/documents.h"
#include "model/import/names.h"
#include "model/import/settings.h"

static void add_whole(struct writer *writer, const char *prefix, const char *name,
                      const struct parameter *matrix)
{
    if (matrix) /* An encoder alone has only one. */
        writer_add_rows(writer, full_name(prefix, name).text, matrix, 0, matrix->rows, 0);
}

/* A parameter, or where it is tied away the one that serves for it. */
static const struct parameter *matrix_named(const attn_model *model, const char *name)
{
    for (int32_t i = 0; i < model->table.count + model->table.ties; i++) {
        if (strcmp(model->table.entries[i].name, name) == 0)
            return model->table.entries[i].parameter;
    }
    return NULL;
}

/* Transformers ties what the configuration says to, unless it finds two matrices that differ. Like
 * T5, the stacks read the shared matrix whatever that says. */
static void add_embeddings(struct writer *writer, const struct family *family,
                           const attn_model *model)
{
    const char *body = family->lineage->body;
    const struct parameter *source = matrix_named(model, "encoder.embedding.weight");
    const struct parameter *target = matrix_named(model, "decoder.embedding.weight");
    const struct parameter *output = matrix_named(model, "decoder.output.weight");
    bool is_tied = declares_tie(family, &model->options);
    if (source == target || !family->may_have_two_vocabularies)
        add_whole(writer, body, SHARED_NAME, target ? target : source);
    if (!target)
        return;
    if (source != target || (!is_tied && family->lineage->kind != LIKE_T5)) {
        add_whole(writer, body, SOURCE_NAME, source);
        add_whole(writer, body, TARGET_NAME, target);
    }
    if (!is_tied || output != target)
        add_whole(writer, "", OUTPUT_NAME, output);
}

static void add_parts(struct writer *writer, const char *body, const struct counterpart *theirs,
                      const struct parameter *parameter)
{
    int64_t size = parameter->spec.shape[0] / theirs->count;
    for (int part = 0; part < theirs->count; part++) {
        const char *name = theirs->names[part].text;
        if (strcmp(name, OUTPUT_BIAS_NAME) == 0)
            add_whole(writer, "", name, parameter);
        else if (parameter->spec.rank == 1)
            writer_add_tensor(
                writer, body, name,
                tensor_packed(ATTN_FLOAT32, parameter->words + part * size, 1, &size));
        else
            writer_add_rows(writer, full_name(body, name).text, parameter, part * size, size,
                            theirs->skipped);
    }
}

attn_status export_weights(const struct family *family, const attn_model *model, const char *path)
{
    struct writer writer = {0};
    writer_add_metadata(&writer, "", "format", "pt");
    writer_add_metadata(&writer, "", EXPORT_KEY, "1");
    for (const char *const *name = own_assets; *name; name++) {
        size_t size;
        const char *text = attn_model_asset(model, *name, &size);
        if (text)
            writer_add_text(&writer, full_name(OWN_ASSET_PREFIX, *name).text, text, size);
    }
    add_embeddings(&writer, family, model);
    for (int32_t i = 0; i < model->table.count; i++) {
        const struct entry *entry = &model->table.entries[i];
        struct counterpart theirs = counterpart_of(family, model, entry->name);
        if (!is_among(theirs.names[0].text,
                      (const char *const[]){SOURCE_NAME, TARGET_NAME, OUTPUT_NAME, NULL}))
            add_parts(&writer, family->lineage->body, &theirs, entry->parameter);
    }
    return writer_save(&writer, path);
}
