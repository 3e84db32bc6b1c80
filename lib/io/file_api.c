/* The public functions on a safetensors file. */
#include "core/check.h"
#include "core/tensor.h"
#include "io/header.h"
#include "io/json.h"

attn_status attn_file_open(const char *path, attn_file **file)
{
    REQUIRE_SET(path);
    REQUIRE_SET(file);
    return file_open(path, safetensors_parse, file);
}

attn_status attn_file_open_memory(const void *bytes, size_t size, attn_file **file)
{
    REQUIRE_SET(file);
    attn_file *self = NULL;
    TRY(file_borrow(bytes, size, safetensors_parse, &self));
    self->copy = heap_allocate(self->size, 1);
    if (!self->copy) {
        object_release(self);
        return OUT_OF_MEMORY("a copy of the file");
    }
    self->bytes = memcpy(self->copy, bytes, size);
    *file = self;
    return ATTN_OK;
}

void attn_file_free(attn_file *file)
{
    object_release(file);
}

int32_t attn_file_count(const attn_file *file)
{
    return file ? file->count : 0;
}

const char *attn_file_name(const attn_file *file, int32_t index)
{
    return index >= 0 && index < attn_file_count(file) ? file->tensors[index].name : NULL;
}

const char *attn_file_metadata(const attn_file *file, const char *key, size_t *size)
{
    const json_t *value = file && key ? member_of(file->metadata, key) : NULL;
    if (size)
        *size = json_string_length(value);
    return json_string_value(value);
}

static attn_status find_readable(const attn_file *file, const char *name,
                                 const struct stored **found)
{
    *found = file_find(file, name);
    REQUIRE(*found, "there is no tensor '%s'", name);
    return check_expressible(*found);
}

attn_status attn_file_describe(const attn_file *file, const char *name, attn_tensor *view)
{
    REQUIRE_SET(file);
    REQUIRE_SET(name);
    REQUIRE_SET(view);
    const struct stored *tensor;
    TRY(blame(file->path, find_readable(file, name, &tensor)));
    *view = tensor->view;
    return ATTN_OK;
}

static attn_status read_tensor(const attn_file *file, const struct stored *tensor,
                               const attn_tensor *value)
{
    attn_tensor packed = tensor->view;
    packed.data = value->data;
    if (is_same_view(&packed, value))
        return file_read_tensor(file, tensor, value->data);
    packed.data = heap_allocate(tensor->size, 1);
    if (!packed.data)
        return OUT_OF_MEMORY("a tensor");
    attn_status status = file_read_tensor(file, tensor, packed.data);
    if (status == ATTN_OK)
        tensor_copy(value, &packed);
    heap_free(packed.data);
    return status;
}

attn_status attn_file_read(const attn_file *file, const char *name, const attn_tensor *value)
{
    attn_tensor stored;
    TRY(attn_file_describe(file, name, &stored));
    TRY(check_shape(value, "value", ANY_TYPE, stored.rank, stored.shape));
    bool widens = value->type == ATTN_FLOAT32 && ANY_REALS >> stored.type & 1;
    REQUIRE(value->type == stored.type || widens, "value: type %s, but tensor '%s' is %s",
            type_name(value->type), name, type_name(stored.type));
    TRY(CHECK_DISJOINT(1, {.name = "value", .tensor = value}));
    return blame(file->path, read_tensor(file, file_find(file, name), value));
}
