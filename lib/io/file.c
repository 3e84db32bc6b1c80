#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "core/check.h"
#include "core/tensor.h"
#include "io/byte_order.h"
#include "io/json.h"

const char *after_prefix(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 ? name + length : NULL;
}

static void destroy(void *object)
{
    attn_file *self = object;
    if (self->descriptor >= 0)
        (void)close(self->descriptor);
    json_decref(self->json);
    heap_free(self->path);
    heap_free(self->copy);
    heap_free(self->header);
    heap_free(self->tensors);
    heap_free((void *)self->layout);
}

static attn_file *file_create(void)
{
    attn_file *self = object_create(sizeof *self, destroy);
    if (self)
        self->descriptor = -1;
    return self;
}

static attn_status open_path(attn_file *self, const char *path)
{
    self->path = heap_allocate((int64_t)strlen(path) + 1, 1);
    if (!self->path)
        return OUT_OF_MEMORY("the file");
    memcpy(self->path, path, strlen(path) + 1);
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    struct stat about;
    if (self->descriptor < 0 || fstat(self->descriptor, &about) != 0)
        return FAIL(ATTN_IO_ERROR, "cannot open: %m");
    if (!S_ISREG(about.st_mode))
        return FAIL(ATTN_IO_ERROR, "cannot read: it is %s",
                    S_ISDIR(about.st_mode) ? "a directory" : "not a regular file");
    self->size = about.st_size;
    return ATTN_OK;
}

static attn_status hand_over(attn_file *self, attn_status status, attn_file **file)
{
    if (status == ATTN_OK)
        *file = self;
    else
        object_release(self);
    return status;
}

attn_status attn_file_open(const char *path, attn_file **file)
{
    REQUIRE_SET(path);
    REQUIRE_SET(file);
    attn_file *self = file_create();
    if (!self)
        return OUT_OF_MEMORY("the file");
    attn_status status = open_path(self, path);
    return hand_over(self, blame(path, status == ATTN_OK ? file_parse(self) : status), file);
}

static attn_status read_all(attn_file *self, const char *path, int64_t limit, char **bytes)
{
    TRY(open_path(self, path));
    REQUIRE_SOUND(self->size <= limit, "it has %lld bytes, but the limit is %lld",
                  (long long)self->size, (long long)limit);
    *bytes = heap_allocate(self->size, 1);
    return *bytes ? file_read_at(self, 0, self->size, *bytes) : OUT_OF_MEMORY("the file");
}

attn_status read_whole_file(const char *path, int64_t limit, char **bytes, size_t *size)
{
    attn_file *self = file_create();
    if (!self)
        return OUT_OF_MEMORY("the file");
    attn_status status = read_all(self, path, limit, bytes);
    *size = (size_t)self->size;
    object_release(self);
    return status;
}

attn_status file_borrow(const void *bytes, size_t size, attn_file **file)
{
    REQUIRE(bytes || size == 0, "bytes: must not be NULL");
    REQUIRE(size <= PTRDIFF_MAX / 2, "size: %zu is more than memory holds", size);
    attn_file *self = file_create();
    if (!self)
        return OUT_OF_MEMORY("the file");
    self->bytes = bytes;
    self->size = (int64_t)size;
    return hand_over(self, blame(NULL, file_parse(self)), file);
}

attn_status attn_file_open_memory(const void *bytes, size_t size, attn_file **file)
{
    REQUIRE_SET(file);
    attn_file *self = NULL;
    TRY(file_borrow(bytes, size, &self));
    self->copy = heap_allocate(self->size, 1);
    if (self->copy)
        self->bytes = memcpy(self->copy, bytes, size);
    return hand_over(self, self->copy ? ATTN_OK : OUT_OF_MEMORY("a copy of the file"), file);
}

void attn_file_free(attn_file *file)
{
    object_release(file);
}

attn_status file_read_at(const attn_file *file, int64_t offset, int64_t size, void *to)
{
    if (file->bytes && size > 0) {
        memcpy(to, file->bytes + offset, (size_t)size);
        return ATTN_OK;
    }
    for (int64_t done = 0; done < size;) {
        ssize_t count = pread(file->descriptor, (char *)to + done,
                              (size_t)lesser(size - done, 1 << 30), offset + done);
        if (count < 0 && errno != EINTR)
            return FAIL(ATTN_IO_ERROR, "cannot read: %m");
        REQUIRE_SOUND(count != 0, "the file was cut short after it was opened");
        done += greater(count, 0);
    }
    return ATTN_OK;
}

attn_status file_read_tensor(const attn_file *file, const struct stored *tensor, void *to)
{
    TRY(file_read_at(file, tensor->offset, tensor->size, to));
    reorder_bytes(to, tensor->size, type_size(tensor->view.type));
    return ATTN_OK;
}

static int compare_to_name(const void *name, const void *tensor)
{
    return strcmp(name, ((const struct stored *)tensor)->name);
}

struct stored *file_find(const attn_file *file, const char *name)
{
    return bsearch(name, file->tensors, (size_t)file->count, sizeof *file->tensors,
                   compare_to_name);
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

attn_status file_setting(const attn_file *file, const char *key, const char **text)
{
    size_t size;
    *text = attn_file_metadata(file, key, &size);
    REQUIRE_SOUND(!*text || strlen(*text) == size, "metadata '%s' has a NUL character", key);
    return ATTN_OK;
}

attn_status check_expressible(const struct stored *tensor)
{
    if (tensor->view.type && tensor->view.type != TYPE_INT8)
        return ATTN_OK;
    return FAIL(ATTN_UNSUPPORTED,
                "tensor '%.200s' of type %.20s has a type or shape that libattn cannot express",
                tensor->name, tensor->dtype);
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
