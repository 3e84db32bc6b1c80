/* A pickle describes each tensor as a view of a storage, which it names by a key. Since PyTorch 1.6
 * the pickle and the storages are the members of an archive. Before, they followed each other. */
#include "io/torch.h"

#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "io/pickle.h"
#include "io/zip.h"

/* The old form's first pickle, after its protocol and any frame. */
#define OLD_MAGIC "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
#define LFS_POINTER "version https://git-lfs"

enum {
    MAX_KEY = 255,
    UNSIZED = -1
};

/* A storage's name is at STORAGE plus its type. */
enum {
    ORDERED_DICT,
    PARAMETER,
    TENSOR,
    OLD_TENSOR,
    STORAGE = OLD_TENSOR
};

static const char *const names[] = {
    [ORDERED_DICT] = "collections.OrderedDict",
    [PARAMETER] = "torch._utils._rebuild_parameter",
    [TENSOR] = "torch._utils._rebuild_tensor_v2",
    [OLD_TENSOR] = "torch._utils._rebuild_tensor",
    [STORAGE + ATTN_FLOAT32] = "torch.FloatStorage",
    [STORAGE + ATTN_INT32] = "torch.IntStorage",
    [STORAGE + ATTN_INT64] = "torch.LongStorage",
    [STORAGE + ATTN_BOOL] = "torch.BoolStorage",
    [STORAGE + ATTN_FLOAT16] = "torch.HalfStorage",
    [STORAGE + ATTN_BFLOAT16] = "torch.BFloat16Storage",
    [STORAGE + ATTN_FLOAT64] = "torch.DoubleStorage",
    [STORAGE + ATTN_UINT8] = "torch.ByteStorage",
    [STORAGE + TYPE_INT8] = "torch.CharStorage",
    NULL,
};

struct reader {
    attn_file *file;
    struct arena memory;
    const struct pickle_value *state;
    struct members storages; /* In order of key. */
    struct member **owners;  /* Each tensor's storage. */
};

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

static void sort_members(struct members members)
{
    qsort(members.items, (size_t)members.count, sizeof *members.items, compare_members);
}

static struct member *member_named(struct members members, const char *name)
{
    return bsearch(&(struct member){.name = name}, members.items, (size_t)members.count,
                   sizeof *members.items, compare_members);
}

static bool is_key(const struct pickle_value *value)
{
    return value->kind == PICKLE_TEXT && value->count <= MAX_KEY;
}

static bool is_size(const struct pickle_value *value)
{
    return value->kind == PICKLE_INTEGER && value->integer >= 0;
}

static bool is_call(const struct pickle_value *value, int function)
{
    return value->kind == PICKLE_CALL && value->integer == function;
}

/* A reference is ("storage", type, key, device, elements), and in the old form then None. */
static attn_status find_storage(struct reader *self, const struct pickle_value *reference,
                                int32_t *type, struct member **storage)
{
    const struct pickle_value *name = pickle_at(reference, 1);
    const struct pickle_value *key = pickle_at(reference, 2);
    const struct pickle_value *elements = pickle_at(reference, 4);
    REQUIRE_SOUND(reference->kind == PICKLE_REFERENCE && name->kind == PICKLE_NAME &&
                      name->integer > STORAGE && is_key(key) && is_size(elements) &&
                      pickle_at(reference, 5)->kind == PICKLE_NONE,
                  "it has no valid storage");
    *type = (int32_t)name->integer - STORAGE;
    *storage = member_named(self->storages, key->text);
    REQUIRE_SOUND(*storage, "its storage is missing");
    int64_t size = times(elements->integer, (int64_t)type_size(*type));
    if ((*storage)->size == UNSIZED)
        (*storage)->size = size;
    REQUIRE_SOUND((*storage)->size == size && size <= self->file->size,
                  "cut short, or its storage has another size than it declares");
    return ATTN_OK;
}

/* A tensor may not have more elements than its storage, as it could by repeating them. */
static attn_status read_view(const struct pickle_value *call, int64_t capacity, attn_tensor *view)
{
    const struct pickle_value *start = pickle_at(call, 1);
    const struct pickle_value *shape = pickle_at(call, 2);
    const struct pickle_value *strides = pickle_at(call, 3);
    REQUIRE_SOUND(is_size(start) && start->integer <= capacity && shape->kind == PICKLE_TUPLE &&
                      strides->kind == PICKLE_TUPLE && shape->count == strides->count,
                  "it has no valid shape");
    if (shape->count > ATTN_MAX_RANK)
        return FAIL(ATTN_UNSUPPORTED, "it has more than %d axes", ATTN_MAX_RANK);
    int64_t extents[ATTN_MAX_RANK] = {0};
    int64_t elements = 1;
    int64_t reach = 1;
    int64_t last = start->integer;
    for (int axis = 0; axis < shape->count; axis++) {
        extents[axis] = pickle_at(shape, axis)->integer;
        REQUIRE_SOUND(is_size(pickle_at(shape, axis)) && is_size(pickle_at(strides, axis)) &&
                          extents[axis] <= INT32_MAX,
                      "it has no valid shape");
        elements = times(elements, extents[axis]);
        reach = times(reach, greater(extents[axis], 1));
        last = plus(last, times(greater(extents[axis] - 1, 0), pickle_at(strides, axis)->integer));
    }
    REQUIRE_SOUND(reach <= INT64_C(1) << 48 &&
                      (elements == 0 || (last < capacity && elements <= capacity)),
                  "it does not fit its storage");
    *view = tensor_packed(view->type, NULL, (int)shape->count, extents);
    for (int axis = 0; elements > 0 && axis < view->rank; axis++) {
        if (extents[axis] > 1)
            view->strides[axis] = pickle_at(strides, axis)->integer;
    }
    return ATTN_OK;
}

/* The arguments are a storage, a start, a shape and strides; then what only gradients need; and
 * then any flags that change the elements' meaning. The offset is left relative to the storage. */
static attn_status read_tensor(struct reader *self, const struct pickle_value *call,
                               struct stored *tensor, struct member **storage)
{
    if (is_call(call, PARAMETER))
        call = pickle_at(call, 0);
    REQUIRE_SOUND((is_call(call, TENSOR) || is_call(call, OLD_TENSOR)) &&
                      pickle_at(call, 6)->count == 0,
                  "it is not a plain tensor; save the model's state_dict() alone");
    TRY(find_storage(self, pickle_at(call, 0), &tensor->view.type, storage));
    int64_t width = (int64_t)type_size(tensor->view.type);
    TRY(read_view(call, (*storage)->size / width, &tensor->view));
    tensor->dtype = dtype_name(tensor->view.type);
    tensor->offset = pickle_at(call, 1)->integer * width;
    tensor->size = elements_of(&tensor->view) * width;
    return ATTN_OK;
}

/* The file keeps the names in `header`. */
static attn_status read_tensors(struct reader *self)
{
    attn_file *file = self->file;
    REQUIRE_SOUND(self->state->kind == PICKLE_DICT, "the pickle holds no state dict");
    int64_t count = self->state->count / 2;
    REQUIRE_SOUND(count <= MAX_HEADER / (MAX_KEY + 1), "the pickle holds too many tensors");
    file->tensors = heap_allocate(count, sizeof *file->tensors);
    file->header = heap_allocate(count, MAX_KEY + 1);
    self->owners = (struct member **)arena_take(&self->memory, count + 1, sizeof(void *));
    if (!file->tensors || !file->header || !self->owners)
        return OUT_OF_MEMORY("the tensors");
    for (const struct pickle_item *key = self->state->first; key; key = key->next->next) {
        REQUIRE_SOUND(is_key(key->value), "a key of the state dict is not a name");
        struct stored *tensor = &file->tensors[file->count];
        tensor->name = memcpy(file->header + (MAX_KEY + 1L) * file->count, key->value->text,
                              (size_t)key->value->count);
        attn_status status =
            read_tensor(self, key->next->value, tensor, &self->owners[file->count++]);
        if (status != ATTN_OK)
            return FAIL(status, "entry '%s': %s", tensor->name, attn_last_error());
    }
    return ATTN_OK;
}

/* Up to MAX_HEADER of the bytes, for pickles to be read from. */
static attn_status input_at(struct reader *self, int64_t offset, int64_t size,
                            struct pickle_input *input)
{
    size = lesser(size, MAX_HEADER);
    char *bytes = arena_take(&self->memory, size + 1, 1);
    *input = (struct pickle_input){bytes, size, 0, names, &self->memory};
    return bytes ? file_read_at(self->file, offset, size, bytes) : OUT_OF_MEMORY("the pickle");
}

/* The members are NAME/data.pkl, NAME/data/KEY and a few notes. */
static attn_status read_zipped(struct reader *self)
{
    struct members all, *storages = &self->storages;
    TRY(zip_list(self->file, &self->memory, &all));
    storages->items = arena_take(&self->memory, all.count + 1, sizeof *all.items);
    if (!storages->items)
        return OUT_OF_MEMORY("the storages");
    struct pickle_input input = {0};
    for (int64_t i = 0; i < all.count; i++) {
        struct member member = all.items[i];
        const char *name = strchr(member.name, '/') ? strchr(member.name, '/') + 1 : "";
        char order[] = "little";
        if (strcmp(name, "byteorder") == 0)
            TRY(file_read_at(self->file, member.offset, lesser(member.size, 6), order));
        if (strcmp(order, "little") != 0)
            return FAIL(ATTN_UNSUPPORTED, "its numbers are big-endian; save it as safetensors");
        if (strcmp(name, "data.pkl") == 0 && !input.bytes)
            TRY(input_at(self, member.offset, member.size, &input));
        if ((member.name = after_prefix(name, "data/")))
            storages->items[storages->count++] = member;
    }
    REQUIRE_SOUND(input.bytes, "the archive has no data.pkl, so PyTorch did not write it");
    sort_members(*storages);
    TRY(pickle_read(&input, &self->state));
    TRY(read_tensors(self));
    return zip_verify(self->file, &self->memory, all);
}

/* The storages follow the pickles in the order of `keys`, each after its number of elements. */
static attn_status place_storages(struct reader *self, const struct pickle_value *keys,
                                  int64_t offset)
{
    for (const struct pickle_item *key = keys->first; key; key = key->next) {
        struct member *storage = member_named(self->storages, key->value->text);
        REQUIRE_SOUND(storage->size != UNSIZED && !storage->offset,
                      "a storage is listed twice, or belongs to no tensor");
        storage->offset = offset + LENGTH_BYTES;
        offset = storage->offset + storage->size;
        REQUIRE_SOUND(offset <= self->file->size, "cut short: a storage passes the file's end");
    }
    REQUIRE_SOUND(offset == self->file->size, "stray bytes follow the last storage");
    return ATTN_OK;
}

/* The pickles are a magic number, a version, notes on the system, the state and the keys. */
static attn_status read_old(struct reader *self)
{
    struct pickle_input input;
    const struct pickle_value *pickles[5];
    TRY(input_at(self, 0, self->file->size, &input));
    for (int i = 0; i < 5; i++)
        TRY(pickle_read(&input, &pickles[i]));
    self->state = pickles[3];
    const struct pickle_value *keys = pickles[4];
    REQUIRE_SOUND(keys->kind == PICKLE_LIST, "the storages are not listed");
    self->storages.items = arena_take(&self->memory, keys->count + 1, sizeof(struct member));
    if (!self->storages.items)
        return OUT_OF_MEMORY("the storages");
    for (const struct pickle_item *key = keys->first; key; key = key->next) {
        REQUIRE_SOUND(is_key(key->value), "the storages are not listed");
        self->storages.items[self->storages.count++] =
            (struct member){.name = key->value->text, .size = UNSIZED};
    }
    sort_members(self->storages);
    TRY(read_tensors(self));
    return place_storages(self, keys, input.used);
}

static attn_status parse(struct reader *self)
{
    attn_file *file = self->file;
    char start[32] = "";
    TRY(file_read_at(file, 0, lesser(file->size, sizeof start - 1), start));
    REQUIRE_SOUND(!after_prefix(start, LFS_POINTER), "it is a Git LFS pointer; run `git lfs pull`");
    bool is_zipped = after_prefix(start, ZIP_SIGNATURE);
    REQUIRE_SOUND(is_zipped || memmem(start, sizeof start, OLD_MAGIC, strlen(OLD_MAGIC)),
                  "it is not a file that torch.save() writes");
    TRY(is_zipped ? read_zipped(self) : read_old(self));
    for (int32_t i = 0; i < file->count; i++)
        file->tensors[i].offset += self->owners[i]->offset;
    file_sort(file);
    for (int32_t i = 1; i < file->count; i++)
        REQUIRE_SOUND(strcmp(file->tensors[i - 1].name, file->tensors[i].name) != 0,
                      "tensor '%s' comes twice", file->tensors[i].name);
    return ATTN_OK;
}

attn_status torch_parse(attn_file *file)
{
    struct reader self = {.file = file};
    attn_status status = parse(&self);
    arena_destroy(&self.memory);
    return status;
}
