#include "model/import/tensors.h"

#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/check.h"
#include "core/tensor.h"
#include "io/rows.h"

/* A model saved with its output layer has the rest under "model.", in some families. */
static struct found find(const struct pretrained *self, const char *name)
{
    struct found found = folder_find(&self->folder, full_name("model.", name).text);
    return found.stored ? found : folder_find(&self->folder, name);
}

static struct found either(struct found first, struct found second)
{
    return first.stored ? first : second;
}

static attn_status missing(const struct pretrained *self, const char *name)
{
    return blame_file(&self->folder, weights_name(&self->folder),
                      FAIL(ATTN_BAD_FILE,
                           "tensor '%s' is missing; the weights must be those of the "
                           "whole encoder-decoder that config.json describes",
                           name));
}

/* Some folders hold a tied matrix under each of its names. */
static attn_status compare(struct found a, struct found b, bool *are_equal)
{
    *are_equal = a.stored->size == b.stored->size && is_same_view(&a.stored->view, &b.stored->view);
    if (a.stored == b.stored || !*are_equal)
        return ATTN_OK;
    char *bytes = heap_allocate(2, CHUNK_BYTES);
    attn_status status = bytes ? ATTN_OK : OUT_OF_MEMORY("comparing tensors");
    for (int64_t done = 0; status == ATTN_OK && *are_equal && done < a.stored->size;
         done += CHUNK_BYTES) {
        int64_t size = lesser(CHUNK_BYTES, a.stored->size - done);
        status = blame(a.file->path, file_read_at(a.file, a.stored->offset + done, size, bytes));
        if (status == ATTN_OK)
            status = blame(b.file->path,
                           file_read_at(b.file, b.stored->offset + done, size, bytes + size));
        *are_equal = memcmp(bytes, bytes + size, (size_t)size) == 0;
    }
    heap_free(bytes);
    return status;
}

static attn_status tie_if_equal(attn_model_options *options, uint32_t flag, struct found a,
                                struct found b)
{
    bool are_equal;
    TRY(compare(a, b, &are_equal));
    options->flags = are_equal ? options->flags | flag : options->flags & ~flag;
    return ATTN_OK;
}

/* A tied matrix may be saved under any of its names. One saved under its own name is used. */
attn_status survey_tensors(struct pretrained *self, attn_model_options *options)
{
    struct found none = {0};
    struct found source = find(self, "encoder.embed_tokens.weight");
    struct found target = find(self, "decoder.embed_tokens.weight");
    struct found head = find(self, "lm_head.weight");
    bool shares = options->flags & ATTN_MODEL_TIE_SOURCE;
    bool is_tied = options->flags & ATTN_MODEL_TIE_OUTPUT;
    struct found shared = shares ? either(find(self, "shared.weight"), source) : none;
    self->target_embedding = either(either(target, shared), is_tied ? head : none);
    self->source_embedding = either(either(source, shared), shares ? self->target_embedding : none);
    self->output = either(head, is_tied ? self->target_embedding : none);
    if (!self->target_embedding.stored)
        return missing(self, shares ? "shared.weight" : "decoder.embed_tokens.weight");
    if (!self->source_embedding.stored || !self->output.stored)
        return missing(self,
                       self->output.stored ? "encoder.embed_tokens.weight" : "lm_head.weight");

    TRY(tie_if_equal(options, ATTN_MODEL_TIE_OUTPUT, self->output, self->target_embedding));
    if (options->source_vocabulary == options->target_vocabulary)
        TRY(tie_if_equal(options, ATTN_MODEL_TIE_SOURCE, self->source_embedding,
                         self->target_embedding));
    /* Where the sinusoids were saved, Transformers uses them as they are, rounded or trained. */
    if (options->positions == ATTN_POSITIONS_SINUSOIDAL &&
        find(self, "encoder.embed_positions.weight").stored &&
        find(self, "decoder.embed_positions.weight").stored)
        options->positions = ATTN_POSITIONS_LEARNED;
    return ATTN_OK;
}

/* One of our names, taken apart: "decoder.", layers.3., "feed_forward.input", ".weight". */
struct place {
    const char *stack, *suffix;
    long layer;
    struct full_name module;
};

static struct place place_of(const char *name, bool is_gated)
{
    struct place place = {
        after_prefix(name, "decoder.") ? "decoder." : "encoder.", strrchr(name, '.'), 0, {""}};
    const char *module = name + strlen(place.stack);
    if (after_prefix(module, "layers.")) {
        char *end;
        place.layer = strtol(after_prefix(module, "layers."), &end, 10);
        module = end + 1;
    }
    (void)snprintf(place.module.text, sizeof place.module.text, "%s%.*s",
                   is_gated && after_prefix(module, "feed_forward.input") ? "gated " : "",
                   (int)(place.suffix - module), module);
    return place;
}

static struct full_name their_name(const struct place *place, const char *pattern)
{
    struct full_name name = full_name(place->stack, "");
    size_t used = strlen(name.text);
    for (; *pattern; pattern++) {
        if (*pattern == '#')
            used +=
                (size_t)snprintf(name.text + used, sizeof name.text - used, "%ld", place->layer);
        else if (*pattern == '%')
            name.text[used++] = place->stack[0] == 'd' ? '2' : '1';
        else
            name.text[used++] = *pattern;
    }
    name.text[used] = '\0';
    return full_name(name.text, place->suffix);
}

/* A parameter's tensors. It stays zero if it has none. */
struct sources {
    struct found parts[MAX_PARTS];
    int count;
    int64_t skipped;
};

static attn_status locate(const struct pretrained *self, const attn_model *model, const char *name,
                          struct sources *sources)
{
    struct place place = place_of(name, model->options.flags & ATTN_MODEL_GATED);
    const char *module = place.module.text;
    *sources = (struct sources){
        .skipped = strcmp(module, "positions") == 0 ? self->family->position_offset : 0};
    if (strcmp(module, "embedding") == 0)
        sources->parts[0] = place.stack[0] == 'd' ? self->target_embedding : self->source_embedding;
    else if (strcmp(module, "output") == 0)
        sources->parts[0] =
            strcmp(place.suffix, ".weight") == 0 ? self->output : find(self, "final_logits_bias");
    sources->count = sources->parts[0].stored != NULL;

    const struct naming *naming = self->family->lineage->namings;
    while (naming->ours && strcmp(naming->ours, module) != 0)
        naming++;
    for (int i = 0; i < MAX_PARTS && naming->theirs[i]; i++) {
        struct full_name theirs = their_name(&place, naming->theirs[i]);
        sources->parts[sources->count++] = find(self, theirs.text);
        if (!sources->parts[i].stored)
            return missing(self, theirs.text);
    }
    return ATTN_OK;
}

static attn_status check_part(const struct parameter *parameter, const struct sources *sources,
                              struct stored *tensor)
{
    attn_tensor view = tensor->view;
    if (!(ANY_REALS >> view.type & 1))
        return FAIL(
            ATTN_UNSUPPORTED,
            "tensor '%.200s' is %.20s, or has too many axes; use weights in F32, F16 or BF16",
            tensor->name, tensor->dtype);
    attn_tensor wanted = parameter_view(parameter, NULL);
    wanted.shape[0] = wanted.shape[0] / sources->count + sources->skipped;
    if (wanted.rank == 1 && view.rank == 2 && view.shape[0] == 1) /* As final_logits_bias is. */
        wanted = with_axis(&wanted, 0);
    REQUIRE_SOUND(
        view.rank == wanted.rank &&
            memcmp(view.shape, wanted.shape, (size_t)view.rank * sizeof *view.shape) == 0,
        "tensor '%.200s' is %s, but config.json's sizes and vocabulary make it %s; take both "
        "files from one model",
        tensor->name, SHAPE_OF(&view), SHAPE_OF(&wanted));
    tensor->is_used = true;
    return ATTN_OK;
}

/* Whatever else a stack holds would have a part in its result. */
static attn_status check_all_used(const attn_file *file)
{
    static const char *const harmless[] = {
        "embed_tokens.weight", "embed_positions.weight", "version",
        "block.0.layer.1.EncDecAttention.relative_attention_bias.weight"};
    for (int32_t i = 0; i < file->count; i++) {
        const char *name = file->tensors[i].name;
        const char *bare = after_prefix(name, "model.") ? after_prefix(name, "model.") : name;
        const char *inner = after_prefix(bare, bare[0] == 'd' ? "decoder." : "encoder.");
        bool is_known = !inner || file->tensors[i].is_used;
        for (size_t j = 0; !is_known && j < sizeof harmless / sizeof *harmless; j++)
            is_known = strcmp(inner, harmless[j]) == 0;
        REQUIRE_SOUND(is_known,
                      "tensor '%.200s' has no place in the model that config.json describes; "
                      "take both files from one model",
                      name);
    }
    return ATTN_OK;
}

attn_status read_tensors(struct pretrained *self, attn_model *model)
{
    const struct entry *end = model->table.entries + model->table.count;
    struct sources sources;
    for (const struct entry *entry = model->table.entries; entry < end; entry++) {
        TRY(locate(self, model, entry->name, &sources));
        for (int i = 0; i < sources.count; i++)
            TRY(blame(sources.parts[i].file->path,
                      check_part(entry->parameter, &sources, sources.parts[i].stored)));
    }
    for (int i = 0; i < self->folder.count; i++)
        TRY(blame(self->folder.shards[i].file->path, check_all_used(self->folder.shards[i].file)));

    TRY(parameters_allocate(&model->table));
    for (const struct entry *entry = model->table.entries; entry < end; entry++) {
        TRY(locate(self, model, entry->name, &sources));
        for (int i = 0; i < sources.count; i++) {
            struct found part = sources.parts[i];
            struct rows_source source = {.file = part.file,
                                         .tensor = part.stored,
                                         .part = i,
                                         .parts = sources.count,
                                         .skipped = sources.skipped};
            TRY(blame(part.file->path, read_rows(source, entry->parameter)));
        }
    }
    return ATTN_OK;
}
