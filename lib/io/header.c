/* Parsing a safetensors header, and checking all that it declares against the file's size. */
#include "io/header.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/check.h"
#include "core/tensor.h"
#include "io/byte_order.h"
#include "io/json.h"

static attn_status read_header(attn_file *file)
{
    REQUIRE_SOUND(file->size >= LENGTH_BYTES,
                  "not a safetensors file: it has only %" PRId64 " bytes", file->size);
    uint64_t length;
    TRY(file_read_at(file, 0, LENGTH_BYTES, &length));
    REQUIRE_SOUND(
        memcmp(&length, "version ", LENGTH_BYTES) != 0,
        "not a safetensors file, but perhaps a Git LFS pointer to one; run `git lfs pull`");
    reorder_bytes(&length, LENGTH_BYTES, LENGTH_BYTES);
    REQUIRE_SOUND(length <= (uint64_t)file->size - LENGTH_BYTES,
                  "cut short, or not a safetensors file: it declares a header of %" PRIu64
                  " bytes, but has %" PRId64 " in all",
                  length, file->size);
    REQUIRE_SOUND(length <= MAX_HEADER, "the header has %" PRIu64 " bytes, but the limit is %d",
                  length, MAX_HEADER);
    file->header_size = LENGTH_BYTES + (int64_t)length;
    file->header = heap_allocate(file->header_size, 1);
    if (!file->header)
        return OUT_OF_MEMORY("the header");
    return file_read_at(file, 0, file->header_size, file->header);
}

static attn_status check_metadata(void *unused, const char *key, json_t *value)
{
    (void)unused;
    REQUIRE_SOUND(json_is_string(value), "metadata '%.200s' is not a string", key);
    return ATTN_OK;
}

static attn_status parse_metadata(attn_file *file, json_t *metadata)
{
    if (json_is_null(metadata))
        return ATTN_OK;
    REQUIRE_SOUND(json_is_object(metadata), "the metadata is not a JSON object");
    TRY(visit_members(metadata, check_metadata, NULL));
    file->metadata = metadata;
    return ATTN_OK;
}

static bool is_list_of_sizes(const json_t *list)
{
    bool valid = json_is_array(list);
    for (size_t i = 0; valid && i < json_array_size(list); i++) {
        const json_t *size = json_array_get(list, i);
        valid = json_is_integer(size) && json_integer_value(size) >= 0;
    }
    return valid;
}

static int64_t size_at(const json_t *list, size_t index)
{
    return json_integer_value(json_array_get(list, index));
}

/* Type 0 unless the rest of the library would accept the view. */
static attn_tensor view_of(int32_t type, const json_t *shape)
{
    size_t rank = json_array_size(shape);
    int64_t extents[ATTN_MAX_RANK] = {0};
    int64_t reach = 1;
    bool fits = type && rank <= ATTN_MAX_RANK;
    for (size_t axis = 0; fits && axis < rank; axis++) {
        extents[axis] = size_at(shape, axis);
        reach = times(reach, greater(extents[axis], 1));
        fits = extents[axis] <= INT32_MAX && reach <= INT64_C(1) << 48;
    }
    return fits ? tensor_packed(type, NULL, (int)rank, extents) : (attn_tensor){0};
}

static attn_status parse_tensor(const attn_file *file, const char *name, const json_t *entry,
                                struct stored *tensor)
{
    const json_t *dtype_string = member_of(entry, "dtype");
    const char *dtype = json_string_value(dtype_string);
    const json_t *shape = member_of(entry, "shape");
    const json_t *offsets = member_of(entry, "data_offsets");
    REQUIRE_SOUND(dtype && strlen(dtype) == json_string_length(dtype_string),
                  "tensor '%.200s' has no valid dtype", name);
    REQUIRE_SOUND(is_list_of_sizes(shape), "tensor '%.200s' has no valid shape", name);
    int64_t begin = size_at(offsets, 0);
    int64_t end = size_at(offsets, 1);
    REQUIRE_SOUND(is_list_of_sizes(offsets) && json_array_size(offsets) == 2 && begin <= end,
                  "tensor '%.200s' has no valid data_offsets", name);
    REQUIRE_SOUND(end <= file->size - file->header_size,
                  "cut short: tensor '%.200s' ends at byte %" PRId64
                  " of the data, but there are %" PRId64,
                  name, end, file->size - file->header_size);

    int32_t type = type_named(dtype);
    int64_t size = (int64_t)type_size(type);
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        size = times(size, size_at(shape, axis));
    REQUIRE_SOUND(!type || size == end - begin,
                  "tensor '%.200s' has %" PRId64 " bytes, which do not fit its type and shape",
                  name, end - begin);
    *tensor = (struct stored){
        .name = name,
        .dtype = dtype,
        .offset = file->header_size + begin,
        .size = end - begin,
        .view = view_of(type, shape),
    };
    return ATTN_OK;
}

static attn_status parse_entry(void *job, const char *name, json_t *entry)
{
    attn_file *file = job;
    if (strcmp(name, METADATA_KEY) == 0)
        return parse_metadata(file, entry);
    return parse_tensor(file, name, entry, &file->tensors[file->count++]);
}

/* An empty tensor goes before the one that starts where it does. */
static int compare_places(const void *left, const void *right)
{
    const struct stored *a = *(struct stored *const *)left;
    const struct stored *b = *(struct stored *const *)right;
    int64_t difference = a->offset != b->offset ? a->offset - b->offset : a->size - b->size;
    return (difference > 0) - (difference < 0);
}

/* As no byte serves twice, the tensors together are no larger than the file. */
static attn_status check_layout(attn_file *file)
{
    for (int32_t i = 0; i < file->count; i++)
        file->layout[i] = &file->tensors[i];
    qsort((void *)file->layout, (size_t)file->count, sizeof(struct stored *), compare_places);
    int64_t end = file->header_size;
    for (int32_t i = 0; i < file->count; i++) {
        const struct stored *tensor = file->layout[i];
        REQUIRE_SOUND(tensor->offset == end, "tensor '%.200s' %s", tensor->name,
                      tensor->offset < end ? "overlaps another" : "comes after a gap");
        end += tensor->size;
    }
    REQUIRE_SOUND(end == file->size, "%" PRId64 " stray bytes follow the last tensor",
                  file->size - end);
    return ATTN_OK;
}

attn_status safetensors_parse(attn_file *file)
{
    TRY(read_header(file));
    TRY(parse_json_object(file->header + LENGTH_BYTES, (size_t)file->header_size - LENGTH_BYTES,
                          "the header", &file->json));
    int64_t entries = (int64_t)json_object_size(file->json);
    file->tensors = heap_allocate(entries, sizeof *file->tensors);
    file->layout = (struct stored **)heap_allocate(entries, sizeof(struct stored *));
    if (!file->tensors || !file->layout)
        return OUT_OF_MEMORY("the header");
    TRY(visit_members(file->json, parse_entry, file));
    file_sort(file);
    return check_layout(file);
}
