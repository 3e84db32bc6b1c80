#include "model/import/tensors.h"

#include "core/arithmetic.h"
#include "core/check.h"
#include "core/tensor.h"
#include "model/import/names.h"
#include "model/import/settings.h"

static struct found either(struct found first, struct found second)
{
    return first.stored ? first : second;
}

/* A model saved with its output layer has the rest under "model.", in some families. */
static struct found find_in_base(const struct pretrained *self, const char *name)
{
    return either(folder_find(&self->folder, full_name("model.", name).text),
                  folder_find(&self->folder, name));
}

static struct found find(const struct pretrained *self, const char *name)
{
    struct found own = find_in_base(self, name);
    if (own.stored)
        own.stored->is_used = true;
    return either(adapter_replacement(&self->adapter, name), own);
}

static attn_status missing(const struct pretrained *self, const char *name)
{
    return blame_file(&self->folder, self->folder.weights,
                      FAIL(ATTN_BAD_FILE,
                           "tensor '%s' is missing; the weights must be those of the "
                           "whole encoder-decoder that config.json describes",
                           name));
}

/* Some folders hold a tied matrix under each of its names. */
static attn_status compare(struct found a, struct found b, bool *are_equal)
{
    const attn_tensor *one = &a.stored->view;
    const attn_tensor *other = &b.stored->view;
    *are_equal = a.stored->size == b.stored->size && one->type == other->type &&
                 one->rank == other->rank && one->shape[0] == other->shape[0];
    if (!*are_equal ||
        (a.file == b.file && a.stored->offset == b.stored->offset && is_same_view(one, other)))
        return ATTN_OK;
    struct cursor cursors[] = {{a.file, a.stored, 0, NULL}, {b.file, b.stored, 0, NULL}};
    char *bytes = heap_allocate(2, CHUNK_BYTES);
    attn_status status = bytes ? ATTN_OK : OUT_OF_MEMORY("comparing tensors");
    while (status == ATTN_OK && *are_equal && cursors[0].done < a.stored->size) {
        int64_t size = lesser(CHUNK_BYTES, a.stored->size - cursors[0].done);
        for (int i = 0; status == ATTN_OK && i < 2; i++)
            status = blame(cursors[i].file->path, cursor_read(&cursors[i], size, bytes + i * size));
        *are_equal = memcmp(bytes, bytes + size, (size_t)size) == 0;
    }
    cursor_close(&cursors[0]);
    cursor_close(&cursors[1]);
    heap_free(bytes);
    return status;
}

/* Ties a matrix to the target embedding if the two are equal, and no adapter will change either. */
static attn_status tie_if_equal(const struct pretrained *self, attn_model_options *options,
                                uint32_t flag, struct found matrix, const char *name)
{
    bool are_equal = options->decoder_layers > 0 && !adapter_updates(&self->adapter, name) &&
                     !adapter_updates(&self->adapter, TARGET_NAME);
    if (are_equal)
        TRY(compare(matrix, self->target_embedding, &are_equal));
    options->flags = are_equal ? options->flags | flag : options->flags & ~flag;
    return ATTN_OK;
}

/* A tied matrix may be saved under any of its names. One saved under its own name is used. */
static void find_embeddings(struct pretrained *self, const attn_model_options *options)
{
    struct found none = {0};
    bool shares = options->flags & ATTN_MODEL_TIE_SOURCE;
    bool is_tied = options->flags & ATTN_MODEL_TIE_OUTPUT;
    struct found adapted = shares ? adapter_replacement(&self->adapter, SHARED_NAME) : none;
    struct found source = either(adapter_replacement(&self->adapter, SOURCE_NAME),
                                 either(adapted, find(self, SOURCE_NAME)));
    struct found target = either(adapter_replacement(&self->adapter, TARGET_NAME),
                                 either(adapted, find(self, TARGET_NAME)));
    struct found head = find(self, options->mel_bins ? "proj_out.weight" : OUTPUT_NAME);
    struct found shared = shares ? either(find(self, SHARED_NAME), source) : none;
    self->target_embedding = either(either(target, shared), is_tied ? head : none);
    self->source_embedding = either(either(source, shared), shares ? self->target_embedding : none);
    self->output = either(head, is_tied ? self->target_embedding : none);
}

attn_status survey_tensors(struct pretrained *self, attn_model_options *options)
{
    find_embeddings(self, options);
    if (!self->target_embedding.stored)
        return missing(self, options->flags & ATTN_MODEL_TIE_SOURCE ? SHARED_NAME : TARGET_NAME);
    if (!self->source_embedding.stored && !options->mel_bins)
        return missing(self, SOURCE_NAME);
    if (!self->output.stored && options->decoder_layers > 0)
        return missing(self, OUTPUT_NAME);
    /* An adapter that was trained with more tokens holds the grown embedding. */
    struct found grown = adapter_replacement(&self->adapter, SHARED_NAME);
    if (grown.stored && grown.stored == self->target_embedding.stored)
        options->source_vocabulary = options->target_vocabulary =
            (int32_t)grown.stored->view.shape[0];

    TRY(tie_if_equal(self, options, ATTN_MODEL_TIE_OUTPUT, self->output, OUTPUT_NAME));
    if (self->source_embedding.stored && options->source_vocabulary == options->target_vocabulary)
        TRY(tie_if_equal(self, options, ATTN_MODEL_TIE_SOURCE, self->source_embedding,
                         SOURCE_NAME));
    /* Where the sinusoids were saved, Transformers uses them as they are, rounded or trained. */
    if (options->positions == ATTN_POSITIONS_SINUSOIDAL &&
        find(self, "encoder.embed_positions.weight").stored &&
        find(self, "decoder.embed_positions.weight").stored)
        options->positions = ATTN_POSITIONS_LEARNED;
    return ATTN_OK;
}

/* A parameter's tensors. A part that has none stays zero. */
struct sources {
    struct counterpart theirs;
    struct found parts[MAX_PARTS];
};

static attn_status locate(const struct pretrained *self, const attn_model *model, const char *name,
                          struct sources *sources)
{
    sources->theirs = counterpart_of(self->family, model, name);
    for (int i = 0; i < sources->theirs.count; i++) {
        name = sources->theirs.names[i].text;
        sources->parts[i] = strcmp(name, SOURCE_NAME) == 0   ? self->source_embedding
                            : strcmp(name, TARGET_NAME) == 0 ? self->target_embedding
                            : strcmp(name, OUTPUT_NAME) == 0 ? self->output
                                                             : find(self, name);
        bool is_optional = strcmp(name, OUTPUT_BIAS_NAME) == 0 ||
                           (model->options.mel_bins && strstr(name, "k_proj.bias"));
        if (!sources->parts[i].stored && !is_optional)
            return missing(self, name);
    }
    return ATTN_OK;
}

static attn_status check_fit(const struct parameter *parameter, const struct counterpart *theirs,
                             const struct stored *tensor)
{
    attn_tensor view = tensor->view;
    if (!(ANY_REALS >> view.type & 1))
        return FAIL(
            ATTN_UNSUPPORTED,
            "tensor '%.200s' is %.20s, or has too many axes; use weights in F32, F16 or BF16",
            tensor->name, tensor->dtype);
    attn_tensor wanted = parameter_view(parameter, NULL);
    wanted.shape[0] = wanted.shape[0] / theirs->count + theirs->skipped;
    if (wanted.rank == 1 && view.rank == 2 && view.shape[0] == 1) /* As final_logits_bias is. */
        wanted = with_axis(&wanted, 0);
    REQUIRE_SOUND(
        view.rank == wanted.rank &&
            memcmp(view.shape, wanted.shape, (size_t)view.rank * sizeof *view.shape) == 0,
        "tensor '%.200s' is %s, but config.json's sizes and vocabulary make it %s; take both "
        "files from one model",
        tensor->name, SHAPE_OF(&view), SHAPE_OF(&wanted));
    return ATTN_OK;
}

/* Whatever else a stack holds would have a part in its result. */
static attn_status check_all_used(const attn_file *file, bool has_decoder)
{
    static const char *const harmless[] = {
        "embed_tokens.weight",
        "embed_positions.weight",
        "embed_positions.weights",
        "embed_positions._float_tensor",
        "version",
        "block.0.layer.1.EncDecAttention.relative_attention_bias.weight",
        NULL};
    for (int32_t i = 0; i < file->count; i++) {
        const char *name = file->tensors[i].name;
        const char *bare = after_prefix(name, "model.") ? after_prefix(name, "model.") : name;
        const char *inner = after_prefix(bare, bare[0] == 'd' ? "decoder." : "encoder.");
        bool is_known = !inner || file->tensors[i].is_used || is_among(inner, harmless) ||
                        (bare[0] == 'd' && !has_decoder);
        REQUIRE_SOUND(is_known,
                      "tensor '%.200s' has no place in the model that config.json describes; "
                      "take both files from one model",
                      name);
    }
    return ATTN_OK;
}

static attn_status check_part(const struct pretrained *self, const struct sources *sources, int i,
                              struct parameter *parameter)
{
    struct found part = sources->parts[i];
    TRY(blame(part.file->path, check_fit(parameter, &sources->theirs, part.stored)));
    struct low_rank update;
    return adapter_plan(&self->adapter, sources->theirs.names[i].text, &part.stored->view, &update);
}

static attn_status read_part(const struct pretrained *self, const struct sources *sources, int i,
                             struct parameter *parameter)
{
    struct found part = sources->parts[i];
    struct low_rank update;
    TRY(adapter_plan(&self->adapter, sources->theirs.names[i].text, &part.stored->view, &update));
    struct rows_source source = {.file = part.file,
                                 .tensor = part.stored,
                                 .part = i,
                                 .parts = sources->theirs.count,
                                 .skipped = sources->theirs.skipped};
    attn_status status = low_rank_read(&update, &source.edit);
    if (status == ATTN_OK)
        status = blame(part.file->path, read_rows(source, parameter));
    low_rank_free(&update);
    return status;
}

typedef attn_status part_function(const struct pretrained *self, const struct sources *sources,
                                  int part, struct parameter *parameter);

static attn_status visit_parts(const struct pretrained *self, attn_model *model,
                               part_function *visit)
{
    for (int32_t i = 0; i < model->table.count; i++) {
        const struct entry *entry = &model->table.entries[i];
        struct sources sources;
        TRY(locate(self, model, entry->name, &sources));
        for (int part = 0; part < sources.theirs.count; part++) {
            if (sources.parts[part].stored)
                TRY(visit(self, &sources, part, entry->parameter));
        }
    }
    return ATTN_OK;
}

attn_status read_tensors(struct pretrained *self, attn_model *model)
{
    TRY(visit_parts(self, model, check_part));
    for (int i = 0; i < self->folder.count; i++) {
        const attn_file *file = self->folder.shards[i].file;
        TRY(blame(file->path, check_all_used(file, model->options.decoder_layers > 0)));
    }
    TRY(adapter_check_all_used(&self->adapter));
    TRY(parameters_allocate(&model->table));
    return visit_parts(self, model, read_part);
}
