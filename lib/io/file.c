#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "io/byte_order.h"
#include "io/json.h"

static const char *const dtype_names[] = {
    [ATTN_FLOAT32] = "F32", [ATTN_INT32] = "I32",   [ATTN_INT64] = "I64",
    [ATTN_BOOL] = "BOOL",   [ATTN_FLOAT16] = "F16", [ATTN_BFLOAT16] = "BF16",
    [ATTN_FLOAT64] = "F64", [ATTN_UINT8] = "U8",    [TYPE_INT8] = "I8",
};

const char *dtype_name(int32_t type)
{
    return dtype_names[type];
}

int32_t type_named(const char *dtype)
{
    int32_t type = sizeof dtype_names / sizeof *dtype_names - 1;
    while (type > 0 && strcmp(dtype, dtype_names[type]) != 0)
        type--;
    return type;
}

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

attn_status file_open(const char *path, parse_function *parse, attn_file **file)
{
    attn_file *self = file_create();
    if (!self)
        return OUT_OF_MEMORY("the file");
    attn_status status = open_path(self, path);
    return hand_over(self, blame(path, status == ATTN_OK ? parse(self) : status), file);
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

attn_status file_borrow(const void *bytes, size_t size, parse_function *parse, attn_file **file)
{
    REQUIRE(bytes || size == 0, "bytes: must not be NULL");
    REQUIRE(size <= PTRDIFF_MAX / 2, "size: %zu is more than memory holds", size);
    attn_file *self = file_create();
    if (!self)
        return OUT_OF_MEMORY("the file");
    self->bytes = bytes;
    self->size = (int64_t)size;
    return hand_over(self, blame(NULL, parse(self)), file);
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

/* Copies the elements of a view that is not packed, in order. */
static void gather(attn_tensor view, const char *from, char *to)
{
    size_t width = type_size(view.type);
    int64_t columns = width_of(&view);
    for (int64_t row = 0; row < rows_of(&view); row++) {
        int64_t index = 0;
        for (int64_t axis = view.rank - 2, rest = row; axis >= 0; rest /= view.shape[axis--])
            index += rest % view.shape[axis] * view.strides[axis];
        for (int64_t i = 0; i < columns; i++, index += view.strides[view.rank - 1], to += width)
            memcpy(to, from + index * (int64_t)width, width);
    }
}

static attn_status read_scattered(struct cursor *self)
{
    const attn_tensor *view = &self->tensor->view;
    int64_t span = 1;
    for (int axis = 0; axis < view->rank; axis++)
        span += (view->shape[axis] - 1) * view->strides[axis];
    span *= (int64_t)type_size(view->type);
    char *scattered = heap_allocate(span, 1);
    self->gathered = heap_allocate(self->tensor->size, 1);
    attn_status status = scattered && self->gathered
                             ? file_read_at(self->file, self->tensor->offset, span, scattered)
                             : OUT_OF_MEMORY("a tensor");
    if (status == ATTN_OK)
        gather(*view, scattered, self->gathered);
    heap_free(scattered);
    return status;
}

attn_status cursor_read(struct cursor *self, int64_t size, void *to)
{
    const attn_tensor *view = &self->tensor->view;
    attn_tensor packed = tensor_packed(view->type, NULL, view->rank, view->shape);
    if (!self->gathered && size > 0 && !is_same_view(view, &packed))
        TRY(read_scattered(self));
    if (self->gathered)
        memcpy(to, self->gathered + self->done, (size_t)size);
    else
        TRY(file_read_at(self->file, self->tensor->offset + self->done, size, to));
    self->done += size;
    return ATTN_OK;
}

void cursor_close(struct cursor *self)
{
    heap_free(self->gathered);
}

attn_status file_read_tensor(const attn_file *file, const struct stored *tensor, void *to)
{
    struct cursor cursor = {file, tensor, 0, NULL};
    attn_status status = cursor_read(&cursor, tensor->size, to);
    cursor_close(&cursor);
    reorder_bytes(to, tensor->size, type_size(tensor->view.type));
    return status;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct stored *)a)->name, ((const struct stored *)b)->name);
}

void file_sort(attn_file *file)
{
    qsort(file->tensors, (size_t)file->count, sizeof *file->tensors, compare_names);
}

struct stored *file_find(const attn_file *file, const char *name)
{
    return bsearch(&(struct stored){.name = name}, file->tensors, (size_t)file->count,
                   sizeof *file->tensors, compare_names);
}

attn_status file_setting(const attn_file *file, const char *key, const char **text)
{
    const json_t *value = member_of(file->metadata, key);
    *text = json_string_value(value);
    REQUIRE_SOUND(!*text || strlen(*text) == json_string_length(value),
                  "metadata '%s' has a NUL character", key);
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
