#include "model/import/adapter.h"

#include "core/check.h"
#include "core/tensor.h"
#include "io/writer.h"

#define WRAPPER "base_model.model."
#define ADVICE "is the adapter for another model?"

attn_status adapter_open(struct adapter *self)
{
    static const char *const files[WEIGHT_FORMS] = {
        [SAFETENSORS] = "adapter_model.safetensors", [PICKLE] = "adapter_model.bin"};
    TRY(read_json(&self->folder, ADAPTER_CONFIG, &self->folder.config));
    TRY(blame_file(&self->folder, ADAPTER_CONFIG, check_adapter_config(self->folder.config)));
    TRY(open_weights(&self->folder, files));
    if (self->folder.shards[0].file->count == 0)
        return blame_file(&self->folder, self->folder.weights,
                          FAIL(ATTN_BAD_FILE, "it has no tensors, so it was saved wrongly"));
    return ATTN_OK;
}

/* The tensor `suffix` of the module whose own tensor is `name`. It is marked as used. */
static struct stored *find_beside(const struct adapter *self, const char *name, const char *suffix)
{
    static const char *const prefixes[] = {WRAPPER "model.", WRAPPER, "model.", ""};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && self->folder.count && i < sizeof prefixes / sizeof *prefixes; i++) {
        struct full_name whole;
        if (snprintf(whole.text, sizeof whole.text, "%s%.*s%s", prefixes[i], (int)(dot - name),
                     name, suffix) >= (int)sizeof whole.text)
            continue;
        struct stored *tensor = folder_find(&self->folder, whole.text).stored;
        if (tensor) {
            tensor->is_used = true;
            return tensor;
        }
    }
    return NULL;
}

struct found adapter_replacement(const struct adapter *self, const char *name)
{
    const char *suffix = strrchr(name, '.') ? strrchr(name, '.') : "";
    struct stored *tensor = find_beside(self, name, full_name(".base_layer", suffix).text);
    return (struct found){self->folder.shards[0].file,
                          tensor ? tensor : find_beside(self, name, suffix)};
}

bool adapter_updates(const struct adapter *self, const char *name)
{
    return find_beside(self, name, ".lora_A.weight") ||
           find_beside(self, name, ".lora_embedding_A");
}

/* A vector has 0 columns. */
static attn_status check_factor(const struct stored *tensor, const char *module, const char *what,
                                int64_t rows, int64_t columns)
{
    REQUIRE_SOUND(tensor, "'%s' has no %s", module, what);
    attn_tensor wanted =
        tensor_packed(ATTN_FLOAT32, NULL, columns ? 2 : 1, (int64_t[]){rows, columns});
    const attn_tensor *view = &tensor->view;
    REQUIRE_SOUND(ANY_REALS >> view->type & 1 && view->rank == wanted.rank &&
                      view->shape[0] == rows && (!columns || view->shape[1] == columns),
                  "tensor '%.200s' is %.20s %s, but must be floating-point %s; " ADVICE,
                  tensor->name, tensor->dtype, SHAPE_OF(view), SHAPE_OF(&wanted));
    return ATTN_OK;
}

/* The module's name as the configuration's patterns see it. */
static struct full_name module_of(const struct stored *factor)
{
    const char *inner = after_prefix(factor->name, WRAPPER);
    struct full_name module = full_name("", inner ? inner : factor->name);
    *strstr(module.text, ".lora_") = '\0';
    return module;
}

static attn_status plan(const struct adapter *self, const char *name, const attn_tensor *base,
                        struct low_rank *update)
{
    const struct stored *linear = find_beside(self, name, ".lora_A.weight");
    const struct stored *a = linear ? linear : find_beside(self, name, ".lora_embedding_A");
    if (!a)
        return ATTN_OK;
    struct full_name module = module_of(a);
    struct module_settings settings;
    TRY(read_module_settings(self->folder.config, module.text, a->view.shape[0], &settings));
    update->scale = settings.scale;
    if (base->rank == 1) {
        update->a = settings.has_bias ? find_beside(self, name, ".lora_B.bias") : NULL;
        return settings.has_bias
                   ? check_factor(update->a, module.text, "lora_B.bias", base->shape[0], 0)
                   : ATTN_OK;
    }
    update->is_transposed = !linear;
    update->a = a;
    update->b = find_beside(self, name, linear ? ".lora_B.weight" : ".lora_embedding_B");
    TRY(check_factor(a, module.text, "lora_A", settings.rank, base->shape[linear ? 1 : 0]));
    TRY(check_factor(update->b, module.text, "lora_B", base->shape[linear ? 0 : 1], settings.rank));
    if (!settings.has_magnitudes)
        return ATTN_OK;
    if (!linear)
        return FAIL(ATTN_UNSUPPORTED, "'use_dora' is not supported for the embedding '%s'",
                    module.text);
    update->magnitudes = find_beside(self, name, ".lora_magnitude_vector");
    return check_factor(update->magnitudes, module.text, "lora_magnitude_vector", base->shape[0],
                        0);
}

attn_status adapter_plan(const struct adapter *self, const char *name, const attn_tensor *base,
                         struct low_rank *update)
{
    *update = (struct low_rank){.file = self->folder.shards[0].file};
    return blame(self->folder.path, plan(self, name, base, update));
}

attn_status adapter_check_all_used(const struct adapter *self)
{
    const attn_file *file = self->folder.shards[0].file;
    for (int32_t i = 0; file && i < file->count; i++) {
        if (!file->tensors[i].is_used)
            return blame(file->path,
                         FAIL(ATTN_BAD_FILE, "tensor '%.200s' has no place in the model; " ADVICE,
                              file->tensors[i].name));
    }
    return ATTN_OK;
}
